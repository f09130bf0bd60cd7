#!/usr/bin/python3
"""simulate, compare and faults --part."""

import random
import re
import unittest

from clitest import SAMPLES, UNSAFE, CliTest, ends_of, net

RING = [(a, 2, b, 3) for a, b in zip("ABCDE", "BCDEA")]


class Simulate(CliTest):
    def test_the_default_runs_on_a_fixed_sl_where_per_pair_layers_stop(self):
        for spec in ("torus:6x6", "dragonfly:4x2", "random:32x4"):
            with self.subTest(spec):
                fabric = self.generate(spec)
                for options in (["--sl=0"], ["--sl=9"], [], ["--sls=16"]):
                    report = self.json("simulate", fabric, "--slots=2000", *options)
                    self.assert_has(report, deadlocked=False, ring=[], delivered=report["sent"])
                    self.assertGreater(report["throughput"], 0.1)
                stopped = self.json("simulate", fabric, "--sls=16", "--sl=0", status=UNSAFE)
                ring = stopped["ring"]
                self.assertTrue(stopped["deadlocked"])
                self.assertEqual([hop["to"]["name"] for hop in ring],
                                 [hop["from"]["name"] for hop in ring[1:] + ring[:1]])

    def test_a_folder_behaves_as_the_fabric_and_the_seed_fixes_the_run(self):
        fabric = self.generate("torus:6x5")
        self.geolash("route", fabric, "--sls=16", "-o", "out")
        planned, read, other = (self.json("simulate", *source, "--slots=500")["sent"] for source in (
            (fabric, "--sls=16"), ("out",), ("out", "--seed=2")))
        self.assertEqual(planned, read)
        self.assertNotEqual(read, other)
        self.assertRegex(self.text("simulate", "out", "--sl=0", status=UNSAFE),
                         r'(?s)ring of \d+ full buffers.*VL 0 +"S\d+"\[\d\].*DEADLOCK')
        self.assertIn("dropped", self.text("simulate", "out", "--vls=1", status=UNSAFE))

    def test_each_pattern_loads_the_one_cable_as_it_should(self):
        fabric = self.generate("mesh:2,hosts=4")
        jobs = self.write("jobs", "ring 0x100001 0x100009\nring 0x100003 0x10000b\n")
        for options, senders, throughput in (
            (["--pattern=ring"], 8, 1), (["--pattern=shift"], 8, 1 / 4), ([], 8, 7 / 16),
            (["--load=20"], 8, 0.2), (["--traffic", jobs], 4, 1 / 2),
            (["--traffic", self.write("flows", "flows 0x100001 0x100009 0.1 0x100001 0x100003 0.2\n"), "--slots=40000"],
             1, 0.3),
        ):
            report = self.json("simulate", fabric, *options)
            self.assertEqual(report["senders"], senders)
            self.assertAlmostEqual(report["throughput"], throughput, delta=0.015, msg=options)
        self.assertGreater(len({self.json("simulate", fabric, "--pattern=permutation",
                                          f"--seed={seed}")["throughput"] for seed in range(6)}), 1)
        self.assertIn('no pattern "x"', self.refusal("simulate", fabric, "--pattern=x"))
        self.assertIn("two hosts", self.refusal("simulate", self.generate("mesh:2,hosts=0")))

    def test_a_hot_spot_holds_up_only_the_bystanders_who_share_its_cables(self):
        apart = self.json("simulate", self.generate("mesh:2,hosts=16"), "--pattern=hotspot", "--load=1")
        self.assert_has(apart, senders=31, bystanders=27)
        self.assertAlmostEqual(apart["bystander_throughput"], 0.01, delta=0.002)
        self.write("one", 'Switch 9 "A"\n' + "".join(f'[{port}] "H{port}"[1]\n' for port in range(1, 10))
                   + "".join(f'Hca 1 "H{port}"\n[1] "A"[{port}]\n' for port in range(1, 10)))
        self.assertGreater(self.json("simulate", "one", "--pattern=hotspot")["bystander_throughput"], 0.85)
        tree = ("simulate", self.generate("fattree:6x3,hosts=6"), "--vls=1")
        self.assertLess(self.json(*tree, "--pattern=hotspot")["bystander_throughput"],
                        0.7 * self.json(*tree)["throughput"])
        self.assertRegex(self.text(*tree, "--pattern=hotspot"), r'Bystanders +0\.\d+ .* 27 hosts send to "H')
        self.assertIn("5 hosts", self.refusal("simulate", self.generate("mesh:2"), "--pattern=hotspot"))

    def test_idle_vls_spare_the_bystanders_where_the_plugin_would_use_them(self):
        tree = ("simulate", self.generate("fattree:6x3,hosts=6"), "--pattern=hotspot")
        on_one_vl = self.json(*tree, "--vls=1")["bystander_throughput"]
        self.assertGreater(self.json(*tree)["bystander_throughput"], 1.5 * on_one_vl)
        self.assertEqual(self.json(*tree, "--qos")["bystander_throughput"], on_one_vl)

    def test_the_sustained_load_is_what_the_narrowest_cable_allows(self):
        fabric = self.generate("mesh:2,hosts=4")
        for pattern, load in (("ring", 1), ("shift", 1 / 4), ("uniform", 7 / 16)):
            report = self.json("simulate", fabric, "--pattern", pattern, "--sustained", "--slots=20000")
            self.assertAlmostEqual(report["sustained_load"], load, delta=0.02, msg=pattern)


class Compare(CliTest):
    def test_each_kind_of_difference_is_named(self):
        before = net([*RING, ("A", 4, "X", 2)], hosts="ABCD")
        after = net([*RING[1:-1], RING[-1] + ("w=1",), ("A", 5, "C", 5), ("A", 4, "Y", 2)], "ABCE")
        after = after.replace('[1] "HC"', '[7] "HC"').replace('"C"[1]', '"C"[7]')
        after = after.replace('Switch 9 "Y"', 'switchguid=0x99\nSwitch 9 "Y"')
        after = after.replace('Hca 1 "HE"', 'caguid=0x77\nHca 1 "HE"')
        files = self.write("before", before), self.write("after", after)
        report = self.json("compare", *files, status=UNSAFE)
        for key, ends in (("missing_links", {("A", 2), ("B", 3)}), ("new_links", {("A", 5), ("C", 5)}),
                          ("slower_links", {("E", 2), ("A", 3)})):
            self.assertEqual([ends_of(cable) for cable in report[key]], [ends])
        for key, name in (("missing_switches", "X"), ("new_switches", "Y"), ("missing_hosts", "HD"),
                          ("new_hosts", "HE"), ("moved_hosts", "HC")):
            self.assertEqual([item["name"] for item in report[key]], [name])
        self.assertRegex(self.text("compare", *files, status=UNSAFE),
                         r'(?s)1xSDR, was 4xSDR.*"HC"\[1\] from "C"\[1\] to "C"\[7\].*8 differences')

    def test_formats_names_and_lids_make_no_difference(self):
        saved = SAMPLES / "ibnetdiscover.txt"
        renamed = self.write("new", saved.read_text().replace("node1", "x").replace("lid 16", "lid 7")
                             .replace("(c1)", "(c9)"))
        for other in (renamed, *(SAMPLES / name for name in (
                "port-list.txt", "iblinkinfo.txt", "opensm-subnet.lst"))):
            self.assert_has(self.json("compare", saved, other), differences=0)

    def test_tables_stand_side_by_side_and_the_second_decides(self):
        fabric = self.generate("torus:7")
        first = self.json("route", fabric, "--sls=16", "-o", "layers")
        report, second = self.json("compare", "layers", fabric, "--vls=4"), self.json("route", fabric, "--vls=4")
        for key in ("peak_load", "bisection", "safe_on_sl0"):
            self.assertEqual((report["before"][key], report["after"][key]), (first[key], second[key]))
        self.assertRegex(self.text("compare", fabric, "layers", status=UNSAFE),
                         r"(?s)Safe on SL 0 +yes +no\n.*Peak load +\d+ +24 .*Tables B +UNSAFE")
        self.assertNotIn("peak_load", self.json("compare", fabric, fabric)["after"])
        self.assertIn("peak_load", self.json("compare", fabric, fabric, "--tables")["after"])

    def test_the_gain_for_the_jobs_shows_before_a_switch(self):
        fabric = self.generate("fattree:4x3,hosts=4")
        self.geolash("route", fabric, "-o", "today")
        ports = [hex(0x100001 + 2 * host) for host in random.Random(1).sample(range(64), 64)]
        jobs = self.write("jobs", "".join(f"ring {' '.join(ports[i::4])}\n" for i in range(4)))
        report = self.json("compare", "today", fabric, "--traffic", jobs)
        self.assertGreater(report["after"]["job_speed"], report["before"]["job_speed"])


class OnePart(CliTest):
    FABRIC = net([*RING, ("A", 4, "X", 2), ("X", 3, "Y", 2)], hosts="ABCDEXY")

    def test_the_hosts_that_a_part_cuts_off_are_listed(self):
        for part, hosts in (("A", "AXY"), ('"X"[2]', "XY"), ("A[4]", "XY"), ("B[2]", ""),
                            ('"Y"(0x0000000000200006)', "Y")):
            report = self.json("faults", "-", "--part", part, input=self.FABRIC)
            [fault] = report["faults"]
            self.assertEqual([host["name"] for host in report["hosts"]], [f"H{name}" for name in hosts])
            self.assert_has(fault, hosts_cut_off=len(hosts), deadlock_free=True)
        self.assertEqual(re.findall('"H(.)"', self.text("faults", "-", "--part=X", input=self.FABRIC)),
                         ["X", "Y"])

    def fail_together(self, *parts):
        report = self.json("faults", "-", *(f"--part={part}" for part in parts), input=self.FABRIC)
        [fault] = report["faults"]
        return fault, "".join(host["name"][1] for host in report["hosts"])

    def test_all_parts_that_are_named_fail_together(self):
        for parts, hosts in ((["B[2]", "C[2]"], "C"), (["B", "E"], "BCDE"), (["Y", "C[3]", "D[2]"], "CDY"),
                             (list("ABCDEXY"), "ABCDEXY")):
            fault, cut_off = self.fail_together(*parts)
            self.assertEqual((cut_off, len(fault["parts"])), (hosts, len(parts)))
            self.assert_has(fault, kind="parts", hosts_cut_off=len(hosts), deadlock_free=True)
        self.assertEqual(self.fail_together("B[2]", "C[3]", "B[2]"), self.fail_together("B[2]"))
        self.assertRegex(self.text("faults", "-", "--part=X", "--part=B[2]", input=self.FABRIC),
                         'Parts +"X"\n +"B".2. - "C".3.\n')

    def test_the_repair_does_without_all_of_them(self):
        # What is left is the line B A E D C, with two more hosts on A's side.
        self.assertEqual(self.fail_together("B[2]")[0]["peak_load"], 4 * 3)
        self.assertEqual(self.fail_together("X", "B[2]")[0]["peak_load"], 2 * 3)

    def test_a_flow_that_uses_several_counts_once(self):
        # Every flow to or from X or Y, but for those between the two, crosses A[4].
        self.assertAlmostEqual(self.fail_together("A[4]", "X[3]")[0]["traffic"], (2 * 2 * 5 + 2) / (7 * 6))
        for each in self.json("faults", "-", "--lmc=1", input=self.FABRIC)["faults"]:
            part = each.get("name") or "{name}[{port}]".format(**each["from"])
            [alone] = self.json("faults", "-", "--lmc=1", "--part", part, input=self.FABRIC)["faults"]
            self.assertAlmostEqual(alone["traffic"], each["traffic"])

    def test_what_is_no_part_is_refused(self):
        for part, cause in (("A[1]", 'cable of "HA"'), ("A[9]", "no cable"), ("HA", "no switch"),
                            ("A[10]", "ports 1 to 9")):
            self.assertIn(cause, self.refusal("faults", "-", "--part", part, input=self.FABRIC))


if __name__ == "__main__":
    unittest.main(verbosity=2)
