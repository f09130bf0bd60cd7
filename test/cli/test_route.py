#!/usr/bin/python3
"""route, paths, faults and generate."""

import itertools
import re
import unittest

from clitest import BAD_INPUT, SAMPLES, UNSAFE, CliTest, ends_of, net, tables_in

ISLANDS = net([("A", 2, "B", 2), ("C", 2, "D", 2)], hosts="ABCD")


class Route(CliTest):
    def test_every_generated_topology_is_routed(self):
        for spec, switches, links in (
            ("torus:5x4,cut=2,slow=1", 20, 38), ("mesh:3x3,trunk=2", 9, 24),
            ("hypercube:4,dead=1", 15, 28), ("hyperx:4x4", 16, 48), ("dragonfly:4x1", 20, 40),
            ("slimfly:5", 50, 175), ("fattree:4x2", 8, 16),
        ):
            with self.subTest(spec):
                made = self.json("generate", spec)
                self.assert_has(made, switches=switches, links=links)
                self.assertEqual(made["net"], self.text("generate", spec))
                self.assert_has(self.json("route", "-", input=made["net"]), switches=switches,
                                links=links, end_ports=made["end_ports"], deadlock_free=True)

    def test_a_seed_fixes_a_random_graph(self):
        first, again, other = (self.text("generate", f"random:20x4,seed={seed}").split("\n", 1)[1]
                               for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_the_figures_of_a_ring(self):
        ring = self.generate("torus:7,hosts=1")
        self.assert_has(self.json("route", ring, "--sls=16"), shape="ring of 7", sls=2, vls=2, stretch=1,
                        longest_path=3, peak_load=1 + 2 + 3, safe_on_sl0=False)
        self.assertRegex(self.text("route", ring, "--sls=16"), r"Lanes +2 SLs on 2 of 8 VLs\n")
        self.assertRegex(self.text("route", ring, "--vls=1", "--sls=16"),
                         "with 2 SLs and VLs all would be.*takes every host link down")
        narrow = self.json("route", ring, "--vls", 1, "--sls=16")
        self.assert_has(narrow, sls=1, vls=1, safe_on_sl0=True)
        self.assertGreater(narrow["stretch"], 1)
        self.assert_has(self.json("route", ring, "--sls", 1), sls=1, safe_on_any_sl=True)

    def test_only_per_pair_layers_narrow_the_verdict(self):
        torus = self.generate("torus:6x6")
        self.assert_has(self.json("route", torus), safe_on_any_sl=True, warnings=[],
                        verdict="deadlock-free")
        for command, *ends in (("route",), ("faults", "--repairs=1"), ("paths", "H0_0", "H9_0")):
            self.assertNotIn("ask the SA", self.text(command, torus, *ends))
            self.assertIn("for clients that ask the SA", self.text(command, torus, *ends, "--sls=16"))

    def test_a_path_that_the_sa_cannot_follow_fails_every_verdict(self):
        self.assert_has(self.json("route", self.generate("mesh:64,hosts=1")), longest_route=63)
        line = self.generate("mesh:65,hosts=1")
        for command, *rest in (("route", line, "-o", "out"), ("check", "out"), ("faults", line),
                               ("paths", line, "H0_0", "H64_0")):
            result = self.geolash(command, *rest, status=UNSAFE)
            self.assertIn("passes 65 switches", result.stdout + result.stderr)
        self.geolash("paths", line, "H0_0", "H63_0")
        ring = self.json("faults", self.generate("torus:70,hosts=1"), "--sls=16", "--repairs=2",
                         status=UNSAFE)
        self.assertIn("add cables", ring["faults"][0]["error"])

    def test_opensm_conf_stands_for_the_options_which_override_it(self):
        torus = self.generate("torus:6x5")
        conf = self.write("conf", "lmc 1\nmax_op_vls 2\nqos TRUE\ncn_guid_file absent\n"
                                  "event_plugin_options geolash.sls=16 geolash.typo=1\n")
        report = self.json("route", torus, "-F", conf, "-o", "a")
        self.geolash("route", torus, "--lmc=1", "--vls=2", "--qos", "--sls=16", "-o", "b")
        self.assertEqual(tables_in(self.directory / "a"), tables_in(self.directory / "b"))
        self.assert_has(report, lmc=1, vls_available=2, safe_on_any_sl=False)
        self.assertRegex(" ".join(report["warnings"]), "typo.*absent: No such file")
        self.assert_has(self.json("route", torus, "-F", conf, "--lmc=0", "--sls=1"), lmc=0,
                        safe_on_any_sl=True)

    def test_a_role_file_with_no_guid_of_the_fabric_draws_a_warning(self):
        fabric = self.generate("clos:4x2")
        for option, known in (("cn-guid-file", "0x100001"), ("io-guid-file", "0x100001"), ("order-file", "0x100001"),
                              ("root-guid-file", "0x200004")):
            for guids, n_warnings in (("0x100000\n0x77", 1), (f"0x77\n{known}", 0), ("", 0)):
                warnings = self.json("route", fabric, f"--{option}", self.write("role", guids))["warnings"]
                self.assertEqual(["no GUID of the" in warning for warning in warnings], [True] * n_warnings)

    def test_qos_folds_a_torus_onto_two_vls(self):
        torus = self.generate("torus:6x6x5,hosts=1")
        self.assert_has(self.json("route", torus, "--sls=16", "--vls=2", "--qos"), vls=2, stretch=1, fold="axis")
        self.assertNotEqual(self.json("route", torus, "--sls=16", "--vls=2")["fold"], "axis")

    def test_classes_get_vls_of_their_own(self):
        report = self.json("route", self.generate("torus:7"), "--classes=2", "--sls=16")
        self.assert_has(report, classes=2, vls=4)

    def test_detours_give_a_second_path(self):
        fabric = self.generate("hyperx:5,hosts=1")
        self.assertEqual(self.json("route", fabric, "--lmc=1")["disjoint"], 0)
        self.assertGreater(self.json("route", fabric, "--lmc=1", "--detours")["disjoint"], 0)

    def test_tables_depend_on_neither_threads_nor_the_order_of_the_file(self):
        records = self.text("generate", "random:30x4,slow=3").split("\n\n")
        self.geolash("route", "-", "--lmc=1", "--threads=1", "-o", "a", input="\n".join(records))
        self.geolash("route", "-", "--lmc=1", "--threads=3", "-o", "b",
                     input="\n".join(reversed(records)))
        self.assertEqual(len(tables_in(self.directory / "a")), 30 * (30 + 120))
        self.assertEqual(tables_in(self.directory / "a"), tables_in(self.directory / "b"))

    def test_islands_are_unroutable(self):
        self.assert_has(self.json("route", "-", input=ISLANDS, status=UNSAFE), islands=2, ok=False)
        self.assertIn("UNROUTABLE", self.text("shape", "-", input=ISLANDS, status=UNSAFE))
        self.assertIn("islands", self.geolash("faults", "-", input=ISLANDS, status=UNSAFE).stderr)
        self.assert_has(self.json("paths", "-", "HA", "HC", input=ISLANDS, status=UNSAFE), paths=[])

    def test_two_hosts_need_no_switch(self):
        fabric = self.write("pair", 'Hca 1 "a"\n[1] "b"[1]\nHca 1 "b"\n[1] "a"[1]\n')
        self.assert_has(self.json("route", fabric, "-o", "out"), switches=0, end_ports=2, links=0)
        self.assert_has(self.json("check", "out"), end_ports=2, deadlock_free=True)
        self.assert_has(self.json("faults", fabric), faults=[])
        self.assert_has(self.json("shape", fabric, "--svg", "x.svg"), kind="irregular")


class Paths(CliTest):
    def test_all_pairs_of_lids_follow_the_tables(self):
        fabric = self.generate("torus:5x5,hosts=1")
        self.geolash("route", fabric, "--lmc=2", "--sls=16", "-o", "out")
        tables = tables_in(self.directory / "out")
        report = self.json("paths", fabric, "H0_0", "H12_0", "--lmc=2", "--sls=16")
        paths, slid, dlid = report["paths"], report["source"]["lid"], report["destination"]["lid"]
        self.assertCountEqual([(path["slid"] - slid, path["dlid"] - dlid) for path in paths],
                              itertools.product(range(4), range(4)))
        links = {path["dlid"]: {frozenset(ends_of(hop)) for hop in path["hops"][1:-1]}
                 for path in paths}
        for path in paths:
            hops = path["hops"]
            names = [hop["from"]["name"] for hop in hops] + ["H12_0"]
            self.assertEqual(names, ["H0_0"] + [hop["to"]["name"] for hop in hops])
            self.assertEqual([(hop["vl"], hop["gbps"]) for hop in hops], [(path["sl"], 8)] * 6)
            for hop in hops[1:]:
                self.assertEqual(hop["from"]["port"],
                                 tables[int(hop["from"]["guid"], 16), path["dlid"]])
            self.assertEqual(path["link_disjoint_from"],
                             [lid for lid in links if not links[lid] & links[path["dlid"]]])
        self.assertTrue(any(path["link_disjoint_from"] for path in paths))
        self.assertIn(f"LID {slid}-{slid + 3} to LID {dlid + 3} on SL",
                      self.text("paths", fabric, "H0_0", "H12_0", "--lmc=2", "--sls=16"))

    def test_paths_through_one_switch_share_no_link_but_that_switch(self):
        fabric = net([("A", 2, "B", 2), ("A", 3, "B", 3), ("B", 4, "C", 4), ("B", 5, "C", 5)], "AC")
        path = self.json("paths", "-", "HA", "HC", "--lmc=1", input=fabric)["paths"][0]
        self.assert_has(path, link_disjoint_from=[path["dlid"] + 1], switch_disjoint_from=[])

    def test_vls_follow_the_sl2vl_tables(self):
        fabric = self.generate("torus:6x6x5,hosts=1")
        paths = [self.json("paths", fabric, "H0_0", f"H{far}_0", "--sls=16", "--vls=2",
                           "--qos")["paths"][0] for far in (4, 25, 29, 150, 179)]
        self.assertGreater(max(path["sl"] for path in paths), 1)
        self.assertEqual({hop["vl"] for path in paths for hop in path["hops"]}, {0, 1})

    def test_a_folder_gives_the_paths_in_its_tables(self):
        fabric, ends = self.generate("torus:7"), ("H0_0", "H4_0")
        self.geolash("route", fabric, "--lmc=1", "--sls=16", "-o", "out")
        self.assertEqual(self.json("paths", "out", *ends)["paths"],
                         self.json("paths", fabric, *ends, "--lmc=1", "--sls=16")["paths"])
        self.assertIn("no routing options", self.refusal("paths", "out", *ends, "--lmc=1"))
        tables = self.directory / "out" / "opensm-sl2vl.dump"
        tables.write_text(re.sub(r"(?m)^(\d+ +\d+ +:).*", r"\1" + " 15" * 16, tables.read_text()))
        self.assertIn('"S0" drops the packets', self.text("paths", "out", *ends, status=UNSAFE))

    def test_start_vl_keeps_traffic_off_lower_vls(self):
        path = self.json("paths", self.generate("torus:7"), "H0_0", "H3_0", "--start-vl=3")
        self.assertGreaterEqual(min(hop["vl"] for hop in path["paths"][0]["hops"]), 3)

    def test_every_way_to_name_a_port(self):
        for name in ("fe80::c1", "0xc1", "00000000000000c1", "0xc0", "4", "5", "0x4", "node1",
                     "node1 HCA-1", "H-00000000000000c0", "login"):
            with self.subTest(name):
                report = self.json("paths", SAMPLES / "ibnetdiscover.txt", name, "rack 1",
                                   "--lmc=1", "--node-name-map", SAMPLES / "name-map.txt")
                self.assert_has(report["source"], lid=4, name="login")
                self.assert_has(report["destination"], lid=1, port=0)

    def test_an_ambiguous_name_lists_the_candidates(self):
        fabric = SAMPLES / "ibsim.net"
        self.assertRegex(self.refusal("paths", fabric, "H0", "R"),
                         r"ambiguous.*\n.*0x0+100001.*H0, port 1\n.*0x0+100002.*H0, port 2\n")
        self.assertEqual(len(self.json("paths", fabric, "H0", "R", status=BAD_INPUT)["candidates"]), 2)
        self.assertIn('"H"', self.refusal("paths", fabric, "H", "R"))


class Faults(CliTest):
    # A ring of five, with a tail of two switches on A.
    RING = [(a, 2, b, 3) for a, b in zip("ABCDE", "BCDEA")]
    FABRIC = net([*RING, ("A", 4, "X", 2), ("X", 3, "Y", 2)], hosts="ABCDEXY")

    def test_each_part_is_failed_and_ranked(self):
        report = self.json("faults", "-", input=self.FABRIC)
        names = [fault.get("name") or fault["from"]["name"] + fault["to"]["name"]
                 for fault in report["faults"]]
        lost = [fault["hosts_cut_off"] for fault in report["faults"]]
        self.assertEqual(dict(zip(names, lost)), {
            "A": 3, "X": 2, "AX": 2, **dict.fromkeys([*"BCDEY", "XY"], 1),
            **dict.fromkeys(["AB", "BC", "CD", "DE", "AE"], 0)})
        self.assertEqual(lost, sorted(lost, reverse=True))
        for fault in report["faults"]:
            self.assert_has(fault, deadlock_free=True, sls_changed=0)
        self.assertEqual([fault["peak_load"] for fault in report["faults"][-5:]], [3 * 4] * 4 + [2 * 5])
        self.assertRegex(self.text("faults", "-", input=self.FABRIC), r'\n +3 .* "A"\n')

    def test_few_repairs_go_to_the_busiest(self):
        faults = self.json("faults", "-", "--repairs=2", input=self.FABRIC)["faults"]
        self.assertEqual(len(faults), 14)
        repaired = [fault for fault in faults if fault["repaired"]]
        self.assertEqual(repaired[0]["name"], "A")
        self.assertEqual([ends_of(fault) for fault in repaired[1:]], [{("A", 4), ("X", 2)}])
        self.assertAlmostEqual(repaired[1]["traffic"], 2 * 2 * 5 / (7 * 6), places=5)


if __name__ == "__main__":
    unittest.main(verbosity=2)
