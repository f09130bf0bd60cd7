#!/usr/bin/python3
"""What the log, the status and the metrics say of parts and jobs."""

import json
import re

from simtest import GEOLASH, SimTest, main, status_of

TREE = "clos:4x4,rails=2,hosts=3"


def slowed(text, *ends):
    """The net file with the ports that lead to those ends at 1x."""
    for end in ends:
        text = re.sub(rf"({re.escape(end)}.*)4x", r"\g<1>1x", text)
    return text


class Alarms(SimTest):
    def status(self, *options):
        return self.sim.run(GEOLASH, "status", self.opensm.directory, *options).stdout

    def metrics(self):
        return set(re.sub(r'sm_port="\w+",?|guid="\w+",|\{sm_port="\w+"\}', "", self.status("--prometheus"))
                   .replace("{}", "").splitlines())

    def test_each_loss_is_named_once_and_can_be_accepted(self):
        self.start(self.generate(f"{TREE},cut=1,seed=2"), {"sweep_interval": 1000})
        self.assertIn("geolash_missing_links 0", self.metrics())
        self.assertNotIn("Missing", self.status())
        log = self.change('Unlink "S1"[4]', 'Unlink "H2_1"', 'Unlink "S3"')
        events = ["switch 'S3' is lost", "cable 'S1'[4] - 'S4'[2] is lost",
                  "host port 'node0005 mlx5_0' on 'S2'[2] is lost"]
        self.assertEqual(re.findall("geolash: event: (.*)", log), events)
        self.assertNotIn("event:", self.restart({"sweep_interval": 1000}))
        self.assertIn('Missing     "S1"[4] - "S4"[2]\nLost host   "S2"[2] - "node0005 mlx5_0"\n', self.status())
        self.assertLessEqual({"geolash_missing_links 1", "geolash_lost_ports 1",
                              'geolash_lost_cable_info{switch="S1",peer="S4",port="4"} 1'}, self.metrics())
        self.change('ReLink "H2_1"')
        report = json.loads(self.status("--accept", "--json"))
        self.assertEqual([report[key] for key in ("lost_switches", "lost_cables", "lost_ports", "warnings")], [[]] * 4)
        self.assertEqual([event["text"] for event in report["events"]],
                         [*events, events[2].replace("lost", "back"), "the present state is accepted"])
        self.change('Unlink "S1"[5]')
        self.assertIn("geolash_missing_links 1", self.metrics())
        self.assertIn("host port 'node0002 mlx5_1' on 'S1'[2] is lost", self.change('Unlink "H1_1"'))

    def test_links_that_have_become_slower_and_the_job_on_one(self):
        net = self.generate(TREE)
        self.start(net)
        kept = {path.name: path.read_text() for path in self.opensm.directory.glob("*.parts")}
        kept["geolash.traffic"] = "ring 0x100001 0x10000d # job 4711\nring 0x100009 0x100013 # job 4711\n"
        log = self.start(slowed(net, '"H1_1"[1]', '"S1"[2]', '"S4"[3]', '"S2"[4]'), files=kept)
        self.assertEqual(re.findall("geolash: event: (.*)", log),
                         ["cable 'S2'[4] - 'S4'[3] is slower, at 2 of 8 Gb/s",
                          "host port 'node0002 mlx5_1' on 'S1'[2] is slower, at 2 of 8 Gb/s"])
        self.assertRegex(self.status(), r'(?s)Jobs +1\nSlowest +0.250  job 4711.*Slower +"S1"\[2\] - "node0002 mlx5_1": 2 of 8')
        self.assertLessEqual({"geolash_slower_links 2", 'geolash_job_speed_ratio{job_id="4711"} 0.25',
                              'geolash_slower_link_ratio{switch="S2",peer="S4",port="4"} 0.25'}, self.metrics())

    def test_a_role_file_for_another_fabric(self):
        log = self.start(self.generate(TREE), {"io_guid_file": "io", "cn_guid_file": "cn"},
                         {"io": "0x77\n", "cn": "0x77\n0x100001\n"})
        self.assertIn("io_guid_file", self.assert_warns(log, "no GUID of the"))
        self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")


if __name__ == "__main__":
    main()
