#!/usr/bin/python3
"""check on dump directories."""

import gzip
import os
import re
import unittest

from clitest import UNSAFE, CliTest, net

ASKING = "--clients-ask-sa"


class Check(CliTest):
    def route(self, spec, *options):
        return self.json("route", self.generate(spec), "-o", ".", *options)

    def edit(self, name, pattern, replacement, count=0):
        path = self.directory / name
        text, changes = re.subn(pattern, replacement, path.read_text(), count=count, flags=re.M)
        self.assertTrue(changes)
        path.write_text(text)

    def test_one_path_with_an_sl_unlike_its_neighbours_is_seen(self):
        self.geolash("route", self.generate("mesh:3"), "--vls=1", "-o", "odd")
        self.assert_has(self.json("check", "odd"), sls=1, sls_symmetric=True)
        file = self.directory / "odd" / "opensm-path-sl.dump"
        lines = file.read_text().splitlines()
        for place in (1, len(lines) // 2 + 1, len(lines) - 2):
            odd = lines[place].rsplit(" ", 1)[0] + " 3"
            file.write_text("\n".join([*lines[:place], odd, *lines[place + 1:]]))
            self.assert_has(self.json("check", "odd"), sls=2, sls_symmetric=False)

    def test_it_agrees_with_route(self):
        for spec, *options in (("torus:5x5,cut=2,slow=2", "--lmc=2"), ("fattree:3x3,cut=2",),
                               ("torus:6x5", "--vls=2", "--qos", "--sls=16"),
                               ("slimfly:5,hosts=1", "--sls=1", "--qos")):
            with self.subTest(spec):
                planned, audited = self.route(spec, *options), self.json("check", ".", ASKING)
                self.assert_has(audited, multicast_groups=1, **{key: planned[key] for key in (
                    "switches", "end_ports", "links", "lmc", "stretch", "peak_load", "bisection",
                    "disjoint", "deadlock_free", "safe_on_sl0")})

    def test_it_says_that_adaptive_routing_is_not_covered(self):
        self.route("fattree:2x2")
        scope = "static tables only.*not cover.*adaptive routing"
        report = self.json("check", ".")
        self.assert_has(report, static_tables_only=True, warnings=[])
        self.assertRegex(report["scope"], scope)
        for arguments in (["check", "."], ["compare", ".", "fabric.net"], ["compare", "fabric.net", "."]):
            self.assertRegex(self.text(*arguments), scope)

    def test_the_other_formats_gzipped(self):
        self.route("torus:6x5", "--vls=2", "--qos", "--lmc=1")
        report = self.json("check", ".", "--vls=2")
        for name in ("opensm-lfts.dump", "opensm-sl2vl.dump"):
            (self.directory / name).unlink()
        for path in list(self.directory.glob("opensm*")):
            os.utime(self.write(f"{path.name}.gz", gzip.compress(path.read_bytes())), (0, 0))
            path.unlink()
        self.assertEqual(self.json("check", ".", "--vls=2"), report)

    def test_without_its_sls_a_ring_has_a_loop_which_is_printed(self):
        self.route("torus:7", "--sls=16")
        (self.directory / "opensm-path-sl.dump").unlink()
        report = self.json("check", ".", status=UNSAFE)
        self.assert_has(report, deadlock_free=False, safe_fixed_sls=[], has_path_sls=False)
        loop = report["credit_loop"]
        self.assertEqual(len({hop["from"]["name"] for hop in loop}), 7)
        self.assertEqual([hop["to"]["name"] for hop in loop],
                         [hop["from"]["name"] for hop in loop[1:] + loop[:1]])
        self.assertRegex(self.text("check", ".", status=UNSAFE),
                         r'( +VL 0 +"S\d"\[\d\] - "S\d"\[\d\]\n){7}Warning +no file gives path SLs')

    def test_sl2vl_tables_that_merge_layers_make_a_loop(self):
        self.route("torus:7", "--sls=16")
        self.edit("opensm-sl2vl.dump", r"^(\d+ +\d+ +:).*", r"\1" + " 0" * 16)
        self.assert_has(self.json("check", ".", status=UNSAFE), deadlock_free=False, vls=1)

    def test_a_vl_that_the_links_lack_drops_packets(self):
        self.route("torus:7", "--sls=16")
        self.assertRegex(self.text("check", ".", "--vls=1", status=UNSAFE), "maps SL 1 to VL 1")

    def test_the_fixed_sls_that_are_safe(self):
        self.route("mesh:3x3")
        self.edit("opensm-sl2vl.dump", r"^(\d+ +\d+ +:).*", r"\1 0 1 0 15 1" + " 9" * 11)
        self.assertIn("safe on any SL; no VL carries SL 3, 5-15, given 8 VLs\n", self.text("check", ".", "--vls=8"))

    def test_a_lost_entry_is_unreachable(self):
        self.route("mesh:2,hosts=1")
        self.edit("opensm-lfts.dump", r"^0x.*'H1_0'\n", "", count=1)
        report = self.json("check", ".", status=UNSAFE)
        self.assert_has(report, unreachable=1, deadlock_free=True)
        self.assertRegex(report["unreachable_examples"][0], 'from "S0" to LID .*"H1_0"')

    def test_a_multicast_tree_can_close_a_loop(self):
        self.route("torus:7,hosts=1", "--sls=16")
        self.write("opensm.mcfdbs", "".join(
            f"Switch {guid}\n0xC000 : 0x001 0x002 0x003\n"
            for guid in re.findall(r"switchguid=(\w+)", self.text("generate", "torus:7,hosts=1"))))
        self.assert_has(self.json("check", ".", status=UNSAFE),
                        credit_loop_traffic="multicast with unicast")

    def test_a_loop_on_sl0_fails_unless_all_clients_ask_the_sa(self):
        self.route("torus:7", "--sls=16")
        self.assertRegex(self.text("check", ".", status=UNSAFE),
                         r"(?s)of 7 links, among hosts that send on SL 0.*UNSAFE.*--clients-ask-sa")
        self.assertIn("deadlock-free for clients that ask the SA", self.text("check", ".", ASKING))

    def test_files_older_than_the_tables_hide_no_loop(self):
        self.route("torus:7", "--sls=16")
        os.utime(self.directory / "opensm-path-sl.dump", (0, 0))
        report = self.json("check", ".", ASKING, status=UNSAFE)
        self.assertIn("opensm-path-sl.dump is older", report["warnings"][0])
        self.route("torus:6x6")
        os.utime(self.directory / "opensm-sl2vl.dump", (0, 0))
        self.assert_has(self.json("check", ".", status=UNSAFE), has_sl2vl=False)

    def test_a_lost_route_to_a_switch_is_a_warning(self):
        self.route("mesh:2,hosts=1")
        self.edit("opensm-lfts.dump", r"^0x.*: 'S1'\n", "", count=1)
        report = self.json("check", ".")
        self.assert_has(report, unreachable=1, unreachable_between_hosts=0,
                        verdict="deadlock-free, and every host is reached")
        self.assertIn("1 route to or from switches is missing", report["warnings"][0])

    def test_jobs_and_roles_are_rated_on_any_tables(self):
        # Two switches, one cable; ports 0x100001, 3, 5 on one and 7, 9, b on the other.
        self.route("mesh:2,hosts=3")
        jobs = self.write("jobs", "ring 0x100001 0x100007\nring 0x100003 0x100009 0xbad\n"
                                  "ring node7\nall 0x100005 0xbad\n")
        files = ("--traffic", jobs, "--io-guid-file", self.write("io", "0x100001\n0x100003\n"))
        for report in (self.json("check", ".", *files), self.json("route", "fabric.net", *files)):
            self.assertEqual([(job["ports"], job["absent"], job["speed"]) for job in report["jobs"]],
                             [(2, 0, 0.5), (2, 1, 0.5), (1, 1, None)])
            self.assertEqual(report["job_speed"], 0.5)
            self.assertEqual({role["role"]: round(role["speed"], 3) for role in report["roles"]}, {
                "compute to compute": 1, "compute to storage": 0.667, "storage to compute": 0.667})
            self.assertRegex(" ".join(report["warnings"]), 'line 3: .*"node7".*2 ports of jobs not')
        self.assertRegex(self.text("check", ".", *files), '0.500  job 1, ring of 2 ports from "H0_0"')
        self.assertIn("absent: No such file", self.refusal("check", ".", "--traffic", "absent"))

    def test_one_switch_needs_no_lanes(self):
        for text in (self.text("route", "-", "-o", ".", input=net([], hosts="A")),
                     self.text("check", "."), self.text("shape", ".")):
            self.assertNotRegex(text, r"\b1 (switches|links|end ports)|\b0 VLs|on 0 of")


if __name__ == "__main__":
    unittest.main(verbosity=2)
