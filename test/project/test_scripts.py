"""The demo, the benchmarks and the count of tests."""

import gzip
import re
import sys

from projecttest import BUILD, SOURCE, ProjectTest, main


class ScriptTest(ProjectTest):
    def python(self, script, *arguments, status=0):
        return self.run_command(sys.executable, "-B", SOURCE / script, *arguments, cwd=BUILD,
                                status=status, PYTHONPATH=str(SOURCE / "tools"))


class Demo(ScriptTest):
    def demo(self, *arguments, status=0):
        return self.python("tools/demo.py", "--build", BUILD, *arguments, status=status)

    def test_shows_shape_verdict_and_a_path_for_each_lid(self):
        shown = self.demo()
        self.assertIn("shape: 6x6 torus", shown)
        self.assertRegex(shown, "(?s)lash: DEADLOCK.*geolash: every packet arrived.*SLs of "
                                "[^\\n]* [1-9]\\b.*verified deadlock-free.*safe on any SL\\n")
        self.assertRegex(shown, "(?s)are simulated.*watch: routing for.*rings run at 100%")
        self.assertNotIn("warning", shown.lower())
        sls = re.findall(r"^LID .* on SL (\d+)$", shown, re.MULTILINE)
        self.assertEqual(sls, sls[:1] * 4)

    def test_a_file_as_saved_shows_the_same_paths(self):
        text = (SOURCE / "sim-topologies/oddities.net").read_text()
        saved = self.scratch / "saved fabric.gz"
        saved.write_bytes(gzip.compress(
            f"$ ibnetdiscover\n{text}".replace("\n", "\r\n").encode("utf-8-sig")))
        clean, untidy = (self.demo(name, "--between", "H0", "H2").partition("From")[2].partition("==")[0]
                         for name in ("oddities", saved))
        self.assertIn('"S2"[1] - "H2"[1]', clean)
        self.assertEqual(untidy, clean)

    def test_names_the_cause_of_bad_input(self):
        cut = self.write("cut.net", 'Switch 2 "S0"\n[1] "S1"[1]\n')
        self.assertIn("cut.net: line 2", self.demo(cut, status=2))
        self.assertIn("No such file", self.demo("no-such-fabric", status=2))
        self.assertIn("nobody", self.demo("ring-7", "--between", "nobody", "1", status=2))


class Benchmarks(ScriptTest):
    def rows(self, script, *arguments, status=0):
        lines = self.python(script, *arguments, status=status).splitlines()
        manual = "".join((SOURCE / page).read_text(encoding="utf-8")
                         for page in ("README.md", "doc/benchmarks.md")).splitlines()
        # make bench finds the manual's tables by their headings.
        self.assertEqual([line for line in lines
                          if line.startswith(("| Fabric", "| Event")) and line not in manual
                          and not line.startswith("| Fabric | Event | Engine |")], [])
        return [[cell.strip() for cell in line.split("|")[1:-1]]
                for line in lines if re.match(r"\| \w+:", line)]

    def test_engines_are_judged_by_their_own_sls(self):
        *rows, summary = self.rows("bench/engines.py", "torus:6x5,hosts=1", "--repeat", "1",
                                   "--only", "pair|QoS|minhop")
        self.assertEqual([(row[1], row[2].partition(" (")[0]) for row in rows],
                         [("geolash", "safe on SL 0 too"),
                          ("geolash, per-pair", "safe on the SA's SLs only"),
                          ("torus-2QoS", "safe on the SA's SLs only"), ("minhop", "credit loop")])
        self.assertEqual([row[8] != "0" for row in rows], [True, True, True, False])
        self.assertTrue(summary[-1].endswith(" torus-2QoS"), summary)

    def test_jobs_run_faster_when_geolash_is_told_of_them(self):
        rings, _, summary = self.rows("bench/jobs.py", "site:racks", "--only", "updn")
        told, untold, updn = (float(rings[column]) for column in (2, 3, 5))
        self.assertGreater(told, max(untold, updn))
        self.assertGreater(float(summary.pop(2)), untold)
        self.assertEqual(summary, ["site:racks", rings[2], f"{rings[5]} updn"])

    def test_a_refusal_is_a_row(self):
        rows = self.rows("bench/engines.py", "torus:8x8,hosts=1,cut=20", "--repeat", "1",
                         "--only", "QoS")
        self.assertEqual(rows[1][1:4], ["torus-2QoS", "refuses", ""])

    def test_recovery_shows_who_breaks_routes_when_a_cable_returns(self):
        *details, summary = self.rows("bench/recovery.py", "torus:4x4", "--only", "geolash|minhop")
        rows = {(row[1], row[2]): row[3:] for row in details}
        self.assertEqual(summary[1:3], [rows["lost cable", "geolash"][0],
                                        f"{rows['lost cable', 'minhop'][0]} minhop"])
        self.assertEqual(rows["cable returns", "geolash"][0], "0")
        self.assertGreater(float(rows["cable returns", "minhop"][0].replace(",", "")), 0)
        self.assertGreater(int(rows["lost cable", "geolash"][0].replace(",", "")), 0)

    def test_scale_gives_a_routing_and_a_repair(self):
        routing, repair = self.rows("bench/scale.py", "torus:5x5")
        self.assertEqual(routing[:3], ["torus:5x5", "25", "75"])
        self.assertTrue(all(float(cell) > 0 for cell in repair[1:4]), repair)


class Count(ScriptTest):
    def count(self, *suites, status):
        for number, (result, log) in enumerate(suites):
            self.write(f"{number}.trs", f":test-result: {result}\n")
            self.write(f"{number}.log", log)
        return self.python("tools/count_tests.py", self.scratch, status=status).splitlines()[-1]

    def test_adds_up_the_cases_of_both_frameworks(self):
        self.assertEqual(self.count(("PASS", "100%: Checks: 7, Failures: 0, Errors: 0\n"),
                                    ("PASS", "Ran 1 test in 0.1s\n\nOK\n"), status=0),
                         "8 passed, 0 failed")

    def test_failures_skips_crashes_and_empty_suites_all_fail(self):
        self.assertEqual(self.count(("FAIL", "57%: Checks: 7, Failures: 1, Errors: 2\n"),
                                    ("FAIL", "Ran 5 tests in 1s\n\nFAILED (failures=1, errors=1)\n"),
                                    ("PASS", "Ran 2 tests in 1s\n\nOK (skipped=1)\n"),
                                    ("SKIP", "not installed: ibsim\n"),
                                    ("FAIL", "Segmentation fault\n"),
                                    ("PASS", ""), status=1),
                         "8 passed, 9 failed")


if __name__ == "__main__":
    main("ibsim")
