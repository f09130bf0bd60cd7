#!/usr/bin/python3
"""status on status files."""

import fcntl
import json
import os
import re
import subprocess
import time
import unittest

from clitest import BAD_INPUT, GEOLASH, SAMPLES, UNPACKED, UNSAFE, CliTest

CONTRIB = SAMPLES.parents[2] / "contrib"


def named(guid, description, **more):
    return {"guid": guid, "description": description, **more}


DAMAGE = {
    "lost_switches": [named("0xc", 'leaf "7"\\', hosts=[named("0x1", "n1"), named("0x2", "")])],
    "missing_links": [{"from": named("0xa", "spine", port=1), "to": named("0xc", "leaf", port=9)}],
    "drained": [named("0xa", "spine", port=None, reason="listed", present=True,
                      safe_to_unplug=True, dependants=[]),
                named("0xb", "edge", port=4, reason="flapping", present=True,
                      safe_to_unplug=False, dependants=[named("0x3", "n3")])],
}


class Status(CliTest):
    def save(self, port, live=True, **values):
        """Holds the lock, as a running plugin does, if `live`."""
        status = {"version": 1, "verdict": "deadlock-free", "time": int(time.time()) - 7300,
                  "sm_port": hex(port), "warnings": [], "missing_links": [], **values}
        path = self.write(f"geolash-status-{port:016x}.json", json.dumps(status))
        if live:
            file = path.open("r+")
            self.addCleanup(file.close)
            fcntl.lockf(file, fcntl.LOCK_EX)
        return path

    def test_verdict_age_warnings_and_cables(self):
        ends = {"from": named("0xa", "leaf\x1b[2J", port=3), "to": named("0xb", "", port=None)}
        file = self.save(1, warnings=["mind\x07"], missing_links=[ends])
        self.assertGreaterEqual(self.json("status", file)["age"], 7300)
        self.assertEqual(
            self.text("status", env={**os.environ, "OSM_CACHE_DIR": str(self.directory)}),
            "SM port     0x1\nVerdict     deadlock-free\nAge         2 hours\n"
            'Missing     "leaf\\x1b[2J"[3] - "0xb"\nWarning     mind\\x07\n')

    def test_lost_and_drained_parts(self):
        self.assertEqual(self.text("status", self.save(1, **DAMAGE)).splitlines()[3:], [
            'Lost        switch "leaf "7"\\" (0xc), with 2 host ports: "n1", "0x2"',
            'Drained     "spine": safe to unplug',
            '            "edge"[4], which keeps failing: NOT safe to unplug; needed by "n3"'])

    def test_file_that_nobody_holds_vouches_for_nothing(self):
        report = self.json("status", self.save(1, live=False, **DAMAGE), status=UNSAFE)
        self.assert_has(report, verdict="stopped", last_verdict="deadlock-free")
        self.assertFalse(report["drained"][0]["safe_to_unplug"])

    def test_writer_without_a_heartbeat_vouches_for_nothing(self):
        path = self.save(1, heartbeat=2, **DAMAGE)
        self.assert_has(self.json("status", path), verdict="deadlock-free")
        os.utime(path, (0, time.time() - 21))
        report = self.json("status", path, status=UNSAFE)
        self.assert_has(report, verdict="stalled", last_verdict="deadlock-free")
        self.assertFalse(report["drained"][0]["safe_to_unplug"])

    def test_metrics_without_a_status_say_unhealthy(self):
        (self.directory / "cut").write_text("{")
        for place in (".", "gone", "cut"):
            self.assertIn("\ngeolash_healthy 0\n",
                          self.text("status", place, "--prometheus", status=BAD_INPUT))

    def test_the_worst_subnet_manager_decides(self):
        self.save(1, verdict="standby")
        self.save(2, verdict="stale", error="out of memory")
        report = self.json("status", ".", status=UNSAFE)
        self.assert_has(report, sm_port="0x2", verdict="stale", error="out of memory")
        self.assertEqual([(other["sm_port"], other["ok"]) for other in report["others"]],
                         [("0x1", True)])

    def test_metrics(self):
        self.save(1, stretch=1.25, update={"stages": 3, "done_after": 0.5}, **DAMAGE)
        self.save(2, live=False)
        metrics = self.text("status", ".", "--prometheus", status=UNSAFE)
        self.assertLessEqual({
            'geolash_healthy{sm_port="0x1"} 1',
            'geolash_healthy{sm_port="0x2"} 0',
            'geolash_stretch_ratio{sm_port="0x1"} 1.25',
            'geolash_update_stages{sm_port="0x1"} 3',
            'geolash_drained_parts{sm_port="0x1"} 2',
            'geolash_verdict_info{sm_port="0x2",verdict="stopped"} 1',
            r'geolash_lost_host_ports{sm_port="0x1",guid="0xc",switch="leaf \"7\"\\"} 2',
            'geolash_safe_to_unplug{sm_port="0x1",guid="0xb",switch="edge",reason="flapping",'
            'port="4"} 0'}, set(metrics.splitlines()))
        self.promtool("check", "metrics", input=metrics)

    def promtool(self, *arguments, **how):
        result = subprocess.run([UNPACKED / "usr/bin/promtool", *arguments], text=True, capture_output=True,
                                check=False, **how)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_the_shipped_rules_fire_on_what_the_shipped_service_writes(self):
        link = {"from": named("0xa", "spine", port=2), "to": named("0xd", "far", port=5)}
        gap = {"from": named("0xa", "spine", port=None), "to": named("0xe", "never", port=None)}
        self.save(1, **DAMAGE | {"missing_links": [*DAMAGE["missing_links"], link, gap]}, lost_ports=[link],
                  slower_links=[link | {"gbps": 50, "was_gbps": 200}], warnings=["mind"], verdict="stale",
                  job_list=[{"id": "4711", "rails": 2, "speed": 0.5}, {"id": None, "rails": 1, "speed": 1}])
        self.save(2, missing_links=[gap], audit={"differences": 0})
        [line] = re.findall("ExecStart=(.*)", (CONTRIB / "geolash-metrics.service").read_text())
        subprocess.run(line, shell=True, cwd=self.directory, check=True,
                       env={"PATH": f"{GEOLASH.parent}:/usr/bin", "OSM_CACHE_DIR": "."})
        metrics = (self.directory / "geolash.prom").read_text()
        self.promtool("check", "metrics", input=metrics)
        self.assertEqual(re.findall(r"(?m)^geolash_(?:missing_links|job_speed_ratio)(.*)", metrics),
                         ['{sm_port="0x1"} 1', '{sm_port="0x2"} 0', '{sm_port="0x1",job_id="4711"} 0.5'])
        series = [{"series": name, "values": f"{value}+0x70"}
                  for name, value in re.findall(r"(?m)^(geolash_.*) (\S+)$", metrics)]
        firing = "Unhealthy SwitchLost CableLost HostPortLost LinkSlower CableFlapping Warnings".split()
        self.promtool("test", "rules", self.write("test.json", json.dumps({
            "rule_files": [str(CONTRIB / "geolash-alerts.yml")],
            "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [{
                "expr": 'count by (alertname, sm_port) (ALERTS{alertstate="firing"})', "eval_time": "65m",
                "exp_samples": [{"labels": f'{{alertname="Geolash{name}",sm_port="0x1"}}', "value": 1}
                                for name in firing]}]}]})))

    def test_the_audit_and_the_events(self):
        now = int(time.time())
        self.save(1, audit={"differences": 1, "switches": [named("0xa", "a", time=now), named("0xb", "b", time=now - 200)]},
                  events=[{"time": 86400 + i, "text": f"change {i}"} for i in range(7)])
        brief = self.text("status", ".", env={"TZ": "UTC"})
        self.assertIn('1 difference; read longest ago: "b", 3 minutes ago\nEvents      1970-01-02 00:00:02  change 2', brief)
        self.assertRegex(self.text("status", ".", "-v"), r'(?s)"a", \d seconds? ago.*change 0.*change 6')

    def test_completion(self):
        for words, expected in ((["sta"], ["status"]), (["status", "--acc"], ["--accept"]),
                                (["drain", "--dr"], ["--drain", "--dry-run"]), (["route", "fa"], [])):
            script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _geolash "$1"; echo "${COMPREPLY[@]}"'
            self.assertEqual(subprocess.check_output(["bash", "-c", script, CONTRIB / "geolash", GEOLASH, *words],
                                                     text=True).split(), expected)

    def test_missing_cut_and_newer_files(self):
        self.assertIn("no status file", self.refusal("status", "."))
        file = self.save(1, version=2)
        self.assertIn("not a status file of version 1", self.refusal("status", "."))
        file.write_text(file.read_text()[:30])
        self.assertIn(f"{file.name}: line 1", self.refusal("status", "."))


if __name__ == "__main__":
    unittest.main(verbosity=2)
