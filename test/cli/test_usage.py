#!/usr/bin/python3
"""What all commands share: help, exit status, input and the handling of text."""

import gzip
import json
import os
import pty
import re
import subprocess
import unittest
from xml.etree import ElementTree

from clitest import BAD_INPUT, GEOLASH, SAMPLES, CliTest

COMMANDS = ("route", "shape", "paths", "check", "doctor", "status", "faults", "generate", "watch",
            "simulate", "compare", "drain", "undrain", "jobs")
DISCOVERED = SAMPLES / "ibnetdiscover.txt"


class Usage(CliTest):
    def test_help_and_manual_cover_every_command_and_option(self):
        manual = (SAMPLES.parents[2] / "doc" / "geolash.1").read_text().replace("\\-", "-")
        for command in COMMANDS:
            self.assertIn(command, self.text("--help"))
            self.assertIn(f".SS {command}", manual)
            options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", self.text(command, "--help"), re.M)
            self.assertIn("--json", options)
            self.assertEqual(self.text("help", command), self.text(command, "--help"))
            for option in options:
                self.assertIn(option, manual)

    def test_bad_arguments_name_the_cause(self):
        for arguments, cause in (
            ((), "Usage"),
            (("rout",), 'no command "rout"'),
            (("--json", "route"), "options go after the command"),
            (("route",), "too few arguments"),
            (("route", DISCOVERED, "more"), "too many arguments"),
            (("route", "absent"), "absent: No such file"),
            (("route", DISCOVERED, "--lmc", "8"), "--lmc takes a number from 0 to 7"),
            (("route", DISCOVERED, "--vls", "2x"), "--vls takes a number from 1 to 15"),
            (("route", DISCOVERED, "--vls"), "--vls needs a value"),
            (("route", DISCOVERED, "--vls=2", "--vls=4"), "--vls is given twice"),
            (("route", DISCOVERED, "--drain=a", "--drain=b"), "--drain is given twice"),
            (("shape", DISCOVERED, "--at=a", "--at=b"), "--at is given twice"),
            (("jobs", "--end=1", "--end=2", "-o", "a"), "--end is given twice"),
            (("generate", "torus:4", "-o", "a", "--output=b"), "--output is given twice"),
            (("faults", DISCOVERED, *["--part=a"] * 1025), "over 1024 times"),
            (("route", DISCOVERED, "--svg", "x"), "no option --svg"),
            (("route", DISCOVERED, "-xo"), "no option -x"),
            (("route", DISCOVERED, "--vls=2", "--start-vl=2"), "leaves none of the 2 VLs"),
            (("route", DISCOVERED, "-P", "1"), "need --live"),
            (("route", DISCOVERED, "-o", "absent/out"), "cannot create absent/out"),
            (("shape", DISCOVERED, "--svg", "absent/x"), "cannot write absent/x"),
            (("shape", DISCOVERED, "--at", "node1"), "no switch has"),
            (("check", "."), "no opensm-subnet.lst"),
            (("doctor", "-F", "absent"), "absent: No such file"),
            (("generate", "donut:4"), "donut"),
        ):
            with self.subTest(arguments):
                self.assertIn(cause, self.refusal(*arguments))

    def test_the_same_value_may_be_repeated(self):
        self.assert_has(self.json("route", DISCOVERED, "--vls=2", "--json", "--vls", "2"), vls_available=2)

    def test_an_error_is_json_too(self):
        report = self.json("route", "--lmc=9", DISCOVERED, status=BAD_INPUT)
        self.assertIs(report["ok"], False)
        self.assertIn("--lmc", report["error"])

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w", encoding="utf-8") as full:
            result = subprocess.run([GEOLASH, "generate", "torus:4x4"], stdout=full,
                                    stderr=subprocess.PIPE, text=True, check=False)
        self.assertEqual(result.returncode, BAD_INPUT)
        self.assertIn("No space left", result.stderr)

    def test_each_format_from_a_file_or_a_gzipped_pipe(self):
        for name in ("ibnetdiscover.txt", "port-list.txt", "opensm-subnet.lst"):
            packed = self.write("packed", gzip.compress((SAMPLES / name).read_bytes()))
            with packed.open("rb") as pipe:
                reports = self.json("route", SAMPLES / name), self.json("route", "-", stdin=pipe)
            for report in reports:
                self.assert_has(report, switches=2, end_ports=2, links=2, deadlock_free=True)

    def test_a_truncated_file_gets_its_line(self):
        self.assertRegex(self.refusal("route", "-", input=DISCOVERED.read_text()[:-130]),
                         r"standard input: line 16: .*truncated")

    def test_descriptions_stay_text(self):
        raw = b"</title><a>&amp; \\N %s \x1b]0;x\x07 \xff caf\xc3\xa9"
        shown = "</title><a>&amp; \\N %s \\x1b]0;x\\x07 \\xff caf\u00e9"
        fabric = self.write("fabric", DISCOVERED.read_bytes().replace(b"leaf #1", raw))
        plain = {**os.environ, "LC_ALL": "C"}
        self.assertIn(shown, self.text("paths", fabric, "4", "16", env=plain))
        report = self.json("shape", fabric, "--svg", "fabric.svg")
        self.assertIn(shown, [switch["name"] for switch in report["positions"]])
        self.assertIn(shown, "".join(ElementTree.parse(self.directory / "fabric.svg").getroot().itertext()))
        self.assertIn("\\x1b[2J", self.refusal("route", "-", input='Hca 1 "a"\n[1] "\x1b[2J"'))

    def test_progress_shows_on_a_terminal_and_is_erased(self):
        screen, terminal = pty.openpty()
        with subprocess.Popen([GEOLASH, "route", "-", "--json"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=terminal) as process:
            os.close(terminal)
            shown = b""
            while b"Reading the fabric" not in shown:
                shown += os.read(screen, 100)
            output, _ = process.communicate(DISCOVERED.read_bytes())
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 100)
        os.close(screen)
        self.assertEqual(json.loads(output)["switches"], 2)
        self.assertEqual(self.geolash("route", DISCOVERED).stderr, "")


if __name__ == "__main__":
    unittest.main(verbosity=2)
