#!/usr/bin/python3
"""Drained parts, flapping cables, roles and jobs, under a running OpenSM."""

import collections
import random

from simtest import GEOLASH, TapTest, main, options, status_of
from readback import Readback
from wire import NODE_INFO

FILES = options("drain=drain", "traffic=traffic")
EMPTY = {"drain": "", "traffic": ""}


def host_paths(fabric, hosts=None):
    hosts = hosts or fabric.hosts
    return [fabric.path(a["lids"][0], b["lids"][0]) for a in hosts for b in hosts]


def crossings(fabric, switch, port):
    ends = {(switch, port), tuple(fabric.link(switch, port)["peer"])}
    return sum((at, out) in ends for path in host_paths(fabric) for at, _, out in path)


class FileTest(TapTest):
    def write(self, name, text):
        draft = self.opensm.directory / "draft"
        draft.write_text(text)
        draft.replace(self.opensm.directory / name)

    def drained(self):
        return [(part["description"], part["port"], part["reason"], part["safe_to_unplug"])
                for part in status_of(self.opensm)["drained"]]

    def guid(self, name):
        return f"{Readback(self.sim).end(name)['node_guid']:#x}"


class Drains(FileTest):
    def test_traffic_leaves_a_cable_and_comes_back_without_a_hit(self):
        for settings in (FILES, options("drain=drain", "sls=16")):
            with self.subTest(**settings):
                self.start("torus-5x5", settings, EMPTY)
                first = Readback(self.sim)
                self.sls = first.sls
                mlid = self.join(1, first.hosts)
                self.write("drain", f"# For the technician.\n{self.guid('S6')} 2\n")
                self.assert_hitless(self.opensm.sweep())
                self.assertEqual(self.drained(), [("S6", 2, "listed", True)])
                drained = self.assert_safe(first.sls, {mlid: 0})
                self.assertEqual(crossings(drained, "S6", 2), 0)
                self.assertNotIn(2, drained.switches["S6"]["mft"][mlid])
                self.assert_hitless(self.change('Unlink "S6"[2]'))
                self.assertEqual(status_of(self.opensm)["update"]["mended_after"], 0)
                self.assert_hitless(self.change('ReLink "S6"[2]'))
                self.write("drain", "")
                self.assert_hitless(self.opensm.sweep())
                self.assertGreater(crossings(self.assert_safe(first.sls), "S6", 2), 0)

    def test_drained_switch_stays_manageable_and_names_its_hosts(self):
        self.start("torus-5x5", FILES, EMPTY)
        self.write("drain", self.guid("S12"))
        log = self.opensm.sweep()
        self.assert_hitless(log)
        self.assert_warns(log, "switch 'S12' .* is drained, but 1 port depends on it: 'H12'")
        fabric = self.assert_safe()
        others = [host for host in fabric.hosts if host["switch"] != "S12"]
        self.assertNotIn("S12", {hop[0] for path in host_paths(fabric, others) for hop in path})
        self.assertEqual(self.drained(), [("S12", None, "listed", False)])
        self.change('Unlink "H12"')
        self.assertIn('"S12": safe to unplug', self.sim.run(GEOLASH, "status", self.opensm.directory).stdout)

    def test_aggregation_node_is_known_by_its_device_and_holds_no_switch_back(self):
        net = self.text_of("ring-7").replace('Hca 1 "H3"', 'devid=0xcf09\nHca 1 "H3"')
        self.start(net.replace('Hca 1 "H4"', 'devid=0x1003\nHca 1 "H4"'), FILES,
                   EMPTY | {"drain": "0x200003\n0x200004\n"})
        self.assertEqual(self.drained(), [("S3", None, "listed", True), ("S4", None, "listed", False)])
        self.assert_safe()

    def test_the_only_way_is_still_used(self):
        self.start("ring-7", FILES, EMPTY)
        self.write("drain", f"{self.guid('S3')} 2")
        log = self.change('Unlink "S3"[3]')
        self.assertRegex(log, r"port 2 of switch 'S3' .* is drained, but \d ports? depends? on it: .*'H3'")
        self.assertEqual(self.drained(), [("S3", 2, "listed", False)])
        self.assert_safe_on_any_sl()

    def test_bad_line_is_named_and_an_unreadable_file_changes_nothing(self):
        self.start("torus-5x5", FILES, EMPTY)
        self.write("drain", f"spine\n{self.guid('S6')} 2\n")
        self.assert_warns(self.opensm.sweep(), "drain: line 1")
        (self.opensm.directory / "drain").unlink()
        log = self.opensm.sweep()
        self.assert_warns(log, "drain: No such file.*what it last said holds")
        self.assertIn("(unchanged)", log)
        self.assertEqual(self.drained(), [("S6", 2, "listed", True)])

    def test_change_is_noticed_without_a_signal_or_discovery(self):
        self.start("torus-5x5", FILES | {"sweep_interval": 1000}, EMPTY)
        mlid = self.join(1, Readback(self.sim).hosts)
        self.opensm.sweep()
        port = max(Readback(self.sim).switches["S6"]["mft"][mlid])
        self.assert_hitless("")
        self.write("drain", f"{self.guid('S6')} {port}")
        self.opensm.wait_until(lambda: self.drained() == [("S6", port, "listed", True)], "the drain")
        self.opensm.wait_until(lambda: port not in Readback(self.sim).switches["S6"]["mft"][mlid]
                               and len((now := Readback(self.sim)).receivers(mlid, now.hosts[0])) == 24,
                               "the new tree")
        self.assertNotIn(NODE_INFO, {packet.attribute for packet in self.assert_hitless("")})

    def test_hop_weights_drain_a_cable(self):
        self.start("torus-5x5", {"hop_weights_file": "weights"}, {"weights": "0x200006 2 100\n"})
        self.assertEqual(crossings(self.assert_safe(), "S6", 2), 0)


class Flapping(FileTest):
    def flap(self, cable, times):
        for _ in range(times):
            log = self.change(f"Unlink {cable}") + self.change(f"ReLink {cable}")
        return log

    def test_third_failure_drains_a_cable_but_cuts_nobody_off(self):
        self.start("ring-7")
        self.flap('"S3"[3]', 2)
        self.assertGreater(crossings(Readback(self.sim), "S3", 3), 0)
        self.assert_warns(self.flap('"S3"[3]', 1), "keeps failing")
        self.assertEqual([part[2:] for part in self.drained()], [("flapping", True)])
        self.assertEqual(crossings(self.assert_safe(), "S3", 3), 0)
        self.change('Unlink "S3"[2]')
        self.assertEqual(len(self.assert_safe().switches), 7)

    def test_quiet_cable_gets_its_routes_back_unasked(self):
        self.start("ring-7", options("flap_quiet=1") | {"sweep_interval": 1000})
        self.assertIn("keeps failing", self.flap('"S3"[3]', 3))
        self.opensm.wait_until(lambda: not self.drained(), "the end of the drain")
        self.assertGreater(crossings(self.assert_safe(), "S3", 3), 0)

    def test_switch_that_reboots_or_an_option_leaves_cables_alone(self):
        for part, settings in (('"S3"', {}), ('"S3"[3]', options("keep_flapping=1"))):
            self.start("ring-7", settings)
            self.flap(part, 3)
            self.assertEqual(self.drained(), [])


class Demand(FileTest):
    def most_flows_on_a_link(self, flows):
        fabric = Readback(self.sim)
        return max(collections.Counter((at, out) for a, b in flows
                                       for at, _, out in fabric.path(a["lids"][0], b["lids"][0])).values())

    def test_jobs_start_and_end_without_a_hit(self):
        self.start(self.generate("fattree:4x2,hosts=4"), FILES | {"sweep_interval": 1000}, EMPTY)
        first = Readback(self.sim)
        hosts = random.Random(1).sample(first.hosts, 16)
        rings = [hosts[:8], hosts[8:]]
        flows = [flow for ring in rings for flow in zip(ring, ring[1:] + ring[:1])]
        lines = [f"ring {' '.join(hex(host['guid']) for host in ring)}\n" for ring in rings]
        shared = self.most_flows_on_a_link(flows)
        for count in (1, 2, 1, 0):
            self.write("traffic", "".join(lines[:count]))
            self.opensm.wait_until(lambda count=count: status_of(self.opensm)["jobs"] == count, "the jobs")
            self.assertEqual(self.replay.play(self.wire.take()), set())
            if count == 2:
                self.assertEqual((shared > 1, self.most_flows_on_a_link(flows)), (True, 1))
        self.assertEqual(self.assert_safe().sls, first.sls)

    def test_burst_of_changes_is_routed_for_less_often_than_it_changes(self):
        self.start("torus-5x5", FILES | {"sweep_interval": 1000}, EMPTY)
        line = f"ring {' '.join(hex(host['guid']) for host in Readback(self.sim).hosts[::5])}\n"
        for count in range(1, 201):
            self.write("traffic", line * count)
        self.opensm.wait_until(lambda: status_of(self.opensm)["jobs"] == 200, "the last job")
        self.assertLess(self.opensm.log().count("geolash: verified"), 100)

    def test_role_files_reach_the_router(self):
        self.start("fat-tree")
        plain = Readback(self.sim)
        order = "".join(f"{host['guid']:#x}\n" for host in random.Random(1).sample(plain.hosts, len(plain.hosts)))
        log = self.start("fat-tree", {"guid_routing_order_file": "order"}, {"order": f"{order}oops\n"})
        self.assert_warns(log, f"order: line {len(plain.hosts) + 1}")
        self.assertNotEqual(self.assert_safe().tables(), plain.tables())


if __name__ == "__main__":
    main()
