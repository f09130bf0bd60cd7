#!/usr/bin/python3
"""geolash watch, on counters that the simulator is given."""

import os
import pty
import subprocess
from pathlib import Path

from simtest import GEOLASH, SimTest, main, options, stock
from played import Rings, Watch
from simulator import command_line
from wire import COUNTERS, COUNTERS_CLASS_INFO, WIDE_COUNTERS, Wire

TREE = "clos:8x4,hosts=4"
FILES = options("drain=drain", "traffic=traffic")


class WatchTest(SimTest):
    def watch(self, *arguments, variables=None):
        watch = Watch(self.opensm, GEOLASH, *arguments, variables=variables)
        self.addCleanup(watch.end)
        watch.next_round()
        return watch

    def count(self, port, field, value):
        self.sim.command(f"PerformanceSet {port} PortCounters.{field}={value}")

    def read(self, name):
        return (self.opensm.directory / name).read_text()

    def run_once(self, *arguments):
        return self.sim.run(GEOLASH, "watch", "-F", "/dev/null", "--rounds", "1", *arguments, check=False,
                            variables={"OSM_CACHE_DIR": str(self.opensm.directory)})


class Watching(WatchTest):
    def test_names_hot_and_sick_links_under_another_engine(self):
        self.start(self.generate(TREE), stock("minhop"))
        guids = " ".join(self.sim.run("ibnetdiscover", "-p").stdout.split("\nCA ")[i].split()[2]
                         for i in range(1, 31))
        (self.opensm.directory / "geolash.traffic").write_text(f"all {guids}  # job 4711\n")
        watch = self.watch("--prometheus", "watch.prom")
        self.sim.command('PerformanceSet "S2"[6] PortCountersExtended.PortXmitData=200000000')
        self.count('"S2"[7]', "PortXmitWait", 5000)
        self.count('"S1"[5]', "SymbolErrorCounter", 60000)
        self.count('"S3"[5]', "LinkDownedCounter", 3)
        watch.next_round()
        watch.next_round()
        rounds = watch.events("round")
        self.assertEqual(rounds[-1]["queries"], 12 + 2 * (32 + 64))
        for key, port in (("hottest", 6), ("waiting", 7)):
            link = max((one[key][0] for one in rounds if one[key]),
                       key=lambda link: link["load"] + link["wait_ticks"])
            self.assertEqual((link["from"]["name"], link["from"]["port"], link["jobs"]), ("S2", port, ["4711"]))
        self.assertEqual([(event["cable"]["from"]["name"], event["cable"]["ailments"])
                          for event in watch.events("sick")], [("S1", ["errors"]), ("S3", ["flapping"])])
        self.assertRegex(self.read("watch.prom"), r'geolash_watch_port_sick\{.*port="5",switch="S1".*\} 1\n')
        self.assertIn("geolash_watch_sick_links 2\n", self.read("watch.prom"))

        self.change('Unlink "S7"[5]')
        self.count('"S7"[6]', "LinkDownedCounter", 1)
        watch.wait_until(lambda: "31 links" in watch.events("fabric")[-1]["message"], "the change")
        watch.process.terminate()
        self.assertEqual(watch.process.wait(), 0)
        self.assertEqual(watch.events()[-1]["event"], "stop")

    def sick_ports(self, watch):
        return {(event["cable"]["from"]["name"], event["cable"]["from"]["port"], *event["cable"]["ailments"])
                for event in watch.events("sick")}

    def test_reads_64_bit_error_counters_in_one_query(self):
        self.start(self.generate("clos:2x1,hosts=2"))
        wire = Wire(self.opensm.directory, Path())
        wire.patch(COUNTERS_CLASS_INFO, 7, 0x40, 0x40)  # IsAdditionalPortCountersExtendedSupported
        wire.patch(WIDE_COUNTERS, 75, 0xFF, 1)  # SymbolErrorCounter is past 32 bits on all ports.
        watch = self.watch(variables=wire.variables)
        self.assertEqual(watch.next_round()["queries"], 3 + 8)
        self.assertEqual(self.sick_ports(watch), set())
        wire.patch(WIDE_COUNTERS, 78, 0xFF, 1, modifier=3)
        watch.next_round()
        watch.next_round()
        self.assertEqual(self.sick_ports(watch), {("S0", 3, "errors"), ("S1", 3, "errors")})

    def test_names_ports_that_give_no_counters(self):
        self.start(self.generate("clos:2x1,hosts=2"))
        wire = Wire(self.opensm.directory, Path())
        watch = self.watch(variables=wire.variables)
        wire.patch(COUNTERS, -59, 0xFF, 0x1C, modifier=3)  # The packet's status.
        watch.wait_until(lambda: len(watch.events("sick")) == 2, "two silent ports")
        self.assertEqual(self.sick_ports(watch), {("S0", 3, "silent"), ("S1", 3, "silent")})

    def test_shows_a_slow_link_in_a_pipe_and_on_a_terminal(self):
        self.start(self.generate(TREE + ",slow=1"))
        self.assertRegex(self.run_once().stdout, r'sick: "S\d+"\[\d+\] - "S\d+"\[\d+\]: runs at 2 of 8 Gb/s')
        screen, terminal = pty.openpty()
        subprocess.run(command_line([GEOLASH, "watch", "-F", "/dev/null", "--rounds", "1"],
                                    {**self.sim.client_variables(), "OSM_CACHE_DIR": "."}),
                       cwd=self.sim.directory, stdout=terminal, stderr=subprocess.DEVNULL, check=True)
        self.assertRegex(os.read(screen, 65536).decode(), r"(?s)1 sick link.*Hottest.*Sick links.*runs at 2")
        os.close(screen)
        os.close(terminal)

    def test_bad_input_names_the_cause(self):
        self.start("ring-7")
        (self.opensm.directory / "geolash.drain").mkdir()
        for arguments, cause in ((["--interval", "0"], "from 1 to 3600"),
                                 (["--prometheus", "nowhere/watch.prom"], "cannot write nowhere/watch.prom"),
                                 (["--prometheus", "."], "not a regular file"),
                                 (["--auto-drain"], "geolash.drain")):
            result = self.run_once(*arguments)
            self.assertEqual(result.returncode, 2, arguments)
            self.assertIn(cause, result.stderr)


class Acting(WatchTest):
    def test_drains_within_the_share_and_takes_a_replaced_cable_back(self):
        own = "0x200005 8  # Ann's, until Monday\n"
        self.start(self.generate(TREE), FILES, {"drain": own, "traffic": ""})
        watch = self.watch("--auto-drain")
        for second in range(1, 6):
            for port, rate in (('"S1"[5]', 200), ('"S1"[6]', 100), ('"S5"[7]', 100), ('"S0"[2]', 100)):
                self.count(port, "SymbolErrorCounter", rate * second)
            watch.next_round()
        self.assertRegex(self.read("drain"), f'^{own}0x0+200001 5  # geolash watch: \\d+ errors.*"S1"\\[5\\].*\n$')
        self.assertCountEqual([event["cable"]["from"]["name"] for event in watch.events("spare")], ["S1", "S5"])
        self.count('"S1"[5]', "LinkDownedCounter", 1)
        watch.wait_until(lambda: watch.events("undrain"), "another chance")
        self.assertEqual(self.read("drain"), own)

    def test_takes_up_its_drains_after_being_killed(self):
        self.start(self.generate(TREE), FILES, {"drain": "", "traffic": ""})
        watch = self.watch("--auto-drain")
        for second in range(1, 6):
            self.count('"S1"[5]', "SymbolErrorCounter", 200 * second)
            watch.next_round()
        watch.process.kill()
        watch.process.wait()
        watch = self.watch("--auto-drain")
        self.assertRegex(self.read("drain"), "^0x0+200001 5  # geolash watch: .*\n$")
        self.count('"S1"[5]', "LinkDownedCounter", 1)
        watch.wait_until(lambda: watch.events("undrain"), "another chance")
        self.assertEqual(self.read("drain"), "")

    def test_learns_rings_and_keeps_other_lines(self):
        own = "ring 0x1 0x2  # job 7\n"
        self.start(self.generate(TREE), {**FILES, "sweep_interval": 10}, {"drain": "", "traffic": own})
        rings = Rings(self.opensm, 8, seed=1)
        watch = self.watch("--learn")
        speeds = [rings.play_a_second()]
        while speeds[-1] < 1 and len(speeds) < 90:
            watch.next_round()
            speeds.append(rings.play_a_second())
        self.assertLessEqual(speeds[0], 0.5)
        self.assertEqual(speeds[-1], 1, watch.events("unlearn"))
        self.assertRegex(self.read("traffic"), f"^{own}flows .* # learned-by-watch\n$")
        self.assert_safe()


if __name__ == "__main__":
    main()
