#!/usr/bin/python3
"""No file can stop the subnet manager, and the status fails when something else does."""

import os
import signal
import time

from readback import Readback
from simtest import TapTest, main, options, status_of

FILES = options("drain=site-drain", "traffic=site-traffic")
DRAINED = {"site-drain": "0x200006 2\n", "site-traffic": ""}


class HungFiles(TapTest):
    def test_repairs_go_on_with_the_last_good_copy_and_sigterm_is_obeyed(self):
        for hung, complaint in (("site-", "site-drain does not answer"), (".sls", "SL file .* does not answer"),
                                (".parts", "list of parts .* does not answer")):
            with self.subTest(hung):
                self.start("torus-5x5", FILES | {"sweep_interval": 1000}, DRAINED)
                self.wire.hang(hung)
                self.assert_warns(self.change('Unlink "S13"[4]', 'Unlink "H3"'), complaint)
                self.change('Unlink "S17"[3]')
                self.assert_safe()
                self.assertEqual([part["port"] for part in status_of(self.opensm)["drained"]], [2])
                self.opensm.stop()

    def test_what_a_slow_file_says_applies_when_it_comes(self):
        self.start("torus-5x5", FILES, DRAINED)
        self.wire.hang("site-")
        (self.opensm.directory / "site-drain").write_text("")
        self.assert_warns(self.opensm.sweep(), "site-drain does not answer")
        self.wire.hang("")
        self.opensm.wait_until(lambda: not status_of(self.opensm)["drained"], "the end of the drain")
        self.assertIn(2, Readback(self.sim).switches["S6"]["lft"])

    def test_sls_are_saved_when_their_file_answers_again(self):
        self.start("torus-5x5")
        (path,) = self.opensm.directory.glob("*.sls")
        before = path.read_bytes()
        self.wire.hang(".sls")
        self.change('Unlink "S13"[4]')
        self.wire.hang("")
        self.opensm.wait_until(lambda: path.read_bytes() != before, "the save")


class Heartbeat(TapTest):
    def status_file(self):
        return next(self.opensm.directory.glob("geolash-status-*"))

    def assert_beats(self):
        first = self.status_file().stat().st_mtime_ns
        self.opensm.wait_until(lambda: self.status_file().stat().st_mtime_ns != first, "a heartbeat")

    def test_frozen_manager_and_stuck_sweep_fail_the_status_until_they_go_on(self):
        self.start("ring-7")
        frozen = self.opensm
        self.assert_beats()
        frozen.process.send_signal(signal.SIGSTOP)
        self.addCleanup(frozen.process.send_signal, signal.SIGCONT)
        stuck = Heartbeat()  # At the same time, since both take a while.
        self.addCleanup(stuck.doCleanups)
        stuck.start("ring-7")
        os.mkfifo(stuck.opensm.directory / "prefix-routes.conf")  # OpenSM itself opens it.
        stuck.opensm.request_sweep()
        for test in (self, stuck):
            test.opensm.wait_until(lambda test=test: time.sleep(0.5) or test.ask(test.opensm) == ("stalled", 1),
                                   "a stalled status")
        frozen.process.send_signal(signal.SIGCONT)
        frozen.wait_until(lambda: self.ask(frozen) == ("deadlock-free", 0), "a healthy status")

    def test_status_returns_without_a_sweep_once_it_can_be_written(self):
        self.start("ring-7")
        path = self.status_file()
        blocker = path.with_name(f".{path.name}.{int(status_of(self.opensm)['sm_port'], 16):x}")
        blocker.mkdir()
        self.assert_warns(self.opensm.sweep(), "cannot write .*geolash-status")
        self.assertEqual(self.ask(self.opensm), ("stopped", 1))
        blocker.rmdir()
        self.opensm.wait_until(lambda: self.ask(self.opensm) == ("deadlock-free", 0), "a healthy status")


if __name__ == "__main__":
    main()
