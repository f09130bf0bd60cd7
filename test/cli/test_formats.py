#!/usr/bin/python3
"""The same fabrics, in the files of other tools."""

import random
import re
import unittest

from clitest import CliTest, ends_of

SPECS = [f"clos:4x2,hosts=2,trunk=2,cut=1,shuffle=1,seed={seed}" for seed in range(1, 5)]


class Formats(CliTest):
    def survey(self, spec):
        """Sets the nodes, as {name: (GUID, LID, {port: (name, port)})}."""
        report = self.json("shape", self.generate(spec))
        self.switches = [switch["name"] for switch in report["switch_list"]]
        self.nodes = {}
        for switch in report["switch_list"]:
            self.nodes[switch["name"]] = (int(switch["guid"], 16), len(self.nodes) + 1, {})
            for host in switch["hosts"]:
                self.nodes[host["name"]] = (int(host["guid"], 16), len(self.nodes) + 1, {})
                self.join((switch["name"], host["switch_port"]), (host["name"], 1))
        for cable in report["cables"]:
            self.join(*ends_of(cable))
        self.expected = self.cabling("fabric.net")

    def join(self, a, b):
        self.nodes[a[0]][2][a[1]], self.nodes[b[0]][2][b[1]] = b, a

    def cabling(self, path):
        report = self.json("shape", path)
        return ([ends_of(cable) for cable in report["cables"]],
                [(switch["guid"], [(host["name"], host["guid"], host["switch_port"]) for host in switch["hosts"]])
                 for switch in report["switch_list"]])

    def assert_reads(self, lines):
        self.assertEqual(self.cabling(self.write("other", "\n".join(lines) + "\n")), self.expected)

    def labellings(self):
        """Plain, by cage, and with the first cage split, so that numbers are off by one."""
        for of_switch in (str, lambda port: f"1/{(port + 1) // 2}/{2 - port % 2}",
                          lambda port: f"1/{port}" if port < 3 else str(port - 1)):
            yield lambda name, port, of=of_switch: of(port) if name in self.switches else "B3D0F0/1/1"

    def net_dump(self, label):
        for name in self.switches:
            guid, lid, ports = self.nodes[name]
            yield f'"{name}", Mellanox, {guid:#x}, LID {lid}'
            yield "  #  : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid : N# : NLID"
            for port, (peer, far) in sorted(ports.items()):
                yield (f"  {label(name, port)} : {port} : ACT : LINK UP : 5 : 4x : 100 : RS : NO-RTR : "
                       f'{self.nodes[peer][0]:#x} : {label(peer, far)} : {self.nodes[peer][1]} : "{peer}"')
            yield "  1/40/1 : 79 : DOWN : POLL : N/A : N/A : N/A : N/A : N/A : : : :"

    def test_a_net_dump_with_any_labels(self):
        for spec in SPECS:
            self.survey(spec)
            for label in self.labellings():
                self.assert_reads(self.net_dump(label))
        self.assertEqual(self.json("shape", "other")["cables"][0]["link"], "4xNDR")

    def test_a_net_dump_without_its_last_switch_is_refused(self):
        for spec in SPECS:
            self.survey(spec)
            text = "\n".join(self.net_dump(next(self.labellings())))
            self.assertIn("truncated", self.refusal("shape", self.write("cut", text[:text.rindex('\n"')])))

    def link_info(self, label):
        for name, (guid, lid, ports) in self.nodes.items():
            is_switch = name in self.switches
            yield f"Switch: {guid:#018x} {name}:" if is_switch else f"CA: {name}:"
            for port, (peer, far) in sorted(ports.items()):
                yield (f"{'' if is_switch else f'{guid:#018x}'} {lid} {label(name, port)}[  ] ==( 4X 53.125 Gbps "
                       f'Active/  LinkUp)==> {self.nodes[peer][1]} {label(peer, far)}[  ] "{peer}" ( )')

    def test_iblinkinfo_with_any_labels(self):
        for spec in SPECS:
            self.survey(spec)
            for label in self.labellings():
                self.assert_reads(self.link_info(label))
        self.assertIn("numbered by their order", self.text("shape", "other"))

    def test_nodes_that_share_the_guid_of_their_chassis(self):
        self.survey(SPECS[0])
        lines = []
        for name, (guid, _, ports) in self.nodes.items():
            word, kind, chassis = ("switch", "Switch", 0xa00) if name in self.switches else ("ca", "Ca", 0xb00)
            lines += [f"sysimgguid={chassis:#x}", f"{word}guid={chassis:#x}", f'{kind} 20 "N-{guid:016x}" # "{name}"']
            lines += [f'[{port}]({guid:x}) "N-{self.nodes[peer][0]:016x}"[{far}]' for port, (peer, far) in ports.items()]
        self.assert_reads(lines)

    def test_words_that_ibsim_ignores_draw_a_warning(self):
        self.survey(SPECS[0])
        text = (self.directory / "fabric.net").read_text()
        for words in ("4xQDR", "spare cable", "1x"):
            self.assert_reads([re.sub(r"\t#", f" {words} #", text)])
            self.assertIn("as ibsim does", self.text("shape", "other"))

    def test_a_list_with_each_cable_once_in_any_order(self):
        for seed, spec in enumerate(SPECS):
            self.survey(spec)
            self.geolash("route", "fabric.net", "-o", "tables")
            lines = (self.directory / "tables/opensm-subnet.lst").read_text().splitlines()
            random.Random(seed).shuffle(lines)
            once = list({frozenset(re.findall(r"LID:\w+ PN:\w+", line)): line for line in lines}.values())
            self.assertEqual(2 * len(once), len(lines))
            self.assert_reads(once)
            self.assert_reads(sorted(once))

    def test_a_name_needs_no_closing_quote(self):
        self.generate("clos:2x1")
        names = self.write("names", '0x200000 "rack #1\r\n0x200001 "b" # fine\n')
        report = self.json("shape", "fabric.net", "--node-name-map", names)
        self.assertEqual([switch["name"] for switch in report["switch_list"]], ["rack #1", "b", "S2"])

    def test_the_folder_of_ibdiagnet(self):
        self.geolash("route", self.generate("torus:5x5"), "--sls=16", "-o", "tables")
        expected, tables = self.json("check", "tables", "--clients-ask-sa", ), self.directory / "tables"
        for stem in ("ibdiagnet2", "ibdiagnet"):
            (self.directory / stem).mkdir()
            for own, ending in (("-subnet.lst", "lst"), (".fdbs", "fdbs"), (".mcfdbs", "mcfdbs"),
                                ("-slvl.dump", "slvl"), ("-path-sl.dump", "psl")):
                (self.directory / stem / f"{stem}.{ending}").symlink_to(tables / f"opensm{own}")
            self.assertEqual(self.json("check", stem, "--clients-ask-sa"), expected)

    def test_tables_without_their_last_line_are_whole_if_they_reach_the_top_lid(self):
        self.geolash("route", self.generate("clos:3x2"), "--lmc=1", "-o", "tables")
        expected, path = self.json("check", "tables")["verdict"], self.directory / "tables/opensm-lfts.dump"
        lines = [line for line in path.read_text().splitlines() if "lids dumped" not in line]
        path.write_text("\n".join(lines))
        self.assertEqual(self.json("check", "tables")["verdict"], expected)
        path.write_text("\n".join(lines[:-1]))
        self.assertIn("stops early", self.refusal("check", "tables"))


class NamedSls(CliTest):
    def conf(self, *lines):
        return self.write("conf", "\n".join(["qos TRUE", "qos_policy_file policy", "partition_config_file parts", *lines]))

    def test_each_sl_that_is_handed_out_gets_a_class(self):
        even = "qos_vlarb_low " + ",".join(f"{vl}:32" for vl in range(8))
        self.generate("torus:5x5")
        for policy, partitions, classes in (
            ("qos-level\n name: bulk\n sl: 8 # sl: 3\nend-qos-level\n", "", 2),
            ("qos-ulps\n default : 0\n ipoib, pkey 0x12 : 9\nend-qos-ulps\n", "disks=0x2, sl=1 : ALL;", 3),
            ("", "Default=0x7fff, ipoib :\n mgid=ff12::1,sl=4\n ALL;\nb=0x2,sl = 15:ALL;", 2),
        ):
            self.write("policy", policy)
            self.write("parts", partitions)
            for weights in ("", even):
                self.assert_has(self.json("route", "fabric.net", "-F", self.conf(weights)), classes=classes)

    def test_doctor_warns_of_two_that_the_site_maps_to_one_vl(self):
        self.write("policy", "sl: 8\n")
        for lines, warns in (([], False), (["qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7"], True)):
            self.assertEqual("SL 0 and SL 8" in self.launch(["doctor", "-F", self.conf(*lines)]).stdout, warns)


if __name__ == "__main__":
    unittest.main(verbosity=2)
