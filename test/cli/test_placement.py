#!/usr/bin/python3
"""Planning a tree, and placing jobs on it."""

import os
import random
import re
import socket
import subprocess
import sys
import time
import unittest

from clitest import UNPACKED, UNSAFE, CliTest, ends_of

SLURMCTLD = UNPACKED / "usr/sbin/slurmctld-wlm"
# Two pods of two units, each of four rails and six servers.
RAILS = "clos:2x8x3x2,rails=4,hosts=6"
UNITS = [[f"node{number:04}" for number in range(first, first + 6)] for first in (1, 7, 13, 19)]


def swap(text, a, b):
    return text.replace(a, "\0").replace(b, a).replace("\0", b)


class Planning(CliTest):
    def test_a_tree_by_taper_rails_and_rate(self):
        report = self.json("shape", self.generate("clos:8x2,trunk=3,taper=2,rails=4,rate=ndr,slow=1"))
        self.assert_has(report, end_ports=8 * 12, links=48, levels=[8, 2], wrong_rails=[])
        self.assertEqual({cable["link"] for cable in report["cables"]}, {"4xNDR", "1xNDR"})
        self.assertEqual([host["name"] for host in report["switch_list"][5]["hosts"]],
                         [f"node{number:04} mlx5_1" for number in range(13, 25)])
        self.assert_has(self.json("generate", "dragonfly+:3x4x2,taper=1"), switches=18, end_ports=24, links=30)
        for spec, cause in (("rails=3", "multiple"), ("taper=2,hosts=4", "not both"), ("rate=7", "rate=HDR"),
                            ("rate", "rate=HDR"), ("taper=200", "ports")):
            self.assertIn(cause, self.refusal("generate", f"clos:8x2,{spec}"))

    def test_hosts_on_the_wrong_rail(self):
        for seed in range(4):
            text = self.generate(f"{RAILS},shuffle=1,cut=3,seed={seed}").read_text()
            self.assertEqual(self.json("shape", "fabric.net")["wrong_rails"], [])
            wrong = [f"{random.Random(seed).choice(UNITS[seed])} mlx5_{rail}" for rail in (seed, (seed + 1) % 4)]
            found = self.json("shape", self.write("swapped", swap(text, *wrong)))["wrong_rails"]
            self.assertCountEqual([cable["to"]["name"] for cable in found], wrong)
            self.assertEqual(found[0]["usual_switch"]["guid"], found[1]["from"]["guid"])
        self.assertRegex(self.text("shape", "swapped"), "Wrong rail .*: the others are on")

    def test_a_fabric_against_a_plan_by_names(self):
        plan = self.generate("clos:4x2,rails=2").read_text()
        built = re.sub(r'(Switch.*"S(\d)")', r'\1 # "MF0;s\2:MQM9700/U1"', plan.replace("guid=0x", "guid=0x77"))
        self.write("built", built)
        self.assertIn("give --by-name", self.text("compare", "fabric.net", "built", status=UNSAFE))
        self.assert_has(self.json("compare", "fabric.net", "built", "--by-name"), differences=0, warnings=[])
        built = swap(built, "node0001 mlx5_0", "node0003 mlx5_0").replace("node0004 mlx5_1", "stranger")
        self.write("built", re.sub(r'\[3\]\t"S4"\[1\].*\n|\[1\]\t"S0"\[3\].*\n', "", built))
        report = self.json("compare", "fabric.net", "built", "--by-name", status=UNSAFE)
        self.assertEqual([ends_of(cable) for cable in report["missing_links"]], [{("S0", 3), ("S4", 1)}])
        self.assertEqual([[host["name"] for host in report[f"{kind}_hosts"]] for kind in ("moved", "missing", "new")],
                         [["node0003 mlx5_0", "node0001 mlx5_0"], ["node0004 mlx5_1"], ["stranger"]])
        self.assertEqual(report["differences"], 5)


class Rings(CliTest):
    def speed(self, *arguments):
        self.geolash("jobs", "fabric.net", *arguments, "-o", "traffic")
        return self.json("route", "fabric.net", "--traffic", "traffic")["job_speed"]

    def test_the_hostfile_keeps_rings_local(self):
        for seed in range(3):
            self.generate(f"clos:3x4x2x1,taper=3,rails=2,shuffle=1,seed={seed}")
            hosts = random.Random(seed).sample([f"node{number:04}" for number in range(1, 37)], 30)
            order = self.text("jobs", "fabric.net", ",".join(["gone", *hosts]), "--hostfile").split()
            self.assertEqual((sorted(order[:-1]), order[-1]), (sorted(hosts), "gone"))
            self.assertLessEqual(self.speed(",".join(hosts)), 0.5)
            self.assertEqual(self.speed(",".join(order)), 1)
            self.assertEqual(self.speed(",".join(hosts), "--hostfile"), 1)
        self.assertIn("one job", self.refusal("jobs", "fabric.net", "--hostfile"))


class Slurm(CliTest):
    """Debian's slurmctld, on loopback and with no authentication service."""

    def start(self, topology):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.write("topology.conf", topology)
        self.env = {**os.environ, "SLURM_CONF": str(self.write("slurm.conf", f"""
            ClusterName=test
            SlurmctldHost=localhost(127.0.0.1)
            SlurmctldPort={port}
            SlurmUser=daemon
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthType=auth/none
            CredType=cred/none
            MailProg=/bin/true
            StateSaveLocation={self.directory}/state
            SlurmctldPidFile={self.directory}/pid
            TopologyPlugin=topology/tree
            NodeName=DEFAULT State=CLOUD
            NodeName=node[0001-0023]
            PartitionName=all Nodes=ALL Default=YES
            PrivateData=cloud
            """))}
        # It binds to the address of its host's name, so it gets a name of its own.
        with open(self.directory / "log", "wb") as log:
            daemon = subprocess.Popen(
                ["unshare", "--uts", "--map-user=daemon", "--map-group=daemon", "--keep-caps", "sh", "-c",
                 'hostname localhost && exec "$0" -D -i', SLURMCTLD], env=self.env, stdout=log, stderr=log)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        while "Running as primary" not in (said := (self.directory / "log").read_text()):
            self.assertIsNone(daemon.poll(), said)
            time.sleep(0.05)

    def slurm(self, *arguments):
        return subprocess.check_output(["scontrol", "show", *arguments], text=True, env=self.env, timeout=60)

    def test_slurm_loads_the_units_and_pods_of_a_flawed_fabric(self):
        text = self.generate(f"{RAILS},shuffle=1,cut=4,crossed=1,stray=1").read_text()
        text = swap(text, "node0002 mlx5_0", "node0020 mlx5_1").replace("node0009 mlx5_2", "MT4129 Mellanox Technologies")
        result = self.geolash("shape", self.write("flawed", text.replace("node0003 ", "node0003.example.org ")),
                              "--slurm-topology")
        self.assertIn("1 port with no host's name", result.stderr)
        self.start(result.stdout)
        levels = {}
        for level, hosts in re.findall(r"Level=(\d).* Nodes=(\S+)", self.slurm("topology")):
            levels.setdefault(level, []).append(sorted(self.slurm("hostnames", hosts).split()))
        # node0024 is in the fabric, but not Slurm's.
        known = lambda *groups: sorted([host for host in group if host != "node0024"] for group in groups)
        self.assertEqual({level: known(*groups) for level, groups in levels.items()},
                         {"0": known(*UNITS), "1": known(UNITS[0] + UNITS[1], UNITS[2] + UNITS[3]),
                          "2": known(sum(UNITS, []))})

    def test_islands_stay_apart_and_nameless_hosts_are_refused(self):
        text = self.generate("clos:2x1").read_text()
        islands = re.sub(r'\[3\]\t"S2"\[1\].*\n|\[1\]\t"S0"\[3\].*\n', "", text)
        conf = self.text("shape", self.write("islands", islands), "--slurm-topology", status=UNSAFE)
        self.assertEqual(re.findall(r"(?m)^SwitchName=\S+ (.*)", conf), ["Nodes=H0_[0-1]", "Nodes=H1_[0-1]"])
        nameless = self.write("nameless", re.sub(r"(Hca.*)", r'\1 # "a,b=c"', text))
        self.assertIn("rdma-ndd", self.refusal("shape", nameless, "--slurm-topology"))


if __name__ == "__main__":
    if not SLURMCTLD.exists():
        print("not unpacked: slurmctld; run scripts/unpack")
        sys.exit(77)
    unittest.main(verbosity=2)
