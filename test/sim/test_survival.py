#!/usr/bin/python3
"""The plugin cannot take the subnet manager down: built with sanitizers, and sabotaged."""

import concurrent.futures
import contextlib
import functools
import mmap
import os
import random
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from mad_client import LFT, NODE_INFO, PORT_INFO, SL2VL, SWITCH_INFO
from readback import Readback, ask
from simtest import PER_PAIR, SOURCE, SimTest, main, options, simulator, status_of, stock

FOLDERS = ("base", "model", "shape", "route", "update", "verify", "mend", "measure", "engine", "state", "opensm")
ORDERS = ("allocations_until_failure", "verifications_to_fail", "writes_until_kill",
          "disk_is_full", "unhealthy_switch", "vls_are_stuck", "multicast_on_sl0_only",
          "routing_meets_error",
          "full_passes")
SABOTAGE = SOURCE / "test/sim/sabotage.c"

# Faults of the simulator's library and of OpenSM itself, which does not free the packets
# that are on their way when it is stopped in mid-sweep.
SUPPRESSIONS = {
    "ASAN_OPTIONS": "interceptor_via_fun:umad_recv\ninterceptor_via_fun:umad_send\n",
    "LSAN_OPTIONS": "leak:osm_vendor_get\nleak:osm_mad_pool_get\n",
    "TSAN_OPTIONS": "mutex:libumad2sim.so\nrace:libumad2sim.so\n",
}


@functools.cache
def build(sanitizers):
    directory = tempfile.TemporaryDirectory(prefix="geolash-plugin-")
    wrapped = re.findall(r"^WRAP\([^,]+, (\w+)", SABOTAGE.read_text(), re.MULTILINE)
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-g1", "-Og", "-pthread", "-fvisibility=hidden", "-D_GNU_SOURCE",
         f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-Wl,-z,nodelete",
         f"-I{SOURCE}/include", f"-I{SOURCE}/src",
         *shlex.split(os.environ.get("OPENSM_CPPFLAGS", "-isystem /usr/include/infiniband")),
         *(path for folder in FOLDERS for path in (SOURCE / "src" / folder).rglob("*.c")), SABOTAGE,
         *(f"-Wl,--wrap={name}" for name in wrapped), "-ljansson", "-lm", "-o", "libgeolash.so"],
        cwd=directory.name, check=True)
    return directory


def runtime(name):
    return subprocess.check_output(["gcc", f"-print-file-name=lib{name}.so"], text=True).strip()


class Sanitized(SimTest):
    sanitizers = "address,undefined"

    def preload(self):
        return f"{runtime('asan')} {simulator.find_umad2sim()}"

    def simulate(self, topology):
        self.plugin_dir = Path(build(self.sanitizers).name)
        super().simulate(topology)
        with (self.sim.opensm_directory() / "orders").open("w+b") as file:
            file.truncate(8 * len(ORDERS))
            self.orders = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.variables = {"LD_PRELOAD": self.preload()}
        for name, text in SUPPRESSIONS.items():
            (self.sim.directory / name).write_text(text)
            self.variables[name] = f"suppressions={self.sim.directory / name}"

    def order(self, **values):
        for name, value in values.items():
            self.orders[ORDERS.index(name)] = value

    def launch(self, settings=None, wait=True):
        """A sanitizer's finding shows in the exit status, so tests end with stop()."""
        self.opensm = self.sim.start_opensm(settings, variables=self.variables, wait=wait)
        return self.opensm.log()

    @contextlib.contextmanager
    def clients_querying(self):
        stop_file = self.sim.directory / "stop"
        with concurrent.futures.ThreadPoolExecutor() as pool:
            clients = [pool.submit(ask, self.sim, "query", stop_file=str(stop_file), top_lid=top)
                       for top in (70, 90)]
            try:
                self.opensm.wait_until(lambda: self.sim.command("Attached").count("Client") == 3,
                                       "the clients' start")
                yield
            finally:
                stop_file.touch()
        for client in clients:
            self.assertGreater(client.result(), 0)

    def weather_a_storm(self, settings):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S24"')  # Its LIDs will be newer than the tables.
        self.launch(settings | options("threads=3"))
        first = self.assert_safe()
        mlid = self.join(1, first.hosts)
        parts = [f'"S{number}"' for number in range(6, 25, 6)] + ['"H7"', '"H9"', '"S1"[4]', '"S3"[2]']
        away = {'"S24"'}
        dice = random.Random(4)
        with self.clients_querying():
            for _ in range(25):
                part = dice.choice(parts)
                start = self.opensm.request_sweep()  # So parts also vanish in mid-discovery.
                self.sim.command(f"{'ReLink' if part in away else 'Unlink'} {part}")
                away ^= {part}
                self.opensm.wait_for_log("geolash: verified", start)
        self.settle(*(f"ReLink {part}" for part in away))
        self.assert_same(first.sls, self.assert_safe(groups={mlid: 0}).sls)
        self.assertNotIn("geolash: error", self.opensm.log())
        self.opensm.stop()

    def settle(self, *commands):
        """Sweeps until one finds nothing new, since an earlier one may still be running."""
        self.change(*commands)
        self.opensm.wait_until(lambda: "(unchanged)" in self.opensm.sweep()
                               and status_of(self.opensm)["missing_links"] == [], "a quiet sweep")


class Threads(Sanitized):
    sanitizers = "thread"

    def preload(self):
        return f"{simulator.find_umad2sim()} {runtime('tsan')}"

    def test_storm_with_clients(self):
        self.weather_a_storm({})


class Memory(Sanitized):
    def test_storm_with_clients(self):
        self.weather_a_storm({"qos": True, "max_op_vls": 2})

    def test_switch_that_loses_management_packets(self):
        self.simulate("torus-5x5")
        self.launch()
        first = self.assert_safe()
        for attribute in (NODE_INFO, SWITCH_INFO, PORT_INFO, LFT, SL2VL):
            self.change('Unlink "S12"')
            self.sim.command(f'Error "S12" 40 {attribute}')
            self.sim.command('ReLink "S12"')
            self.opensm.wait_for_log("geolash: verified", self.opensm.request_sweep())
            self.settle('Error "S12" 0')
        self.assertIn("IB_TIMEOUT", self.opensm.log())
        self.assertNotIn("geolash: error", self.opensm.log())
        self.assertEqual(self.assert_safe().sls, first.sls)
        self.opensm.stop()

    def test_any_allocation_of_a_repair_may_fail(self):
        self.simulate("ring-7")
        self.launch({"lmc": 1})
        first = self.assert_safe()
        lids = [first.end(name)["lids"][0] for name in ("S0", "H1")]
        self.order(verifications_to_fail=100)  # So the trap is spent, and sweeps have the repair left.
        self.sim.command('Unlink "S3"[3]')
        self.opensm.sweep()
        self.opensm.sweep()  # A trap may have come after the start of the first.
        self.order(verifications_to_fail=0)
        for count in range(1, 10_000):
            self.order(allocations_until_failure=count)
            log = self.opensm.sweep()
            if "geolash: error: out of memory" not in log:
                break
            self.assertEqual(status_of(self.opensm)["verdict"], "stale")
            if count % 25 == 1 and count < 60:  # Later ones strike in mid-update.
                self.assertEqual(Readback(self.sim).tables(), first.tables())
                self.assert_same(first.sls, first.ask_sls(lids))
        self.assertGreater(count, 25, log)
        self.assertTrue(self.orders[0] > 0 or "warning: out of memory" in log,
                        "an allocation failed and nothing was said")
        self.order(allocations_until_failure=0)
        self.assertEqual(self.assert_safe().sls, first.sls)
        self.opensm.stop()

    def test_any_allocation_after_a_restart_may_fail(self):
        self.simulate("ring-7")
        self.launch()
        first = self.assert_safe()
        self.opensm.stop()
        self.order(verifications_to_fail=1)
        self.launch(wait=False)
        log = self.opensm.wait_for_log("geolash: error")
        self.opensm.wait_for_log(simulator.NOT_ROUTED)
        self.assertEqual(status_of(self.opensm)["verdict"], "failed")
        count = 0
        while "geolash: error" in log:
            count += 1
            self.order(allocations_until_failure=count)
            start = self.opensm.request_sweep()
            self.opensm.wait_until(
                lambda start=start: re.search(f"{simulator.NOT_ROUTED}|{simulator.SUBNET_UP}",
                                              self.opensm.log()[start:]), "a sweep")
            log = self.opensm.log()[start:]
        self.assertGreater(count, 25, log)
        self.assertEqual(self.assert_safe().sls, first.sls)
        self.assertEqual(list(self.opensm.directory.glob("*.bad-*")), [])
        self.opensm.stop()

    def test_no_memory_at_load(self):
        self.simulate("ring-7")
        self.order(allocations_until_failure=1)
        log = self.launch({"routing_engine": "geolash,minhop,no_fallback"})
        self.assertIn("out of memory at start", log)
        self.assertIn("minhop tables configured", log)

    def test_common_events_take_neither_router_nor_planner(self):
        cable, switch = '"S6"[2]', '"S18"'
        self.simulate("torus-5x5")
        self.launch()
        first = self.assert_safe()
        self.order(full_passes=0)
        for command in (f"Unlink {cable}", f"Unlink {switch}", f"ReLink {switch}", f"ReLink {cable}"):
            self.change(command)
            self.assert_safe()
            self.assertEqual(self.orders[ORDERS.index("full_passes")], 0, command)
        self.assertEqual(self.assert_safe().sls, first.sls)
        self.opensm.stop()

    def test_rejected_repair_is_routed_again_and_then_given_up(self):
        self.simulate("torus-5x5")
        self.launch()
        first = self.assert_safe()
        self.order(verifications_to_fail=1)
        log = self.change('Unlink "S6"[2]')
        self.assertNotIn("geolash: error", log)
        self.assert_warns(log, "repair was replaced .*: rejected by the test")
        repaired = self.assert_safe(first.sls)
        self.order(verifications_to_fail=2)
        self.assertIn("rejected by the test (the last good tables stay)",
                      self.change('ReLink "S6"[2]'))
        kept = self.assert_safe()
        self.assertEqual((kept.tables(), kept.sls), (repaired.tables(), first.sls))
        self.assertEqual(status_of(self.opensm)["error"], "rejected by the test")
        self.opensm.sweep()
        self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
        self.opensm.stop()

    def test_failure_is_retried_at_the_next_periodic_sweep(self):
        self.simulate("ring-7")
        self.launch({"sweep_interval": 1})
        self.order(verifications_to_fail=1000)
        start = len(self.opensm.log())
        self.sim.command('Unlink "S3"[3]')
        start += self.opensm.wait_for_log("geolash: error", start).index("geolash: error")
        self.order(verifications_to_fail=0)
        self.opensm.wait_for_log("geolash: verified", start)
        self.opensm.stop()

    def test_fallback_chain_of_the_example(self):
        example = (SOURCE / "doc/opensm.conf.example").read_text()
        chain = dict(re.findall(r"^#(routing_engine|nue_\w+|qos) (.*)", example, re.MULTILINE))
        self.simulate("torus-5x5")
        self.order(verifications_to_fail=1)
        log = self.launch(chain)
        self.assertIn("nue tables configured", log)
        self.assert_warns(log, "nue routed this fabric")
        held = self.assert_safe().sls
        self.assertIn("geolash tables configured", self.opensm.sweep())
        self.assert_safe(held)
        self.opensm.stop()

    def test_island_behind_unhealthy_links(self):
        self.simulate("ring-7")
        self.launch()
        first = self.assert_safe()
        self.order(unhealthy_switch=first.end("S3")["node_guid"])
        log = self.opensm.sweep()
        self.assert_warns(log, "avoid 2 links")
        self.assert_warns(log, "2 islands.*0x0000000000200003")
        split = Readback(self.sim)
        for (a, b), sl in split.sls.items():
            apart = (split.owner[a]["switch"] == "S3") != (split.owner[b]["switch"] == "S3")
            self.assertEqual(sl, None if apart else first.sls[a, b])
        self.order(unhealthy_switch=0)
        self.opensm.sweep()
        self.assertEqual(self.assert_safe().sls, first.sls)
        self.opensm.stop()

    def test_ports_that_are_slow_to_take_their_vls(self):
        self.simulate("ring-7")
        self.sim.start_opensm(stock("minhop") | {"max_op_vls": 1}).stop()
        self.order(vls_are_stuck=1)
        log = self.launch({"qos": True})
        self.assert_warns(log, "fewer VLs than OpenSM set")
        self.assertIn("on 1 of 1 VL", log)
        self.assert_safe_on_any_sl()
        self.assertIn("of 8 VLs", self.opensm.sweep())
        self.assert_safe_on_any_sl()
        self.opensm.stop()

    def test_new_cable_that_lacks_vls_takes_none_from_the_fabric(self):
        self.simulate("ring-7")
        self.sim.start_opensm(stock("minhop") | {"max_op_vls": 1}).stop()
        self.sim.command('Unlink "S3"')
        self.launch()
        self.order(vls_are_stuck=1)
        log = self.change('ReLink "S3"')
        self.assertRegex(log, "switch 'S3' .* did not take its VLs(.|\n)*of 8 VLs")
        self.order(vls_are_stuck=0)
        self.opensm.sweep()
        self.assertEqual(len(self.assert_safe_on_any_sl().switches), 7)
        self.opensm.stop()

    def test_failure_as_qos_is_turned_off_leaves_the_tables_alone(self):
        self.simulate("fat-tree")
        self.launch({"qos": True})
        self.order(verifications_to_fail=1)
        self.opensm.configure({"qos": False})
        self.assertIn("the last good tables stay", self.opensm.sweep())
        self.assert_safe()
        self.opensm.stop()

    def test_routing_whose_event_is_skipped_counts_as_not_installed(self):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S1"')
        self.launch({"qos": True, "max_op_vls": 2, "console": "local"})
        self.change('ReLink "S1"')
        (path,) = self.opensm.directory.glob("*.sls")
        path.with_name(f"{path.name}.fresh").touch()
        self.order(routing_meets_error=1)
        start = len(self.opensm.log())
        print("reroute", file=self.opensm.process.stdin, flush=True)
        self.assertIn("laid out afresh", self.opensm.wait_up(start))
        self.assert_safe_on_any_sl()
        self.opensm.stop()

    def test_lost_sl2vl_tables_are_reported_until_they_arrive(self):
        for qos in (False, True):
            with self.subTest(qos=qos):
                self.simulate("ring-7")
                self.sim.command(f'Error "S3" 100 {SL2VL}')
                self.assertRegex(self.launch({"qos": qos}), "switch 'S3' .* did not confirm")
                self.assertEqual(status_of(self.opensm)["verdict"], "unconfirmed")
                self.settle('Error "S3" 0')
                self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
                self.assert_safe()
                self.opensm.stop()

    def test_group_that_cannot_fit_is_named_once_and_still_served(self):
        self.simulate("ring-7")
        (self.sim.opensm_directory() / "partitions.conf").write_text(
            "Default=0x7fff: ALL=full;\nstorage=0x2, ipoib, sl=3: ALL=full;\n")
        self.order(multicast_on_sl0_only=1)
        self.launch({"qos": True})
        hosts = Readback(self.sim).hosts
        mlid = self.join(7, hosts, sl=2)
        self.opensm.wait_for_log("group ff12::7")  # After a sweep that it asked for itself.
        self.settle()
        self.assert_warns(self.opensm.log(), "ff12:401b:8002::.* 'storage' is on SL 3.* to SL 0")
        self.assert_warns(self.opensm.log(), "ff12::7 of partition 'Default' is on SL 2")
        self.assertEqual(len(Readback(self.sim).receivers(mlid, hosts[0])), len(hosts) - 1)
        self.opensm.stop()

    def test_kill_during_a_save_leaves_the_old_file(self):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S12"')
        self.launch()
        held = self.assert_safe().sls
        (path,) = self.opensm.directory.glob("*.sls")
        saved = path.read_bytes()
        self.order(writes_until_kill=28)  # After the header, 25 GUIDs and the SLs.
        self.sim.command('ReLink "S12"')
        self.opensm.request_sweep()
        self.assertEqual(self.opensm.process.wait(self.sim.timeout), -signal.SIGKILL)
        self.opensm.kill()
        (draft,) = path.parent.glob(f".{path.name}.*")
        self.assertLess(0, draft.stat().st_size)
        self.assertEqual(path.read_bytes(), saved)
        self.assertIn("keeping the SLs of 24 switches", self.launch())
        self.assert_same(held, self.assert_safe().sls)
        self.assertFalse(draft.exists())
        self.opensm.stop()

    def test_full_disk_warns_and_saves_later(self):
        self.simulate("ring-7")
        self.order(disk_is_full=1)
        self.assert_warns(self.launch(), "No space left on device; a restart may change SLs")
        self.assert_safe()
        self.assertEqual(list(self.opensm.directory.glob("*.sls*")), [])
        self.order(disk_is_full=0)
        self.opensm.sweep()
        self.assertEqual(len(list(self.opensm.directory.glob("*.sls"))), 1)
        self.opensm.stop()


class Endurance(SimTest):
    def resident_kib(self):
        status = Path(f"/proc/{self.opensm.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    def test_memory_is_flat_over_500_sweeps(self):
        self.start("petersen", {"lmc": 1})
        marks = []
        for sweep in range(500):
            self.change(f'{"ReLink" if sweep % 2 else "Unlink"} "S{sweep // 2 % 9 + 1}"')
            marks.append(self.resident_kib())
        self.assertEqual(self.opensm.log().count("geolash: verified"), 501)
        # One plan of this fabric is over 4 KiB, so losing each would add 1,600.
        self.assertLess(min(marks[-50:]) - max(marks[50:100]), 400)
        self.opensm.stop()


if __name__ == "__main__":
    main()
