"""The base of the project's tests.  They run from the top of the build tree."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path.cwd()
SKIPPED = 77
sys.path.insert(0, str(SOURCE / "tools"))

import simulator

# What the make that runs the tests would hand down to a build inside one.
INHERITED = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "TESTS", "TEST_LOGS",
             "TEST_SUITE_LOG", "OPENSM_CPPFLAGS"}


class ProjectTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="geolash-test-")
        self.addCleanup(directory.cleanup)
        self.scratch = Path(directory.name)

    def run_command(self, *command, cwd=None, status=0, **variables):
        """Returns all that it printed, once it has exited with `status`."""
        environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
        result = subprocess.run(command, cwd=cwd or self.scratch, env=environment | variables,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
                                check=False)
        self.assertEqual(result.returncode, status, f"{command}:\n{result.stdout[-4000:]}")
        return result.stdout

    def write(self, name, text, executable=False):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if executable:
            path.chmod(0o755)
        return path


def main(*programs):
    """Skips the suite unless the simulator and `programs` are there, if any is named."""
    if programs and (missing := simulator.missing_programs(*programs)):
        print("not installed:", *missing)
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
