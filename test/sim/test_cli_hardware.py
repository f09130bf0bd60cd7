#!/usr/bin/python3
"""The command on ports that answer as real ones do, and ibsim's do not."""

import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

from clitest import GEOLASH, UNSAFE, CliTest, net
from readback import Readback
from simtest import SimTest, main, simulator, stock
from wire import ANY, LFT, PORT_INFO, SL2VL, Wire

# Places in PortInfo, as a byte and its bits.
STATE, VL_CAP, OPERATIONAL_VLS = (32, 0x0F), (37, 0xF0), (43, 0xF0)
# ibsim wants a blank line before each node.
LINE = re.sub("(?=Switch|Hca)", "\n", net([("A", 2, "B", 3), ("B", 2, "C", 3)], hosts="ABC"))


class Tapped(SimTest, CliTest):
    def launch(self, arguments, **how):
        return self.sim.run(GEOLASH, *arguments, check=False, variables=self.wire.variables, **how)

    def start(self, topology, settings=None, files=None):
        super().start(topology, settings, files)
        self.directory = self.sim.directory
        self.wire = Wire(self.directory, Path())
        self.fabric = Readback(self.sim)

    def guid(self, name):
        """Of the node.  ibsim gives an adapter's port the next one."""
        end = self.fabric.end(name)
        return end["guid"] - bool(end["port"])


class BasePort0(Tapped):
    def test_without_a_state_or_vls_it_is_healthy(self):
        self.start("ring-7")
        for field in (STATE, VL_CAP, OPERATIONAL_VLS):
            for switch in self.fabric.switches:
                self.wire.patch(PORT_INFO, *field, 0, modifier=0, node=self.guid(switch))
        for command, *more in (["check"], ["route"], ["shape"], ["faults"], ["simulate", "--slots=100"],
                               ["paths", "H1", "S4"]):
            self.assert_has(self.json(command, "--live", *more), complete=True, unseen=[])

    def test_one_that_does_not_answer_is_still_named(self):
        self.start("ring-7")
        self.wire.refuse("get", PORT_INFO, modifier=0, node=self.guid("S3"))
        self.assertIn('"S3" did not answer', self.json("shape", "--live", status=UNSAFE)["unseen"][0])


class Queries(Tapped):
    def test_a_vendors_attribute_goes_only_to_what_may_be_fdr10(self):
        for cabled, setting, speed in (("HDR", "", "HDR"), ("FDR10", "", "FDR10"), ("FDR10", "MLX_EPI=false", "QDR")):
            self.start("devid=0xc738\n" + re.sub(r'(\[\d+\]\s*"(\w+)"\[\d+\]).*', rf'\1\t# "\2" lid 0 4x{cabled}', LINE))
            self.wire.take()
            self.text("shape", "--live", "--html", "page.html", "-z", self.write("ibdiag.conf", setting + "\n"))
            self.assertIn(speed, (self.directory / "page.html").read_text())
            self.assertEqual(any(packet.attribute >= 0xFF00 for packet in self.wire.take()), speed == "FDR10")

    def test_several_are_in_flight_but_one_for_each_node(self):
        self.start("torus-5x5")
        self.json("check", "--live")
        in_flight, most = {}, 0
        for packet in self.wire.take():
            if packet.attribute in (LFT, SL2VL) and packet.kind == "get":
                self.assertNotIn(packet.node, in_flight.values())
                in_flight[packet.transaction] = packet.node
                most = max(most, len(in_flight))
            else:
                in_flight.pop(packet.transaction, None)
        self.assertEqual((most, in_flight), (8, {}))

    def test_a_refusal_names_its_own_switch(self):
        self.start("torus-5x5")
        self.wire.refuse("get", LFT, node=self.guid("S13"))
        self.assertIn('"S13" does not answer for attribute 0x19', self.launch(["check", "--live"]).stderr)


class OwnVls(Tapped):
    """Under minhop with qos, each table puts SL n on VL n % 8, and all paths have SL 0."""

    def start(self, topology):
        super().start(topology, {**stock("minhop"), "qos": True})

    def give_two_vls(self, name, port=ANY):
        self.wire.patch(PORT_INFO, *OPERATIONAL_VLS, 0x20, node=self.guid(name), modifier=port)

    def map_sl0(self, name, came_in, out, vl):
        self.wire.patch(SL2VL, 0, 0xF0, vl << 4, node=self.guid(name), modifier=came_in << 8 | out)

    def assert_dropped(self, example, *pair):
        report = self.json("check", "--live", status=UNSAFE)
        self.assert_has(report, drops=1, drop_examples=[example])
        self.assertIn("lacks VL 2", self.json("paths", "--live", *pair, status=UNSAFE)["paths"][0]["problem"])
        return report

    def test_a_switchs_table_towards_a_host(self):
        self.start(LINE)
        self.give_two_vls("HC")
        self.assert_has(self.json("check", "--live"), safe_fixed_sls=[0, 1, 8, 9], vls_available=8)
        self.map_sl0("C", 3, 1, 2)
        self.assert_dropped('"C" maps SL 0 to VL 2 from port 3 to port 1, which has 2 VLs', "HA", "HC")
        self.assertTrue(self.json("simulate", "--live", "--slots=100", status=UNSAFE)["dropped"])

    def test_an_adapters_own_table(self):
        self.start(LINE)
        self.map_sl0("HC", 0, 0, 2)
        self.assert_has(self.json("check", "--live"), drops=0)
        self.give_two_vls("C", 1)
        report = self.assert_dropped('"HC" maps SL 0 to VL 2 on port 1, which has 2 VLs', "HC", "HA")
        self.assertEqual(report["safe_fixed_sls"], [1, 8, 9])
        self.assertTrue(self.json("simulate", "--live", "--slots=100", status=UNSAFE)["dropped"])

    def test_a_table_towards_port_0_counts_only_if_that_is_enhanced(self):
        for fabric in (LINE, LINE.replace('9 "C"', '9 "C" # "C" enhanced port 0 lid 0 lmc 0')):
            self.start(fabric)
            self.wire.patch(PORT_INFO, *VL_CAP, 0x40, node=self.guid("C"), modifier=0)
            self.give_two_vls("C", 0)
            self.map_sl0("C", 3, 0, 2)
            if fabric == LINE:
                self.assert_has(self.json("check", "--live"), drops=0)
            else:
                self.assert_dropped('"C" maps SL 0 to VL 2 from port 3 to port 0, which has 2 VLs', "HA", "C")

    def test_a_narrow_link_limits_no_other_and_no_turn_that_is_not_taken(self):
        self.start(LINE)
        self.give_two_vls("A", 2)
        self.map_sl0("B", 3, 2, 2)  # Onto the wide link.
        self.map_sl0("B", 3, 3, 2)  # Back the way it came.
        self.assert_has(self.json("check", "--live"), drops=0)
        self.geolash("paths", "--live", "HA", "HC")
        self.assert_has(self.json("check", "--live", "--vls=2", status=UNSAFE), drops=1)
        self.map_sl0("B", 2, 3, 2)
        self.assert_dropped('"B" maps SL 0 to VL 2 from port 2 to port 3, which has 2 VLs', "HC", "HA")

    def test_an_adapter_that_keeps_its_table_to_itself_is_named(self):
        self.start(LINE)
        self.wire.refuse("get", SL2VL, node=self.guid("HC"))
        report = self.json("check", "--live", status=UNSAFE)
        self.assertRegex(report["verdict"] + report["unseen"][0], '^INCOMPLETE.*no SL2VL table.*"HC"')


class MaxOpVls(Tapped):
    GOOD = "event_plugin_name geolash\nrouting_engine geolash,no_fallback\n"

    def doctors_note(self, line=""):
        report = self.json("doctor", "--opensm", shutil.which(simulator.OPENSM, path=simulator.SEARCH_PATH),
                           "-F", self.write("conf", self.GOOD + line))
        [note] = [check for check in report["checks"] if check["check"] == "max_op_vls"]
        return note

    def warnings(self, line):
        """Those of route, which doctor must give too."""
        note = self.doctors_note(line)
        warnings = self.json("route", "--live", "-F", "conf")["warnings"]
        self.assertEqual([note["message"]] if note["level"] == "warning" else [], warnings)
        return "\n".join(warnings)

    def test_a_takeover_that_changes_the_vls_is_foretold(self):
        self.start("ring-7", {**stock("minhop"), "max_op_vls": 2})
        self.assertEqual(self.warnings("max_op_vls 2"), "")
        self.assertRegex(self.warnings(""), "run 2 VLs will get 8 under the default max_op_vls.*"
                                            "every host link down.*smaller share.*max_op_vls 2 keeps")
        self.assertRegex(self.warnings("max_op_vls 1"), "will get 1 under max_op_vls 1.*larger share")
        self.assertIn("will get 8", self.text("route", "--live"))
        self.assertIn("will get 4", self.text("route", "--live", "--vls=4"))
        self.assert_has(self.json("route", "--live", "--vls=2"), warnings=[])
        self.restart()
        self.assert_has(self.json("route", "--live"), vls_available=8, warnings=[])

    def test_links_change_only_as_far_as_both_ends_can(self):
        self.start(LINE, {**stock("minhop"), "max_op_vls": 3})
        for host, outage in (("HA", "some host links"), ("HB", None), ("HC", "no host link")):
            self.wire.patch(PORT_INFO, *VL_CAP, 0x30, node=self.guid(host))
            if outage:
                self.assertIn(f"takes {outage} down", self.text("route", "--live"))
        self.wire.patch(PORT_INFO, *VL_CAP, 0x30)
        self.assertEqual(self.warnings("max_op_vls 5"), "")

    def test_doctor_asks_only_the_nearest_switches_and_needs_no_fabric(self):
        self.start("torus-6x6")
        self.assert_has(self.doctors_note(), level="ok", message="the nearest links keep their VLs")
        self.assertIn(len({packet.node for packet in self.wire.take()}), range(2, 13))
        self.simulate("ring-7")
        self.directory = self.sim.directory
        self.assertRegex("{level} {message}".format(**self.doctors_note("max_op_vls 2")), "^ok not compared")


if __name__ == "__main__":
    main()
