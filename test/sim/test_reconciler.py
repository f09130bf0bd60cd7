#!/usr/bin/python3
"""What the engine does between sweeps, and what it leaves in the fabric for the next manager."""

import sys

from readback import CLIENT, Readback
from simtest import GEOLASH, TapTest, main, options, status_of
from wire import LFT, NODE_INFO, SL2VL, sets


def host_hops(fabric):
    return [hop for a in fabric.hosts for b in fabric.hosts if a is not b
            for hop in fabric.path(a["lids"][0], b["lids"][0])]


class Traps(TapTest):
    def test_lost_cable_is_mended_before_any_discovery(self):
        self.start("torus-6x6", {"sweep_on_trap": True})
        self.replay.play(self.wire.take())
        start = len(self.opensm.log())
        self.sim.command('Unlink "S21"[3]')
        log = self.opensm.wait_up(start)
        packets = self.assert_hitless(log)
        first = next(at for at, packet in enumerate(packets) if packet.attribute == NODE_INFO)
        self.assertIn("mended on a trap", log)
        self.assertTrue(sets(packets[:first], LFT))
        self.assertEqual(sets(packets[first:], LFT), [])
        self.assert_safe_on_any_sl()

    def test_host_that_leaves_and_returns_costs_no_block_and_has_no_path_meanwhile(self):
        self.start("torus-5x5")
        lids = [Readback(self.sim).end(name)["lids"][0] for name in ("H0", "H12")]
        self.wire.take()
        self.assertIn("(unchanged)", self.change('Unlink "H12"'))
        self.assertIsNone(Readback(self.sim).ask_sls(lids)[tuple(lids)])
        self.assertEqual(status_of(self.opensm)["end_ports"], 24)
        self.assertIn("(unchanged)", self.change('ReLink "H12"'))
        self.assertEqual(sets(self.wire.take(), LFT), [])
        self.assert_safe_on_any_sl()


class Takeovers(TapTest):
    def test_drain_outlasts_the_loss_of_all_files_and_can_be_ended(self):
        def is_used():
            return any(switch == spine for switch, _, _ in host_hops(Readback(self.sim)))

        self.start("fat-tree")
        fabric = Readback(self.sim)
        spine = min(set(fabric.switches) - {host["switch"] for host in fabric.hosts})
        directory = self.opensm.directory
        (directory / "geolash.drain").write_text(f"{fabric.end(spine)['node_guid']:#x}\n")
        self.opensm.sweep()
        self.opensm.stop()
        for path in directory.glob("geolash*"):
            path.unlink()
        self.opensm = self.sim.start_opensm()
        self.assertFalse(is_used())
        self.assertEqual([part["description"] for part in status_of(self.opensm)["drained"]], [spine])
        self.sim.run(GEOLASH, "undrain", "-F", directory / "opensm.conf", "--live", spine,
                     variables={"OSM_CACHE_DIR": str(directory)})
        self.opensm.sweep()
        self.assertTrue(is_used())

    def test_sealed_turns_are_not_read_again(self):
        self.start("torus-6x6")
        self.wire.take()
        self.restart()
        read = [packet for packet in self.wire.take() if (packet.kind, packet.attribute) == ("get", SL2VL)]
        self.assertLessEqual(len(read), 36 * 6)  # The seal, and two turns that test the chip.
        self.assert_safe_on_any_sl()


class IdleTime(TapTest):
    def test_audit_mends_a_block_that_another_tool_has_changed(self):
        self.start("ring-7", {"sweep_interval": 1000})
        tables, start = Readback(self.sim).tables(), len(self.opensm.log())
        self.sim.run(sys.executable, "-IS", CLIENT, "blank", "{}", host="H6")
        self.opensm.wait_for_log("the audit found that the forwarding table of switch 'S6'", start)
        self.opensm.wait_for_log("geolash: verified", start)
        self.assertEqual(Readback(self.sim).tables(), tables)

    def test_tree_is_spread_over_as_many_vls_as_it_may_use(self):
        def vls_in_use():
            fabric = self.assert_safe()
            return fabric.vls_between_switches(fabric.fixed_sl(0))

        self.start("fat-tree", options("vls=4"))
        self.opensm.wait_for_log("spread over 4 VLs")
        self.assertEqual(vls_in_use(), {0, 1, 2, 3})
        self.wire.take()
        self.restart(options("vls=4"))
        self.opensm.wait_for_log("spread over 4 VLs")
        self.assertEqual(sets(self.wire.take(), SL2VL), [])
        self.restart({"max_op_vls": 1})
        self.assertEqual(vls_in_use(), {0})


if __name__ == "__main__":
    main()
