#!/usr/bin/python3
"""No state between two sets of tables has a credit loop or a broken route."""

import concurrent.futures
import random
import re
import signal

from simtest import PER_PAIR, TapTest, main, options, status_of, stock
from readback import Readback, ask
from replay import CIRCLE, CREDIT_LOOP, CUT_OFF, Replay
from wire import KILLS, LFT, PORT_INFO, SL2VL, sets

FLAPPING_STAYS = "keep_flapping=1"


def storm(fabric, seed, length):
    """Cables and switches leave and return.  S0, which has the subnet manager, stays."""
    dice = random.Random(seed)
    cables = sorted(f'"{name}"[{port}]' for name, switch in fabric.switches.items()
                    for port, link in switch["ports"].items()
                    if "peer" in link and name < link["peer"][0] and "S7" not in (name, link["peer"][0]))
    parts, away = [*dice.sample(cables, 2), '"S7"'], set()
    for _ in range(length):
        part = dice.choice(parts)
        yield f"{'ReLink' if part in away else 'Unlink'} {part}"
        away ^= {part}


class Events(TapTest):
    def test_seeded_storms_in_both_modes(self):
        for seed, (name, words) in enumerate((("torus-5x5", ()), ("torus-5x5", ("sls=16",)),
                                              ("petersen", ()), ("mesh-4x4", ()))):
            with self.subTest(name, words=words):
                self.start(name, options(FLAPPING_STAYS, *words))
                first = Readback(self.sim)
                mlid = self.join(1, [host for host in first.hosts if host["switch"] != "S7"])
                self.sls = first.sls if words else self.sls
                for command in storm(first, seed, 6):
                    self.assert_hitless(self.change(command), may_halt=command.startswith("Unlink"))
                    self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
                self.assert_safe(groups={mlid: 0})

    def test_new_layout_after_a_loss_halts_no_working_route(self):
        net = self.generate("torus:4x4x3,hosts=1,shuffle=1")
        self.start(net, options(FLAPPING_STAYS) | {"max_op_vls": 1})
        self.replay.play(self.wire.take())
        logs = []
        for switch in re.findall(r'^Switch\s+\d+ ("[^"]+")', net, re.MULTILINE)[5:8]:
            for command in ("Unlink", "ReLink"):
                logs.append(self.change(f"{command} {switch}"))
                self.assert_hitless(logs[-1])
        self.assertIn("plan: escape", "".join(logs[::2]))

    def test_tree_with_no_safe_way_back_says_so_and_goes_back_when_asked(self):
        self.start(self.generate("clos:3x4x4x3,hosts=4,cut=2"), options(FLAPPING_STAYS))
        first = Readback(self.sim).tables()
        self.replay.play(self.wire.take())
        half = (13, 14, 16, 18, 19, 20, 22, 25, 26, 27, 29, 32)
        self.assert_hitless(self.change(*(f'Unlink "S{number}"' for number in half)), may_halt=True)
        log = self.change(*(f'ReLink "S{number}"' for number in half))
        self.assert_hitless(log)
        advice = self.assert_warns(log, "the busiest link carries")
        (self.opensm.directory / re.search(r"create (\S+)", advice)[1]).touch()
        self.assert_hitless(self.opensm.sweep(), may_halt=True)
        self.assertEqual(self.assert_safe().tables(), first)

    def test_switches_of_tight_layers_leave_and_return_with_no_route_halted(self):
        net = self.generate("random:48x4,hosts=1,shuffle=1,seed=2")
        self.start(net, options(FLAPPING_STAYS, "sls=16"))
        self.replay.play(self.wire.take())
        self.sls = Readback(self.sim).sls
        logs = ""
        for switch in re.findall(r'^Switch\s+\d+ ("[^"]+")', net, re.MULTILINE)[5:9]:
            for command in ("Unlink", "ReLink"):
                log = self.change(f"{command} {switch}")
                self.assert_hitless(log)
                self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
                logs += log
        self.assertIn("no safe order led all the way", logs)
        self.assert_safe(self.sls)

    def test_control_the_same_packets_sent_as_one_stage_do_harm(self):
        self.start("torus-5x5", options(FLAPPING_STAYS) | {"max_op_vls": 1})
        at_once, flaws = Replay(), set()
        at_once.play(self.wire.take())
        for command in storm(Readback(self.sim), 1, 6):
            self.change(command)
            flaws |= at_once.play(self.wire.take(), as_one=True)
        self.assertLessEqual({CREDIT_LOOP, CIRCLE}, flaws)

    def test_control_a_stock_engine_cuts_routes_off_when_a_cable_returns(self):
        self.start("mesh-4x4", stock("updn") | {"qos": True, "root_guid_file": "roots"},
                   {"roots": "0x200000\n"})
        self.change('Unlink "S5"[2]')
        self.replay.play(self.wire.take())
        self.change('ReLink "S5"[2]')
        self.assertIn(CUT_OFF, self.replay.play(self.wire.take()))

    def test_returning_switch_gets_tables_then_links_then_routes_then_hosts(self):
        self.start("torus-5x5")
        guid = Readback(self.sim).end("S12")["node_guid"]
        self.assert_hitless(self.change('Unlink "S12"'))
        packets = self.assert_hitless(self.change('ReLink "S12"'))
        steps = ""
        for packet in sets(packets, SL2VL, LFT, PORT_INFO):
            if packet.attribute == SL2VL and packet.modifier and packet.modifier >> 8 == packet.modifier & 0xFF:
                continue  # A seal, in a table that no packet uses.
            if packet.attribute != PORT_INFO:
                steps += "V" if packet.attribute == SL2VL else "T" if packet.node == guid else "r"
            elif packet.data[32] & 15 == 4 and packet.node == guid:
                steps += "H" if packet.modifier & 0xFF == 1 else "A"
        self.assertRegex(steps, r"^V+r*T[Tr]*A{4}[Tr]*r[Tr]*H$")

    def test_sa_has_every_path_throughout_an_update(self):
        self.start("torus-5x5", options("drain=drain") | {"qos": True}, {"drain": ""})
        fabric, stop_file = Readback(self.sim), self.sim.directory / "stop"
        with concurrent.futures.ThreadPoolExecutor() as pool:
            client = pool.submit(ask, self.sim, "missing", stop_file=str(stop_file),
                                 lids=sorted(fabric.owner))
            try:
                self.opensm.wait_until(lambda: self.sim.command("Attached").count("Client") == 2,
                                       "the client's start")
                for number in range(1, 13):
                    (self.opensm.directory / "drain").write_text(hex(fabric.end(f"S{number}")["node_guid"]))
                    self.opensm.sweep()
            finally:
                stop_file.touch()
        asked, in_vain = client.result()
        self.assertEqual((asked > 0, in_vain), (True, 0))

    def test_log_and_status_count_the_packets_and_none_is_sent_twice(self):
        for qos in (False, True):
            with self.subTest(qos=qos):
                self.start("torus-5x5", {"qos": qos})
                tables = [(packet.node, packet.attribute, packet.modifier)
                          for packet in sets(self.wire.take(), SL2VL, LFT)]
                self.assertEqual(len(tables), len(set(tables)))
                log = self.change('Unlink "S6"[2]')
                packets, update = self.wire.take(), status_of(self.opensm)["update"]
                blocks = [(packet.node, packet.modifier, packet.data) for packet in sets(packets, LFT)]
                self.assertRegex(log, rf"update: {update['stages']} stages?; packets: {len(blocks)} forw")
                self.assertEqual(update["packets"]["forwarding"], len(set(blocks)))
                self.opensm.sweep()
                self.assertEqual(sets(self.wire.take(), SL2VL, LFT), [])


class Interruptions(TapTest):
    def test_kill_in_the_middle_leaves_a_safe_state_to_go_on_from(self):
        self.start("torus-5x5", {"max_op_vls": 2})
        for skip, command in ((2, 'Unlink "S6"[2]'), (9, 'Unlink "S12"'), (12, 'ReLink "S12"')):
            self.wire.refuse("set", LFT, 1, skip=skip, fate=KILLS)
            self.sim.command(command)
            self.opensm.request_sweep()
            self.assertEqual(self.opensm.process.wait(self.sim.timeout), -signal.SIGKILL)
            self.opensm.kill()
            self.assertEqual(self.replay.play(self.wire.take()), set())
            self.opensm = self.sim.start_opensm({"max_op_vls": 2})
            self.assert_hitless(self.opensm.log())
        self.assert_safe_on_any_sl()

    def test_switch_that_refuses_stalls_no_other_and_catches_up(self):
        self.start("torus-5x5")
        first = Readback(self.sim)
        self.wire.refuse("set", LFT, node=first.end("S6")["node_guid"])
        log = self.change('Unlink "S6"[2]')
        self.assert_warns(log, "switch 'S6' .* did not confirm its forwarding table")
        self.assertNotIn("deadlock-free", log)
        self.assertEqual(status_of(self.opensm)["verdict"], "unconfirmed")
        self.assert_hitless(log)
        changed = {name for (name, _), _ in Readback(self.sim).tables().items() - first.tables().items()}
        self.assertTrue(changed and "S6" not in changed, changed)
        self.assert_hitless(self.change('Unlink "S18"[3]'))
        self.wire.refuse_nothing()
        self.assert_hitless(self.opensm.sweep())
        self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
        self.assert_safe_on_any_sl()

    def test_silent_switch_costs_a_few_packets_and_not_one_for_each_table(self):
        self.start("torus-6x6")
        guid = Readback(self.sim).end("S21")["node_guid"]
        self.change('Unlink "S21"')
        self.wire.take()
        self.change(f'Error "S21" 100 {SL2VL}', 'ReLink "S21"')
        lost = [packet for packet in self.wire.take()
                if packet.kind in ("get", "set") and (packet.attribute, packet.node) == (SL2VL, guid)]
        self.assertIn(len(lost), range(1, 25))


class Restarts(TapTest):
    def test_restart_changes_no_safe_table_that_repairs_have_shaped(self):
        for settings in ({}, PER_PAIR, {"qos": True}):
            with self.subTest(**settings):
                self.start("torus-5x5", settings)
                self.change('Unlink "S6"[2]')
                self.change('Unlink "S13"[4]')
                self.wire.take()
                before = Readback(self.sim)
                self.restart(settings)
                switches = {switch["node_guid"] for switch in before.ends if not switch["port"]}
                sent = [packet for packet in sets(self.wire.take(), LFT, SL2VL) if packet.node in switches
                        and (packet.attribute == LFT or packet.modifier & 0xFF > 1)]
                self.assertEqual(sorted((packet.node, packet.attribute) for packet in sent),
                                 [(guid, LFT) for guid in sorted(switches)])  # To end adaptive routing.
                self.assertEqual(Readback(self.sim).tables(), before.tables())

    def test_restart_without_the_file_on_a_fabric_that_changed_meanwhile(self):
        self.start("torus-5x5")
        self.opensm.stop()
        next(self.opensm.directory.glob("*.sls")).unlink()
        self.sim.command('Unlink "S12"')
        self.opensm = self.sim.start_opensm()
        self.assert_hitless(self.opensm.log(), may_halt=True)
        self.assert_safe_on_any_sl()

    def test_vls_of_turns_change_only_under_routes_that_need_none(self):
        self.start("torus-5x5", {"qos": True})
        self.join(1, Readback(self.sim).hosts)
        self.assert_hitless(self.opensm.sweep())
        self.opensm.configure({"qos_vlarb_low": "0:64,1:192"})
        log = self.opensm.sweep()
        self.assertIn("passing through routes that are safe on one VL", log)
        self.assertTrue(sets(self.assert_hitless(log, may_halt=True), SL2VL))
        self.assert_safe_on_any_sl()

    def test_upgrade_from_per_pair_layers_keeps_the_sls_and_stays_safe_on_them(self):
        self.start("torus-5x5", PER_PAIR)
        self.sls = Readback(self.sim).sls
        self.assertGreater(len(set(self.sls.values())), 1)
        self.assert_hitless(self.restart(), may_halt=True)
        self.assertEqual(self.assert_safe_on_any_sl().sls, self.sls)

    def test_move_from_an_engine_whose_tables_are_safe(self):
        self.start("torus-5x5", stock("nue") | {"qos": True, "nue_max_num_vls": 1,
                                                "nue_include_switches": True})
        self.assert_hitless(self.restart(), may_halt=True)
        self.assert_safe_on_any_sl()

    def test_move_from_an_engine_whose_tables_loop_keeps_routes_whole(self):
        self.start("torus-5x5", stock("minhop") | {"qos": True})
        self.replay.play(self.wire.take())
        self.assertIn("cannot exclude a credit loop", self.restart())
        self.assertLessEqual(self.replay.play(self.wire.take()), {CREDIT_LOOP, CUT_OFF}
                             if status_of(self.opensm)["update"]["halted_entries"] else {CREDIT_LOOP})
        self.assert_safe_on_any_sl()


if __name__ == "__main__":
    main()
