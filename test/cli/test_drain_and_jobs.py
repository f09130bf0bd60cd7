#!/usr/bin/python3
"""drain, undrain and jobs, which write the files that the plugin follows."""

import os
import pty
import random
import re
import shutil
import subprocess
import sys
import unittest

from clitest import GEOLASH, SAMPLES, CliTest, ends_of, net

HOOK = SAMPLES.parents[2] / "doc" / "slurm-hook"
# Slurm as squeue(1) describes it.  Jobs have their own ID, a printed one and hosts.
SQUEUE = """#!/usr/bin/python3
import os, sys
if os.environ["JOBS"] == "down":
    sys.exit("slurm_load_jobs error: Unable to contact slurm controller (connect failure)")
form = sys.argv[sys.argv.index("-o") + 1]
rows = [] if "-h" in sys.argv else ["JOBID JOBID NODELIST"]
for own, printed, hosts in map(str.split, rows + os.environ["JOBS"].splitlines()):
    print(form.replace("%A", own).replace("%i", printed).replace("%N", hosts))
"""
RING = [(a, 2, b, 3) for a, b in zip("ABCDE", "BCDEA")]
A, B, X = (f"0x{0x200000 + number:016x}" for number in (0, 1, 5))


class Drain(CliTest):
    def setUp(self):
        super().setUp()
        self.write("fabric", net([*RING, ("A", 4, "X", 2)], hosts="ABCDEX"))
        self.file = self.directory / "drain.txt"

    def change(self, command, *parts, fabric="fabric"):
        return self.json(command, fabric, *parts, "--drain", self.file)

    def test_a_part_is_listed_once_and_comes_off_by_either_end(self):
        self.assertTrue(self.change("drain", "A[2]", "X")["changed"])
        self.assertEqual(self.file.read_text(), f'{A} 2  # "A"[2] - "B"[3]\n{X}  # "X"\n')
        self.assertFalse(self.change("drain", '"B"[3]')["changed"])
        self.change("undrain", f"{B}[3]")
        self.assertEqual(self.file.read_text(), f'{X}  # "X"\n')
        self.assertIn("does not list A", self.refusal("undrain", "fabric", "A", "--drain", self.file))

    def test_a_drain_outlasts_the_line_of_watch(self):
        own = f"{A} 2  # geolash watch: 90 errors a minute\n"
        self.file.write_text(own)
        self.assertTrue(self.change("drain", "A[2]")["changed"])
        self.assertEqual(self.file.read_text(), f'{own}{A} 2  # "A"[2] - "B"[3]\n')
        self.change("undrain", "A[2]")
        self.assertEqual(self.file.read_text(), "")

    def test_the_effect_shown_is_that_on_the_routes(self):
        [part] = self.change("drain", "B[2]")["parts"]
        self.assertEqual((part["flows_before"] > 0, part["flows_after"]), (True, 0))
        idle = [ends_of(cable) for cable in self.json("route", "fabric", "--drain", self.file)["cables"]
                if not cable["load"]]
        self.assertEqual(idle, [{("B", 2), ("C", 3)}])
        report = self.change("undrain", "B[2]")
        self.assertLess(report["after"]["peak_load"], report["before"]["peak_load"])

    def test_the_rest_of_the_file_its_mode_and_a_link_to_it_stay(self):
        text = f"\ufeff# fans\r\nnonsense\r\n{B} 2 # mine"
        real = self.write("real", text)
        real.chmod(0o640)
        self.file.symlink_to(real)
        self.assertIn("line 2", self.change("drain", "X")["warnings"][0])
        self.change("undrain", "X")
        self.assertEqual((real.read_bytes(), real.stat().st_mode & 0o777), (f"{text}\n".encode(), 0o640))
        self.assertTrue(self.file.is_symlink())

    def test_a_part_that_was_pulled_comes_off_the_list(self):
        self.write("pulled", net(RING[1:], hosts="ABCDE"))
        for names in (("X", "B[3]"), (X, "A[2]")):
            self.change("drain", "A[2]", "X")
            self.change("undrain", *names, fabric="pulled")
            self.assertEqual(self.file.read_text(), "")

    def test_those_with_no_other_way_are_named_with_all_drained_parts_counted(self):
        self.assertEqual(self.change("drain", "B[2]")["dependants"], [])
        self.assertEqual([host["name"] for host in self.change("drain", "A[2]", "-n")["dependants"]], ["HB"])
        self.assertEqual(len(self.file.read_text().splitlines()), 1)

    def test_at_a_terminal_the_effect_comes_before_the_question(self):
        for answer in ("n", "y"):
            screen, terminal = pty.openpty()
            os.write(screen, f"{answer}\n".encode())
            shown = self.text("drain", "fabric", "A[2]", "--drain", self.file, stdin=terminal)
            os.close(screen)
            os.close(terminal)
            self.assertRegex(shown, r"(?s)Peak load +from.*\[y/N\]")
            self.assertEqual(self.file.exists(), answer == "y")

    def test_with_no_option_the_file_is_in_the_cache_directory(self):
        cache, conf = self.directory / "cache", ("-F", "/dev/null")
        how = {"env": {**os.environ, "OSM_CACHE_DIR": str(cache)}}
        self.assertIn("subnet manager's host", self.refusal("drain", "fabric", "A[2]", *conf, **how))
        cache.mkdir()
        self.assert_has(self.json("drain", "fabric", "A[2]", *conf, **how),
                        file=str(cache / "geolash.drain"), changed=True, warnings=[])
        for options, n_idle in ((conf, 1), ((), 0)):
            cables = self.json("route", "fabric", *options, **how)["cables"]
            self.assertEqual(sum(not cable["load"] for cable in cables), n_idle)
        self.write("conf", f"event_plugin_options geolash.drain={self.file}\n")
        self.assertEqual(self.json("drain", "fabric", "X", "-F", "conf", **how)["file"], str(self.file))
        self.json("undrain", "fabric", "A[2]", *conf, **how)
        self.assertEqual((cache / "geolash.drain").read_text(), "")

    def test_a_dry_run_needs_no_file(self):
        how = {"env": {**os.environ, "OSM_CACHE_DIR": str(self.directory / "nowhere")}}
        self.assert_has(self.json("drain", "fabric", "A[2]", "-n", "-F", "/dev/null", **how), changed=False)

    def test_a_switch_that_is_not_cabled_yet_goes_by_its_guid(self):
        self.write("before", net(RING, hosts="ABCDE"))
        self.assertTrue(self.change("drain", X, f"{X}[3]", fabric="before")["parts"][0]["absent"])
        self.assertFalse(self.change("drain", X, fabric="before")["changed"])
        self.assertEqual(self.file.read_text(), f"{X}  # not cabled yet\n{X} 3  # not cabled yet\n")
        self.change("undrain", "X", "X[3]")
        self.assertEqual(self.file.read_text(), "")
        for name in ("X", "0x100000", "0x100001", "0x63", f"{X}[0]"):
            self.assertIn("no switch has", self.refusal("drain", "before", name, "--drain", self.file))

    def test_a_managed_switch_goes_by_its_own_name(self):
        text = re.sub(r'(Switch 9 "(.)")', r'\1 # "MF0;sw-\2:MQM9701/U1"', (self.directory / "fabric").read_text())
        self.write("fabric", text)
        self.change("drain", "sw-A[2]", "sw-X")
        self.assertEqual([line.split("  #")[0] for line in self.file.read_text().splitlines()], [f"{A} 2", X])
        self.write("director", text.replace("MF0;sw-", "Big Director ").replace(":MQM9701/U1", "01"))
        self.assertEqual(self.change("drain", "X01", fabric="director")["parts"][0]["guid"], X)
        self.change("undrain", "sw-X", "sw-B[3]", fabric=self.write("pulled", net(RING[2:], hosts="CDE")))
        self.assertEqual(self.file.read_text(), "")

    def test_lines_kept_from_the_manager_before_come_off(self):
        self.write("pulled", net(RING[1:], hosts="ABCDE"))
        for fabric, names in (("fabric", ("X", "B[3]")), ("pulled", (X, "A[2]"))):
            self.file.write_text("".join(f"{part}  # kept from the manager before\n" for part in (f"{A} 2", X)))
            self.change("undrain", *names, fabric=fabric)
            self.assertEqual(self.file.read_text(), "")


def servers(names):
    """One switch; the adapter with that description has port GUID 0x100001 + 2 * its place."""
    return (f'Switch {len(names)} "S"\n'
            + "".join(f'[{i + 1}] "H{i}"[1]\n' for i in range(len(names)))
            + "".join(f'Hca 1 "H{i}" # "{name}"\n[1] "S"[{i + 1}]\n' for i, name in enumerate(names)))


class Jobs(CliTest):
    def install(self, *names):
        self.names = names
        self.write("fabric", servers(names))

    def rails(self, text):
        return [[self.names[(int(guid, 16) - 0x100001) // 2] for guid in line.split("#")[0].split()[1:]]
                for line in text.splitlines()]

    def slurm(self, *arguments):
        conf = self.write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n")
        return subprocess.check_output(["scontrol", "show", *arguments], text=True,
                                       env={**os.environ, "SLURM_CONF": str(conf)}).split()

    def test_host_lists_mean_what_they_mean_to_slurm(self):
        self.install(*(f"n{i:03}" for i in range(1, 120)), *(f"c{i}" for i in range(1, 13)), "login",
                     *(f"r{rack}-n{i:02}" for rack in (1, 2) for i in range(8, 12)))
        rng = random.Random(1)
        lists = ["n[001-016]", "c[9-11,2],login,n007", "r[1-2]-n[08-11]", "n[098-101] c3"]
        lists += [self.slurm("hostlist", ",".join(sorted(rng.sample(self.names, 40))))[0]
                  for _ in range(10)]
        for hosts in lists:
            self.assertEqual(self.rails(self.text("jobs", "fabric", hosts)),
                             [self.slurm("hostnames", hosts)])

    def test_each_rail_gets_a_ring_also_with_an_adapter_dead(self):
        self.install("a mlx5_10", "a mlx5_2", "B.example.org mlx5_2", "b mlx5_10", "c mlx5_10",
                     "d HCA-1", "ab mlx5_2")
        self.assertEqual(self.rails(self.text("jobs", "fabric", "a,b,c,d,a", "c")), [
            ["a mlx5_2", "B.example.org mlx5_2", "d HCA-1"], ["a mlx5_10", "b mlx5_10", "c mlx5_10"]])

    def test_a_whole_name_comes_before_one_without_its_domain(self):
        self.install("w.1 a", "w.2 a", "w.3 a", "gpu.east a", "gpu.west a", "n1.ib.example.org a")
        self.assertEqual(self.rails(self.text("jobs", "fabric", "w.[1,3],GPU.west,n1.example.org,gpu,w.9,w")),
                         [["w.1 a", "w.3 a", "gpu.west a", "n1.ib.example.org a"]])

    def test_a_job_is_as_slow_as_its_slowest_rail_and_its_hosts_own_links(self):
        text = self.generate("clos:4x4,rails=2,hosts=4").read_text()
        self.write("fabric", re.sub(r'("H1_0"\[1\].*)4x', r"\g<1>1x", text))
        self.geolash("jobs", "fabric", "-o", "out", input=(
            "JOBID JOBID NODELIST\n4711 4711 node[0001,0005]\n30+0 30 node[0002,0006]\n30+1 31 node[0003,0007]\n"
            "20_2 23 node[0004,0007]\n"))
        report = self.json("route", "fabric", "--traffic", "out")
        self.assertEqual([(job["id"], job["rails"], job["speed"]) for job in report["jobs"]],
                         [("4711", 2, 0.25), ("30", 4, 0.5), ("20_2", 2, 0.5)])
        self.assertAlmostEqual(report["job_speed"], 1.25 / 3)
        self.assertIn("0.250  job 4711, ring of 4 ports on 2 rails", self.text("route", "fabric", "--traffic", "out"))

    def test_faults_names_the_jobs_that_it_harms(self):
        self.generate("clos:4x2,rails=1")
        self.geolash("jobs", "fabric.net", "-o", "out", input="7 node[0001,0003]\n8 node[0002,0004]\n9 node[0005-0006]")
        for part, harm in (("S2", {"9": 0}), ("S4", {"7": 0.5, "8": 0.5}), ("S3", {})):
            [fault] = self.json("faults", "fabric.net", "--traffic", "out", "--part", part)["faults"]
            self.assertEqual({job["id"]: job["speed"] for job in fault["jobs"]}, harm)
        self.assertIn('"S4"; harms job 7, 8', self.text("faults", "fabric.net", "--traffic", "out"))

    def test_servers_on_two_subnets_get_the_rails_of_both(self):
        self.install("a mlx5_0", "b mlx5_0")
        self.write("second", "caguid=0x500000\n" + servers(["a mlx5_1", "b mlx5_1", "c mlx5_1"]))
        result = self.geolash("jobs", "fabric", "a,b,c", "--second-subnet", "second", "--job", "7", "-o", "out")
        self.assertEqual(result.stderr, "")
        for fabric, ports in (("fabric", 2), ("second", 3)):
            [job] = self.json("route", fabric, "--traffic", "out")["jobs"]
            self.assert_has(job, id="7", ports=ports, rails=1, speed=1)

    def test_each_form_of_squeues_output(self):
        self.install("n1", "n2", "n3", "n4")
        for output in (
            "Mon Jan 05 10:00:00 2026\n  JOBID PARTITION  NAME USER ST TIME NODES NODELIST(REASON)\n"
            "  9_[1-5] all wait ann PD 0:00 2 (ReqNodeNotAvail, UnavailableNodes:n[1-2])\n"
            "  7 all my job ann R 1:02 2 n[1,3]\n  6 all x bo PD 0:00 1 (Priority)\n  8 all y bo R 0:09 2 n[2,4]\n",
            "\ufeff9\r\n7 n[1,3]\r\n\r\n8 n2,n4",
            "NodeList|JobID|State\nn[1,3]|7|RUNNING\nNone assigned|9|PENDING\nn[2,4]|8|RUNNING\n",
        ):
            self.assertEqual(self.text("jobs", "fabric", "--pattern=all", input=output),
                             "all 0x0000000000100001 0x0000000000100005  # job 7\n"
                             "all 0x0000000000100003 0x0000000000100007  # job 8\n")

    def test_unknown_hosts_warn_and_bad_lists_leave_the_file_alone(self):
        self.install("n1", "n2")
        self.assertIn('1 host has no adapter in the fabric, such as "n3"',
                      self.geolash("jobs", "fabric", "n[1-3]", "-o", "out").stderr)
        before = (self.directory / "out").read_text()
        for hosts, cause in (("n[1-2", "unpaired"), ("n[2-1]", "does not go up"), ("n[a]", "number"),
                             ("n[1-2x]", "more than numbers"), ("x[1-2]", "rdma-ndd"),
                             ("n[1-99999999999]", "limit of 65,536"), ("n" * 300, "255 bytes")):
            self.assertIn(cause, self.refusal("jobs", "fabric", hosts, "-o", "out"))
        self.assertIn("line 2", self.refusal("jobs", "fabric", "-o", "out", input="1 n1\n2 n[1-"))
        self.assertIn("do not match the header",
                      self.refusal("jobs", "fabric", input="JOBID COMMENT NODELIST\n1 n[1-2]"))
        self.assertEqual((self.directory / "out").read_text(), before)

    def hook(self, context, job, hosts, **more):
        return subprocess.Popen([HOOK], stderr=subprocess.DEVNULL, env={
            "GEOLASH": GEOLASH, "FABRIC": self.directory / "fabric", "TRAFFIC": self.directory / "out",
            "SLURM_SCRIPT_CONTEXT": f"{context}_slurmctld", "SLURM_JOB_ID": str(job),
            "SLURM_JOB_NODELIST": hosts, **more})

    def test_the_slurm_hook_loses_no_job_in_a_burst_and_fails_none(self):
        self.install(*(f"n{i}" for i in range(40)))
        lists = {job: self.slurm("hostlist", f"n{job},n{job + 20}")[0] for job in range(20)}
        for context, jobs, left in (("prolog", range(20), range(20)), ("prolog", [1], range(20)),
                                    ("epilog", range(1, 20, 2), range(0, 20, 2))):
            hooks = [self.hook(context, job, lists[job]) for job in jobs] + [self.hook("prolog", 99, "n[")]
            self.assertEqual({hook.wait() for hook in hooks}, {0})
            self.assertCountEqual(self.rails((self.directory / "out").read_text()),
                                  [[f"n{job}", f"n{job + 20}"] for job in left])
        self.assertEqual(len(self.json("route", "fabric", "--traffic", "out")["jobs"]), 10)

    def test_the_hook_gives_the_ids_that_squeue_shows_and_both_subnets(self):
        self.install("a", "b")
        second = self.write("second", "caguid=0x500000\n" + servers(self.names))
        for job, more in ((23, {"SLURM_ARRAY_JOB_ID": "20", "SLURM_ARRAY_TASK_ID": "2"}),
                          (31, {"SLURM_HET_JOB_ID": "30", "SLURM_HET_JOB_OFFSET": "1", "SECOND_FABRIC": second})):
            self.hook("prolog", job, "a,b", **more).wait()
        self.assertEqual(re.findall("# job (.*)", (self.directory / "out").read_text()), ["20_2 23", *["30+1 31"] * 2])
        self.hook("epilog", 31, "").wait()
        self.assertEqual(re.findall("# job (.*)", (self.directory / "out").read_text()), ["20_2 23"])

    def documented_lines(self):
        """Those that rewrite the file, for the shell and as cron passes them on."""
        (self.directory / "geolash.traffic").symlink_to("out")
        page = HOOK.with_name("jobs.md").read_text()
        [shell] = re.findall(r"(?m)^    (squeue .* --apply)", page)
        [cron] = re.findall(r"(?m)^    (?:\S+ ){5}slurm (squeue .*)", page)
        cron = re.split(r"(?<!\\)%", cron)[0].replace("\\%", "%")
        return [re.sub(r"/\S+/fabric.txt", "fabric -F /dev/null", line) for line in (shell, cron)]

    def run_line(self, line, jobs):
        self.write("squeue", SQUEUE).chmod(0o755)
        return subprocess.run(line, shell=True, cwd=self.directory, capture_output=True, text=True, check=False,
                              env={"PATH": f"{self.directory}:{GEOLASH.parent}", "JOBS": jobs,
                                   "OSM_CACHE_DIR": self.directory})

    def test_the_documented_line_tells_a_failed_squeue_from_an_idle_cluster(self):
        self.install("n1", "n2")
        for line in self.documented_lines():
            self.run_line(line, "7 7 n[1-2]")
            for failing in (line, line.replace("|", "2>&1 |"), line.replace("squeue", "squeue -h")):
                self.assertIn("when squeue fails", self.run_line(failing, "down").stderr)
                self.assertEqual(self.rails((self.directory / "out").read_text()), [["n1", "n2"]])
            self.assertEqual(self.run_line(line, "").returncode, 0)
            self.assertEqual((self.directory / "out").read_text(), "")
        self.assertEqual(self.text("jobs", "fabric", input="9 (Priority)"), "")

    def test_the_epilog_removes_array_and_heterogeneous_jobs_that_the_documented_line_wrote(self):
        self.install(*(f"n{i}" for i in range(6)))
        jobs = "23 20_2 n[0-1]\n30 30+0 n[2-3]\n31 30+1 n[4-5]"
        for line in self.documented_lines():
            self.assertEqual(self.run_line(line, jobs).stderr, "")
            self.assertEqual([job["id"] for job in self.json("route", "fabric", "--traffic", "out")["jobs"]],
                             ["20_2", "30"])
            for left, job in ((2, 23), (1, 30), (0, 31)):
                self.hook("epilog", job, "").wait()
                self.assertEqual(len((self.directory / "out").read_text().splitlines()), left)
        self.assertIn("no epilog will remove job 20_2", self.run_line(line.replace("%A", "%i"), jobs).stderr)


if __name__ == "__main__":
    if not shutil.which("scontrol"):
        print("not installed: scontrol")
        sys.exit(77)
    unittest.main(verbosity=2)
