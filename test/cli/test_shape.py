#!/usr/bin/python3
"""shape, its local geometry and its picture."""

import collections
import re
import unittest
from xml.etree import ElementTree

from clitest import CliTest, ends_of, net

SVG = "{http://www.w3.org/2000/svg}"


def faulty_torus():
    """7x6, without switch 4.4 and one cable, with a slow cable and a stray one."""
    cables = [(f"{x}.{y}", port, f"{(x + dx) % 7}.{(y + dy) % 6}", port + 1)
              for x in range(7) for y in range(6) for port, dx, dy in ((2, 1, 0), (4, 0, 1))]
    cables = [cable for cable in cables if "4.4" not in cable and cable[:2] != ("1.1", 2)]
    cables[0] += ("w=1",)
    return net([*cables, ("0.2", 8, "3.0", 9)], hosts=sorted({cable[0] for cable in cables}))


class Shape(CliTest):
    def picture(self, fabric):
        """The boxes' centres by label, and how many lines and boxes each class has."""
        self.geolash("shape", fabric, "--svg", "picture.svg")
        self.svg = ElementTree.parse(self.directory / "picture.svg").getroot()
        drawing = self.svg.find(f"{SVG}g")
        boxes = drawing.findall(f"{SVG}g")
        centres = {box[-1].text: tuple(map(int, re.findall(r"\d+", box.get("transform"))[:2]))
                   for box in boxes}
        self.assertEqual(len(centres), len(boxes), "two labels are alike")
        return centres, collections.Counter(part.get("class") for part in drawing), drawing

    def test_kinds_and_dimensions(self):
        for spec, kind, dimensions in (
            ("torus:7x6mx5,shuffle=1", "grid", [(7, True), (6, False), (5, True)]),
            ("torus:8x4", "grid", [(8, True), (4, True)]),
            ("fattree:4x3", "tree", []), ("hyperx:5x4", "irregular", []),
            ("slimfly:5", "irregular", []),
        ):
            with self.subTest(spec):
                self.assert_has(
                    self.json("shape", self.generate(spec)), kind=kind, missing_links=[],
                    missing_switches=[], odd_links=[], slow_links=[],
                    dimensions=[{"size": size, "wraps": wraps} for size, wraps in dimensions])

    def test_a_large_grid_lists_coordinates_on_request(self):
        self.assertIn("(4,4) S", self.text("shape", self.generate("torus:5x5")))
        large = self.generate("torus:5x5x5")
        self.assertLess(len(self.text("shape", large).splitlines()), 10)
        self.assertEqual(self.text("shape", large, "--coordinates").count(") S"), 125)
        self.assertEqual(len(self.json("shape", large)["positions"]), 125)

    def test_flaws_by_switch_and_port(self):
        fabric = self.write("torus", faulty_torus())
        report = self.json("shape", fabric)
        for key, ends in (("missing_links", {("1.1", 2), ("2.1", 3)}),
                          ("slow_links", {("0.0", 2), ("1.0", 3)}),
                          ("odd_links", {("0.2", 8), ("3.0", 9)})):
            self.assertEqual([ends_of(cable) for cable in report[key]], [ends])
        at = {switch["name"]: switch["coordinates"] for switch in report["positions"]}
        self.assertEqual(report["missing_switches"], [{"coordinates": [at["4.0"][0], at["0.4"][1]]}])
        self.assertRegex(self.text("shape", fabric), r'Slow +"0.0"\[2\] - "1.0"\[3\]: 1xSDR, 2 of 8')

    def test_a_trees_missing_cable_and_thin_trunk(self):
        cables = [(f"L{leaf}", 2 + 2 * spine + twin, f"S{spine}", 2 + 2 * leaf + twin)
                  for leaf in range(4) for spine in range(4) for twin in range(2)
                  if (leaf, spine) != (1, 2) and (leaf, spine, twin) != (3, 0, 1)]
        report = self.json("shape", "-", input=net(cables, hosts=[f"L{i}" for i in range(4)]))
        self.assert_has(report, kind="tree", levels=[4, 4])
        [missing], [thin] = report["missing_links"], report["thin_trunks"]
        self.assertEqual({missing[side]["name"]: missing[side]["free_ports"]
                          for side in ("from", "to")}, {"L1": [6, 7], "S2": [1, 4, 5]})
        self.assert_has(thin, cables=1, usual_cables=2)
        self.assertIn(("L3", 3), ends_of(thin))

    def test_local_geometry_is_exact(self):
        self.assert_has(self.json("shape", self.generate("torus:8"), "--at", "S0"),
                        neighbours=["S1", "S7"], matrix=[[0, 6], [6, 0]])
        line = self.generate("mesh:5")
        self.assert_has(self.json("shape", line, "--at", "S2"), matrix=[[0, None], [None, 0]])
        self.assertRegex(self.text("shape", line, "--at", "S2"), r"1: +0 +- +S1\n +2: +- +0 +S3")

    def test_a_grid_is_drawn_as_a_grid_with_its_flaws(self):
        centres, classes, drawing = self.picture(self.write("torus", faulty_torus()))
        self.assertEqual(centres.pop("missing switch"), (centres["4.0"][0], centres["0.4"][1]))
        for name, centre in centres.items():
            self.assertEqual(centre, (centres[f"{name[0]}.0"][0], centres[f"0.{name[2]}"][1]))
        self.assertEqual(len(set(centres.values())), 41)
        self.assertEqual([classes[flaw] for flaw in ("missing", "slow", "odd")], [2, 1, 1])
        self.assertGreater(len({path.get("stroke") for path in drawing.iter(f"{SVG}path")}), 3)

    def test_a_tree_is_drawn_in_levels_with_hosts_at_the_bottom(self):
        centres, _, drawing = self.picture(self.generate("fattree:3x3,shuffle=1"))
        rows = collections.Counter(y for _, y in centres.values())
        self.assertEqual(list(rows.values()), [9, 9, 9])
        self.assertEqual({centres[leaf[-1].text][1] for leaf in drawing.findall("*[@class='hosts']")},
                         {max(rows)})

    def test_no_cable_near_the_bound_is_painted_hot(self):
        for seed in range(1, 6):
            fabric = self.generate(f"clos:16x8,hosts=8,cut=2,seed={seed}")
            self.assertLess(self.json("route", fabric)["load_over_bound"], 1.1)
            self.assertEqual(self.picture(fabric)[1]["hottest"], 0)

    def test_the_hottest_cable_a_trunks_width_and_the_numbers_show(self):
        cables = [("A", 2, "B", 2), ("A", 3, "B", 3), ("A", 4, "B", 4), ("B", 5, "C", 5), ("C", 2, "D", 2)]
        fabric = self.write("line", net(cables, hosts="ABCD"))
        _, classes, drawing = self.picture(fabric)
        widths = [float(line.get("stroke-width")) for line in drawing.findall("*[@stroke-width]")]
        self.assertEqual((classes["hottest"], max(widths) / min(widths)), (1, 3))
        self.assertLessEqual({"load 1", "load 4", "3 cables", "load 4: B[5] \u2192 C[5]"},
                             {text.text for text in self.svg.findall(f"{SVG}text")})
        self.geolash("route", fabric, "-o", "out")
        planned = (self.directory / "picture.svg").read_text()
        self.picture("out")
        self.assertEqual((self.directory / "picture.svg").read_text(), planned)

    def test_labels_are_short_and_distinct(self):
        names = ["MF0;rack 1 leaf:MQM8700/U1", "rack 1 twin", "rack 1 twin", "rack 1 " + "\u00e9" * 60]
        text = net([(a, 2, b, 3) for a, b in zip("ABC", "BCD")])
        for switch, name in zip("ABCD", names):
            text = text.replace(f'Switch 9 "{switch}"', f'Switch 9 "{switch}" # "{name}"')
        self.assertEqual(set(self.picture(self.write("line", text))[0]),
                         {"leaf", "twin #0001", "twin #0002", "\u00e9" * 5 + "\u2026" + "\u00e9" * 6})

    def test_a_large_tree_is_drawn_as_its_pods_in_spite_of_lost_cables(self):
        centres, classes, _ = self.picture(self.generate("fattree:6x3,cut=2,shuffle=1"))
        self.assertEqual([label.split()[1] for label in centres], ["+5"] * 18)
        self.assertEqual(classes["missing"], 2)

    def test_json_has_each_cable_with_its_load_and_each_switch_with_its_hosts(self):
        fabric = self.write("line", net([("A", 2, "B", 2), ("B", 3, "C", 3, "w=1")], hosts="AC"))
        report = self.json("route", fabric)
        self.assertEqual([(cable["flows"], cable["flows_back"], cable["load"]) for cable in report["cables"]],
                         [(1, 1, 1), (1, 1, 4)])
        self.assertEqual(ends_of(report["hottest"]), {("B", 3), ("C", 3)})
        self.assertEqual({switch["name"]: [host["name"] for host in switch["hosts"]]
                          for switch in self.json("shape", fabric)["switch_list"]},
                         {"A": ["HA"], "B": [], "C": ["HC"]})

    def test_no_two_switches_share_a_place(self):
        for spec, switches in (("dragonfly:4x1", 20), ("torus:5x5x5", 125), ("hypercube:6", 64),
                               ("torus:9", 9), ("random:310x3,hosts=0", 310)):
            with self.subTest(spec):
                self.assertEqual(len(set(self.picture(self.generate(spec))[0].values())), switches)


if __name__ == "__main__":
    unittest.main(verbosity=2)
