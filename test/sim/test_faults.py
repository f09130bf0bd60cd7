#!/usr/bin/python3
"""SLs are kept through faults, restarts and handovers."""

import os
import random
import re
import shutil
import signal

from readback import Readback
from simtest import PER_PAIR, TOPOLOGIES, SimTest, main, simulator, status_of

CUTS = ('Unlink "S6"[2]', 'Unlink "S13"[4]', 'Unlink "S17"[3]')


def mend(cuts):
    return [cut.replace("Unlink", "ReLink") for cut in cuts]


class Faults(SimTest):
    settings = PER_PAIR

    def test_parts_leave_and_return(self):
        for name in ("torus-5x5", "fat-tree", "petersen"):
            with self.subTest(name):
                self.start(name)
                first = self.assert_safe()
                dice = random.Random(name)
                cables = sorted((switch, port) for switch, held in first.switches.items()
                                for port, link in held["ports"].items()
                                if "peer" in link and "S0" != switch < link["peer"][0] != "S7")
                cuts = [f'Unlink "{switch}"[{port}]' for switch, port in dice.sample(cables, 2)]
                for step in (cuts, mend(cuts), ['Unlink "S7"'], ['ReLink "S7"']):
                    self.assert_silent(self.change(*step), "new SL")
                    last = self.assert_safe()
                    self.assert_same(first.sls, last.sls)
                self.assertEqual(last.sls, first.sls)
                self.assertEqual(last.longest_detour(), 0)

    def test_quiet_sweep_changes_no_entry(self):
        self.start("torus-5x5", {"lmc": 1})
        self.change(*CUTS)
        before = Readback(self.sim).tables()
        self.assertIn("(unchanged)", self.opensm.sweep())
        self.assertEqual(Readback(self.sim).tables(), before)

    def test_rebooting_host_moves_no_other_route(self):
        self.start("torus-6x6")
        before = Readback(self.sim).tables()
        for command in ('Unlink "H8_0"', 'ReLink "H8_0"'):
            self.change(command)
            self.assert_same(before, Readback(self.sim).tables())

    def test_unicast_cache_cannot_cut_off_hosts(self):
        self.simulate("ring-7")
        for host in ("H2", "H4"):  # So that the cache would take S3 for a leaf.
            self.sim.command(f'Unlink "{host}"')
        self.opensm = self.sim.start_opensm({"use_ucast_cache": True})
        self.assert_warns(self.opensm.log(), "use_ucast_cache was turned off")
        self.change('Unlink "S3"')
        self.assert_safe()

    def test_status_names_missing_cables(self):
        self.start("petersen")
        peer, peer_port = Readback(self.sim).link("S3", 2)["peer"]
        self.change('Unlink "S3"[2]')
        self.change('Unlink "H5"')
        (cable,) = status_of(self.opensm)["missing_links"]
        self.assertEqual({(end["description"], end["port"]) for end in cable.values()},
                         {("S3", 2), (peer, peer_port)})
        self.change('ReLink "S3"[2]')
        self.assertEqual(status_of(self.opensm)["missing_links"], [])

    def test_status_names_a_cable_that_was_never_there(self):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S6"[3]')
        (cable,) = status_of(self.sim.start_opensm())["missing_links"]
        self.assertEqual({end["description"] for end in cable.values()}, {"S6", "S11"})

    def test_fresh_layout_on_request(self):
        self.start("torus-6x6")
        fresh = self.assert_safe()
        shutil.copy(self.opensm.directory / "guid2lid", self.sim.opensm_directory("half-built"))
        self.opensm.stop()
        self.opensm = self.sim.start_opensm({"max_op_vls": 1}, name="half-built")
        self.opensm.configure({"max_op_vls": 4})
        advice = self.assert_warns(self.opensm.sweep(), "keeping the SLs costs")
        self.assertEqual(set(self.assert_safe().sls.values()), {0})
        marker = self.opensm.directory / re.search(r"create (\S+)", advice)[1]
        marker.touch()
        self.assertIn("laid out afresh", self.opensm.sweep())
        self.assertFalse(marker.exists())
        after = self.assert_safe()
        self.assertEqual((after.sls, after.tables()), (fresh.sls, fresh.tables()))


class SavedSLs(SimTest):
    settings = PER_PAIR

    def start_with_history(self, settings=None):
        """Returns SLs that a fresh layout of the fabric as it is left would not give."""
        self.simulate("torus-5x5")
        for cut in CUTS:
            self.sim.command(cut)
        self.opensm = self.sim.start_opensm(settings)
        self.change(*mend(CUTS))
        (self.sl_file,) = self.opensm.directory.glob("*.sls")
        return self.assert_safe().sls

    def test_restart_keeps_them_only_thanks_to_the_file(self):
        held = self.start_with_history()
        self.assertIn("keeping the SLs of 25 switches", self.restart())
        self.assertEqual(self.assert_safe().sls, held)
        self.opensm.stop()
        self.sl_file.unlink()
        self.assert_warns(self.sim.start_opensm().log(), "no saved SLs")
        self.assertNotEqual(self.assert_safe().sls, held)

    def test_restart_while_the_first_switch_is_away(self):
        held = self.start_with_history()
        self.opensm.stop()
        self.sim.command('Unlink "S0"')
        self.opensm = self.sim.start_opensm(host="H12")
        self.change('ReLink "S0"')
        self.assertEqual(self.assert_safe().sls, held)

    def test_layers_return_after_the_manager_was_cut_off(self):
        self.start("torus-5x5")
        first = self.assert_safe()
        self.assertIn("; safe on any SL", self.change('Unlink "S0"'))
        self.assertNotIn("; safe on any SL", self.change('ReLink "S0"'))
        after = self.assert_safe()
        self.assertEqual((after.sls, after.tables()), (first.sls, first.tables()))

    def test_sl_that_was_granted_while_the_manager_was_cut_off_stays_safe(self):
        self.start("torus-5x5", {"qos": True})
        self.change(*(f'Unlink "S0"[{port}]' for port in range(2, 6)))
        self.assertEqual(set(Readback(self.sim).ask_sls(sl=3).values()), {3})
        self.assertIn("; safe on any SL", self.change('ReLink "S0"'))
        self.assert_safe_on_any_sl()

    def test_start_on_a_new_switch_that_is_cabled_in_later(self):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S12"')
        self.opensm = self.sim.start_opensm()
        held = self.assert_safe().sls
        self.opensm.stop()
        self.opensm = self.sim.start_opensm(host="S12")
        self.assertIn("keeping the SLs of 24 switches", self.change('ReLink "S12"'))
        self.assert_same(held, self.assert_safe().sls)

    def test_standby_takes_over_with_a_copied_file(self):
        held = self.start_with_history({"sm_priority": 9})
        standby = self.sim.start_opensm(
            {"sm_priority": 1, "sminfo_polling_timeout": 500, "polling_retry_number": 6},
            name="standby", host="H12", wait=False)
        standby.wait_for_log(simulator.STANDBY)
        shutil.copy(self.sl_file, standby.directory)  # After its start, so it must look again.

        # ibsim never times out a poll that reaches a dying master, so let none be on its way.
        standby.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, standby.process.pid, os.WSTOPPED)
        self.sim.run("sminfo")
        self.opensm.kill()
        standby.process.send_signal(signal.SIGCONT)
        self.assertIn("keeping the SLs", standby.wait_up())
        self.assertEqual(self.assert_safe().sls, held)

    def hand_over(self, master, priority, standby):
        """A standby that outranks the master sends a trap whose answer ibsim drops, and then
        waits for ever.  So the master lowers its own priority, and the standby does not poll."""
        self.sim.run("sminfo")  # It does poll once on standing by: let that be answered first.
        start = len(standby.log())
        master.configure({"sm_priority": priority})
        master.wait_for_log(simulator.STANDBY, master.request_sweep())
        standby.wait_up(start)

    def test_handover_and_back_with_the_file_changed_meanwhile(self):
        no_polls = {"sminfo_polling_timeout": 1_000_000}
        held = self.start_with_history({"sm_priority": 9} | no_polls)
        first = self.opensm
        shutil.copy(self.sl_file, self.sim.opensm_directory("second"))
        second = self.sim.start_opensm({"sm_priority": 5} | no_polls, name="second", host="H12",
                                       wait=False)
        second.wait_for_log(simulator.STANDBY)
        self.hand_over(first, 3, second)
        self.assertEqual(self.assert_safe().sls, held)

        (second.directory / f"{self.sl_file.name}.fresh").touch()
        second.wait_for_log("laid out afresh", second.request_sweep())
        second.wait_up(second.log().index("laid out afresh"))
        renewed = self.assert_safe().sls
        self.assertNotEqual(renewed, held)
        shutil.copy(second.directory / self.sl_file.name, first.directory)
        self.hand_over(second, 1, first)
        self.assertEqual(self.assert_safe().sls, renewed)

    def test_bad_file_is_set_aside(self):
        self.start("ring-7")
        (path,) = self.opensm.directory.glob("*.sls")
        good = path.read_bytes()
        for flaw, bad in (("is truncated", good[:len(good) // 2]), ("is truncated", b""),
                          ("is corrupt", good[:90] + b"\x55" + good[91:]),
                          ("is from a newer geolash", good[:11] + b"\x7f" + good[12:])):
            with self.subTest(flaw):
                self.opensm.stop()
                path.write_bytes(bad)
                self.opensm = self.sim.start_opensm()
                aside = re.search(r"set aside as (\S+);", self.assert_warns(self.opensm.log(), flaw))
                self.assertEqual(path.with_name(aside[1]).read_bytes(), bad)
                self.assertEqual(path.read_bytes(), good)
                self.assert_safe()

    def test_two_fabrics_share_a_directory(self):
        held = self.start_with_history()
        net = (TOPOLOGIES / "ring-7.net").read_text()
        with simulator.Simulator("switchguid=0x300000\ncaguid=0x400000\n" + net,
                                 self.plugin_dir) as other:
            other.start_opensm(variables={"OSM_CACHE_DIR": str(self.opensm.directory)}).stop()
        for pattern in ("*.sls", "geolash-status-*"):
            self.assertEqual(len(list(self.opensm.directory.glob(pattern))), 2)
        (self.opensm.directory / "guid2lid").unlink()  # It now holds the other fabric's LIDs.
        self.restart()
        self.assertEqual(self.assert_safe().sls, held)


if __name__ == "__main__":
    main()
