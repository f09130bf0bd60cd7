#!/usr/bin/python3
"""What real switches and sites do, and ibsim does not."""

import random

from readback import Readback
from simtest import PER_PAIR, TapTest, main, options, status_of, stock
from wire import (IGNORES_IN_PORT, LFT, LOST, PORT_INFO, REFUSED, SETS_MANY_TURNS, SL2VL, SWITCH_INFO,
                  TAKEN_BUT_REFUSED, VL_ARBITRATION, sets)

ALL_OUT_PORTS, ALL_IN_PORTS = 1 << 16, 1 << 17


class Hardware(TapTest):
    def offer_bulk(self, how):
        self.wire.patch(SWITCH_INFO, 11, 1, 1)
        self.wire.play_sl2vl(how)

    def test_switches_that_are_powered_on_in_any_order_open_no_loop(self):
        self.simulate(self.generate("torus:6x6,hosts=1"))
        names = [f"S{number}" for number in range(1, 36)]
        for name in names:
            self.sim.command(f'Unlink "{name}"')
        self.opensm = self.sim.start_opensm(options("keep_flapping=1"))
        self.sls = (0,)
        for name in random.Random(2).sample(names, len(names)):
            log = self.change(f'ReLink "{name}"')
            self.assert_hitless(log, may_halt=True)
            self.assertNotRegex(log, "cannot exclude|only the SA's")

    def test_no_route_moves_onto_a_switch_without_its_table_top(self):
        for fate, count in ((LOST, 2), (REFUSED, 2), (REFUSED, 1000)):
            with self.subTest(fate=fate, count=count):
                self.simulate("torus-5x5")
                self.sim.command('Unlink "S12"')
                self.opensm = self.sim.start_opensm()
                self.wire.refuse("set", SWITCH_INFO, count, node=0x20000C, fate=fate)
                self.sim.command('ReLink "S12"')
                self.wire.take()
                self.opensm.wait_for_log("geolash: verified", self.opensm.request_sweep())
                steps = "".join("T" if packet.attribute == SWITCH_INFO else "A" for packet in self.wire.take()
                                if (packet.node, packet.kind) == (0x20000C, "answer") and (
                                    packet.attribute == SWITCH_INFO and any(packet.data[6:8])
                                    or packet.attribute == PORT_INFO and packet.modifier & 255 > 1
                                    and packet.data[32] & 15 == 4))
                self.assertRegex(steps, "^T+A" if count < 8 else "^$")

    def test_suppressed_refusals_confirm_nothing(self):
        self.simulate("torus-5x5")
        self.wire.refuse("set", SL2VL, node=0x20000C)
        self.opensm = self.sim.start_opensm({"suppress_sl2vl_mad_status_errors": True})
        self.assertRegex(self.opensm.log(), "'S12' .* did not confirm the SL2VL")
        self.assert_verdict("unconfirmed")

    def test_base_port_0_without_a_state_costs_no_packet(self):
        self.start("fat-tree")
        counts = []
        for _ in range(2):
            self.opensm.sweep()
            self.wire.take()
            self.opensm.sweep()
            counts.append(sum(packet.kind == "get" for packet in self.wire.take()))
            self.wire.patch(PORT_INFO, 32, 15, 0, modifier=0)
        self.assertEqual(counts[1], counts[0])
        self.assert_verdict("deadlock-free")

    def test_port_that_is_active_already_is_not_broken(self):
        self.start("torus-5x5")
        self.change('Unlink "S9"[3]')
        self.wire.refuse("set", PORT_INFO, modifier=3, node=0x200009, fate=TAKEN_BUT_REFUSED)
        self.assert_silent(self.change('ReLink "S9"[3]'), "did not")
        self.assertIn(3, self.assert_safe().switches["S9"]["lft"])

    def test_bulk_packets_save_most_and_can_be_turned_off(self):
        counts = []
        for settings in ({}, options("no_bulk=1")):
            self.simulate("torus-5x5")
            self.offer_bulk(SETS_MANY_TURNS)
            self.opensm = self.sim.start_opensm(settings | {"max_op_vls": 2})
            sent = sets(self.wire.take(), SL2VL)
            counts.append((len(sent), any(packet.modifier & ALL_IN_PORTS for packet in sent)))
            self.assert_safe_on_any_sl()
        self.assertEqual([has_bulk for _, has_bulk in counts], [True, False])
        self.assertLess(2 * counts[0][0], counts[1][0])

    def test_switch_that_only_claims_to_take_bulk_packets_gets_each_table(self):
        self.simulate("torus-5x5")
        self.wire.patch(SWITCH_INFO, 11, 1, 1)
        self.opensm = self.sim.start_opensm(PER_PAIR | {"max_op_vls": 3})
        self.assert_verdict("deadlock-free")
        self.assert_safe()

    def test_turns_set_in_bulk_follow_a_switch_that_leaves_and_returns(self):
        self.simulate("torus-5x5")
        self.offer_bulk(SETS_MANY_TURNS)
        self.opensm = self.sim.start_opensm({"max_op_vls": 2})
        self.change('Unlink "S12"')
        self.change('ReLink "S12"')
        self.assert_safe_on_any_sl()

    def test_bulk_packet_spares_an_enhanced_port_0_with_fewer_vls(self):
        self.simulate("torus-5x5")
        self.offer_bulk(SETS_MANY_TURNS)
        self.wire.patch(SWITCH_INFO, 16, 8, 8, node=0x20000C)
        self.wire.patch(PORT_INFO, 43, 0xF0, 0x10, modifier=0, node=0x20000C)
        self.opensm = self.sim.start_opensm(PER_PAIR)
        covered = {packet.node for packet in sets(self.wire.take(), SL2VL) if packet.modifier & ALL_OUT_PORTS}
        self.assertEqual((len(covered), 0x20000C in covered), (24, False))
        self.assert_safe()

    def test_chip_that_ignores_the_in_port_gets_routes_on_one_vl(self):
        self.simulate("torus-5x5")
        self.wire.play_sl2vl(IGNORES_IN_PORT)
        self.opensm = self.sim.start_opensm()
        self.assert_verdict("deadlock-free")
        self.assertEqual(status_of(self.opensm)["vls"], 1)
        self.assertRegex(self.opensm.log(), "warning: .*SL2VL")
        self.assert_safe_on_any_sl()

    def test_arbitration_that_serves_every_vl_is_left_alone(self):
        for weights, is_written in (("0:9,1:9,2:9,3:200", False), ("0:9,1:9,2:0,3:200", True)):
            self.start("ring-7", stock("minhop") | {"qos": True, "max_op_vls": 3, "qos_vlarb_low": weights})
            self.wire.take()
            self.restart({"max_op_vls": 3})
            self.assertEqual(bool(sets(self.wire.take(), VL_ARBITRATION)), is_written)
            self.assert_safe_on_any_sl()

    def test_takeover_writes_every_switch_a_block_to_end_adaptive_routing(self):
        self.start("one-switch", stock("minhop"))
        before = Readback(self.sim).tables()
        self.wire.take()
        self.restart()
        self.assertEqual(len(sets(self.wire.take(), LFT)), 1)
        self.assertEqual(Readback(self.sim).tables(), before)


if __name__ == "__main__":
    main()
