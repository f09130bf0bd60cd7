"""The base of the plugin's tests.  They run from the top of the build tree."""

import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "tools"))

import simulator
from readback import Readback, ask, has_cycle
from replay import CUT_OFF, Replay
from wire import Wire

PLUGIN_DIR = Path(os.environ.get("GEOLASH_PLUGIN_DIR", ".libs")).resolve()
GEOLASH = Path("geolash").resolve()
TOPOLOGIES = SOURCE / "sim-topologies"
DUMP_TABLES = {"log_flags": "0x43"}
TIMEOUT = float(os.environ.get("GEOLASH_TIMEOUT", "120"))  # Seconds, for any one wait.
SKIPPED = 77


def options(*words):
    return {"event_plugin_options": " ".join(f"geolash.{word}" for word in words)}


PER_PAIR = options("sls=16")


def stock(engine):
    return {"event_plugin_name": None, "routing_engine": f"{engine},no_fallback"}


def warnings_in(log):
    return re.findall(r"geolash: warning: (.*)", log)


def status_of(opensm):
    """Of the subnet manager that wrote last."""
    files = opensm.directory.glob("geolash-status-*.json")
    return json.loads(max(files, key=lambda path: path.stat().st_mtime_ns).read_bytes())


class SimTest(unittest.TestCase):
    plugin_dir = PLUGIN_DIR
    settings = {}  # For every OpenSM that a test of the class starts.

    def text_of(self, topology):
        return topology if "\n" in topology else (TOPOLOGIES / f"{topology}.net").read_text()

    def generate(self, spec):
        return subprocess.check_output([GEOLASH, "generate", spec], text=True)

    def simulate(self, topology):
        """Ends the last simulation, if any, and starts one of a sample or of a net file's text."""
        self.doCleanups()
        self.sim = simulator.Simulator(self.text_of(topology), self.plugin_dir, TIMEOUT)
        self.sim.settings = self.settings
        self.addCleanup(self.sim.close)

    def start(self, topology, settings=None, files=None):
        self.simulate(topology)
        for name, text in (files or {}).items():
            (self.sim.opensm_directory() / name).write_text(text, encoding="utf-8")
        self.opensm = self.sim.start_opensm(settings)
        return self.opensm.log()

    def restart(self, settings=None):
        self.opensm.stop()
        self.opensm = self.sim.start_opensm(settings)
        return self.opensm.log()

    def change(self, *commands):
        """Runs console commands and a sweep; returns what that logged."""
        for command in commands:
            self.sim.command(command)
        return self.opensm.sweep()

    def join(self, group, members, sl=0, leave=False):
        return ask(self.sim, "membership", group=group, sl=sl, leave=leave,
                   guids=[member["guid"] for member in members])

    def assert_safe(self, held_sls=None, groups=None):
        """Every LID is reached, with no credit loop.  Returns what was read back.

        `held_sls` are those that clients cached earlier; `groups` maps MLIDs to SLs.
        """
        fabric = Readback(self.sim)
        self.assert_same(fabric.sls, {(b, a): sl for (a, b), sl in fabric.sls.items()})
        waits = fabric.unicast_waits(fabric.sls)
        if held_sls:
            waits |= fabric.unicast_waits(
                {pair: sl for pair, sl in held_sls.items() if pair in fabric.sls})
        for mlid, sl in (groups or {}).items():
            waits |= fabric.multicast_waits(mlid, sl)
        self.assertFalse(has_cycle(waits), "credit loop")
        return fabric

    def assert_safe_on_any_sl(self):
        fabric = self.assert_safe()
        self.assertFalse(has_cycle(fabric.waits_on_sls(range(16))), "credit loop on fixed SLs")
        return fabric

    def assert_same(self, before, after):
        """On the keys that both have, of which there must be some."""
        shared = before.keys() & after.keys()
        changed = [(key, before[key], after[key]) for key in shared if before[key] != after[key]]
        self.assertTrue(shared)
        self.assertEqual(changed[:5], [], f"{len(changed)} of {len(shared)} differ")

    def assert_warns(self, log, pattern):
        matches = [warning for warning in warnings_in(log) if re.search(pattern, warning)]
        self.assertEqual(len(matches), 1, f"'{pattern}' in {warnings_in(log)}")
        return matches[0]

    def assert_silent(self, log, pattern):
        self.assertNotRegex("\n".join(warnings_in(log)), pattern)


class TapTest(SimTest):
    """Sees every packet, and can have some refused."""

    settings = {"max_wire_smps": 64}  # So that much is on its way at once.

    def simulate(self, topology):
        super().simulate(topology)
        self.wire, self.replay = Wire(self.sim.opensm_directory(), Path()), Replay()
        self.sim.variables = self.wire.variables
        self.sls = (0, 9)  # That all senders use, or by pair of LIDs.

    def assert_verdict(self, verdict):
        self.opensm.wait_until(lambda: status_of(self.opensm)["verdict"] == verdict, verdict)

    def ask(self, opensm):
        """The verdict and the exit status of the command."""
        result = self.sim.run(GEOLASH, "status", "--json", opensm.directory, check=False)
        return json.loads(result.stdout).get("verdict"), result.returncode

    def assert_hitless(self, log, may_halt=False):
        """Replays the packets since the last call, and returns them.

        With `may_halt`, routes may be cut off for a moment if the log says so.
        """
        packets = self.wire.take()
        excused = {CUT_OFF} if may_halt and "dropped packets for a moment" in log else set()
        self.assertTrue(packets)
        self.assertEqual(self.replay.play(packets, self.sls) - excused, set(), log)
        self.assertNotIn("geolash: error", log)
        return packets


def main():
    if missing := simulator.missing_programs("saquery", "ibdmchk", "gcc"):
        print("not installed:", *missing)
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
