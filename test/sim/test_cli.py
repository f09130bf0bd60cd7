#!/usr/bin/python3
"""The command beside a running OpenSM.  --live only ever sees the simulated adapter."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

from clitest import BAD_INPUT, GEOLASH, UNSAFE, CliTest, ends_of, tables_in
from readback import Readback
from simtest import (DUMP_TABLES, PLUGIN_DIR, SOURCE, TOPOLOGIES, SimTest, main, options,
                     simulator, stock)

ASKING = "--clients-ask-sa"
FIGURES = ("switches", "end_ports", "links", "lmc", "stretch", "peak_load", "bisection",
           "disjoint", "deadlock_free", "safe_on_sl0")


class Live(SimTest, CliTest):
    def launch(self, arguments, **how):
        return self.sim.run(GEOLASH, *arguments, check=False, **how)

    def start(self, topology, settings=None, files=None):
        log = super().start(topology, settings, files)
        self.directory = self.sim.directory
        return log

    def test_tables_equal_the_plugins(self):
        for topology, settings, flags in (
            ("torus-6x6", {"lmc": 2}, []),
            ("torus-5x5", {"max_op_vls": 2, "qos": True, **options("sls=16")},
             ["--vls=2", "--qos", "--sls=16"]),
            ("petersen", {"lmc": 1, **options("detours=1", "sls=1")}, ["--detours", "--sls=1"]),
            ("ring-7", {"lash_start_vl": 2, **options("classes=2")}, ["--start-vl=2", "--classes=2"]),
            ("enhanced-port0", {"lmc": 1, "lmc_esp0": True}, []),
            ("fat-tree", {}, []), ("fdr10-beside-qdr", {}, []), ("oddities", {}, []),
        ):
            with self.subTest(topology):
                self.start(topology, {**settings, **DUMP_TABLES})
                dumps, out = self.opensm.directory, self.directory / "out"
                sources = [["--live"], [self.write("a", self.sim.run("ibnetdiscover").stdout)]]
                if "lmc_esp0" not in settings:  # The lists have no LMC.
                    lmc = f"--lmc={settings.get('lmc', 0)}"
                    sources += [[self.write("b", self.sim.run("ibnetdiscover", "-p").stdout), lmc],
                                [self.write("c", self.sim.run("iblinkinfo").stdout), lmc],
                                [dumps / "opensm-subnet.lst", lmc]]
                if topology == "fat-tree":  # Without headings, a switch needs two ports.
                    sources += [[self.write("d", self.sim.run("iblinkinfo", "-l").stdout)]]
                if topology == "torus-5x5":
                    sources += [[dumps, "-F", dumps / "opensm.conf"]]
                for source in reversed(sources):
                    planned = self.json("route", *source, *flags, "-o", out)
                    self.assertTrue(tables_in(out) == tables_in(dumps), source)
                self.assertCountEqual((out / "opensm-path-sl.dump").read_text().splitlines(),
                                      (dumps / "opensm-path-sl.dump").read_text().splitlines())
                self.assert_has(self.json("check", dumps, ASKING),
                                **{key: planned[key] for key in FIGURES})

    def test_check_and_status_agree_on_fixed_sls(self):
        for topology in ("fat-tree", "torus-5x5"):
            self.start(topology, DUMP_TABLES)
            for question in (["check", self.opensm.directory], ["check", "--live"], ["status", self.opensm.directory]):
                self.assertRegex(self.text(*question), "Fixed SL +safe on any SL")

    def test_opensm_conf_gives_the_plugins_classes(self):
        self.start("torus-5x5", {"qos": True, "qos_sl2vl": "0,1,1,15", "qos_vlarb_low": "0:64,1:192",
                                 "qos_vlarb_high": "0:0", **DUMP_TABLES})
        dumps, out = self.opensm.directory, self.directory / "out"
        self.assert_has(self.json("route", "--live", "-F", dumps / "opensm.conf", "-o", out), classes=2)
        self.assertTrue(tables_in(out) == tables_in(dumps))
        planned, programmed = (self.json("check", tables)["safe_fixed_sls"] for tables in (out, dumps))
        self.assertEqual(planned, programmed)
        self.assertEqual(set(range(16)) - set(planned), {3})

    def test_a_generated_file_is_the_fabric_that_ibsim_runs(self):
        net = subprocess.check_output([GEOLASH, "generate", "torus:5x4,cut=2,slow=2,shuffle=1"], text=True)
        with simulator.Simulator(net) as self.sim:
            live, saved = self.json("shape", "--live"), self.json("shape", self.write("net", net))
            self.assertIn("not ACTIVE", live["warnings"][0])
            self.assertEqual({**live, "warnings": [], "unseen": []}, saved)

    def test_check_passes_geolash_as_the_dump_does(self):
        self.start("torus-5x5", {"max_op_vls": 2, "qos": True, **DUMP_TABLES})
        self.join(1, Readback(self.sim).hosts)
        self.change('Unlink "S12"[3]')
        live, dumped = self.json("check", "--live"), self.json("check", self.opensm.directory)
        self.assert_has(live, vls=2, multicast_groups=1, unreachable=0,
                        **{key: dumped[key] for key in FIGURES})
        self.assertEqual(live["sls"], len(set(Readback(self.sim).sls.values())))

    def test_check_finds_minhops_loop_on_a_torus(self):
        self.start("torus-5x5", {**stock("minhop"), **DUMP_TABLES})
        fabric = Readback(self.sim)
        waits = fabric.unicast_waits(fabric.fixed_sl(0))
        for source in ("--live", self.opensm.directory):
            loop = [(hop["from"]["name"], hop["from"]["port"], hop["vl"])
                    for hop in self.json("check", source, status=UNSAFE)["credit_loop"]]
            self.assertTrue(loop)
            self.assertLessEqual(set(zip(loop, loop[1:] + loop[:1])), waits)

    def test_check_asks_the_sa_for_another_engines_sls(self):
        self.start("ring-7", stock("lash"))
        self.assert_has(self.json("check", "--live", status=UNSAFE), sls=2, credit_loop=[])
        self.assert_has(self.json("check", "--live", ASKING), safe_on_sl0=False)

    def test_what_geolash_leaves_behind_does_not_hide_minhops_loop(self):
        for settings in ({}, options("sls=16")):
            self.start("torus-6x6", {**settings, **DUMP_TABLES})
            self.geolash("check", self.opensm.directory, ASKING)
            self.restart({**stock("minhop"), **DUMP_TABLES})
            report = self.json("check", self.opensm.directory, ASKING, status=UNSAFE)
            self.assert_has(report, deadlock_free=False, has_path_sls=False, has_sl2vl=False)

    def test_spines_that_do_not_reach_each_other_are_a_warning(self):
        for engine in ("ftree", "updn"):
            self.start("fat-tree", {**stock(engine), **DUMP_TABLES})
            for source in ("--live", self.opensm.directory):
                report = self.json("check", source)
                self.assertGreater(report["unreachable"], 0)
                self.assertEqual(len(report["warnings"]), 1)

    def test_only_paths_that_exist_count_as_hidden_by_partitions(self):
        self.start("ring-7")
        hosts = Readback(self.sim).hosts
        tenant = f"Tenant=0x10: {hosts[1]['guid']:#x}=full, {hosts[4]['guid']:#x}=full;\n"
        partitions = self.opensm.directory / "partitions.conf"
        partitions.write_text("Default=0x7fff: ALL=limited, SELF=full;\n")
        self.change()
        self.assert_has(self.json("check", "--live"), unseen=[])
        partitions.write_text(partitions.read_text() + tenant)
        self.change()
        report = self.json("check", "--live", status=UNSAFE, host=hosts[2]["name"])
        self.assertFalse(report["deadlock_free"])
        self.assertRegex(report["verdict"] + report["unseen"][0], "^INCOMPLETE.*SA hides the SL")

    def test_a_node_that_does_not_answer_is_named(self):
        node_info, port_info = 0x11, 0x15
        for node, attribute, named in (("S3", port_info, '"S3" did not answer'),
                                       ("H3", node_info, 'did not answer, as at "S3"')):
            self.start("ring-7")
            self.sim.command(f'Error "{node}" 100 {attribute}')
            for command in ("shape", "route", "check"):
                result = self.geolash(command, "--live", status=UNSAFE)
                self.assertIn(named, result.stdout + result.stderr)
                self.assertNotIn("deadlock-free", result.stdout)

    def test_a_link_that_is_not_active_is_named(self):
        self.start("ring-7")
        peer = Readback(self.sim).link("S3", 3)["peer"][0]
        for verb in ("Unlink", "ReLink"):
            self.sim.command(f'{verb} "S3"[3]')
        report = self.json("check", "--live", status=UNSAFE)
        self.assertFalse(report["deadlock_free"])
        self.assertIn("2 ports are up but not ACTIVE", report["unseen"][0])
        self.assertIn("INCOMPLETE", self.text("simulate", "--live", "--slots=100", status=UNSAFE))
        self.assertIn("is not ACTIVE", self.text("paths", "--live", "S3", peer, status=UNSAFE))

    def test_ibdiag_conf_names_the_adapter_and_the_key_goes_into_each_packet(self):
        self.start("ring-7")
        conf = self.write("ibdiag.conf", "# CA=ibsim0\nCA=ibsim9\nm_key=0x1234\n")
        self.assertIn("check -C", self.refusal("shape", "--live", "-z", conf))
        self.geolash("shape", "--live", "-z", self.write("noted.conf", "CA=ibsim0  # The first.\n"))
        self.assertIn("not a number", self.refusal("shape", "--live", "-y", "-"))
        self.sim.command("Verbose 9")
        self.geolash("paths", "--live", "S0", "S2", "-z", conf, "-C", "ibsim0")
        packets = (self.directory / "ibsim.out").read_text()
        self.assertEqual(set(re.findall(r"(?m)^0181 .*\n.* (\w{4})$", packets)), {"1234"})

    def test_check_sees_tables_that_lead_into_a_lost_cable(self):
        self.start("mesh-4x4")
        far = max(Readback(self.sim).switches["S15"]["ports"])
        self.sim.command(f'Unlink "S15"[{far}]')
        report = self.json("check", "--live", status=UNSAFE)
        self.assertGreater(report["unreachable"], 0)

    def test_paths_are_those_of_the_sa_and_the_switches(self):
        for lmc in (0, 2):
            self.start("torus-5x5", {"lmc": lmc, "max_op_vls": 2, "qos": True})
            fabric = Readback(self.sim)
            source, target = fabric.hosts[0], fabric.hosts[-1]
            sls = fabric.ask_sls(source["lids"] + target["lids"])
            gid = f"fe80::{source['guid'] >> 16:x}:{source['guid'] & 0xffff:x}"
            report = self.json("paths", "--live", gid, target["name"], "-C", "ibsim0", "-P", 1,
                               host=source["name"])
            self.assertEqual((len(report["paths"]), report["reply_cut_short"]), (4 ** lmc, lmc > 0))
            for path in report["paths"]:
                pair = path["slid"], path["dlid"]
                self.assertEqual(path["sl"], sls[pair])
                self.assertEqual(
                    [(hop["from"]["name"], hop["from"]["port"], hop["vl"]) for hop in path["hops"][1:]],
                    [fabric.lane(hop, path["sl"]) for hop in fabric.path(*pair)])

    def test_without_a_subnet_manager_only_planning_works(self):
        self.simulate("ring-7")
        self.assert_has(self.json("route", "--live", "--vls=8", "--sls=16"), switches=7, sls=2)
        self.assertIn("has no LID", self.json("check", "--live", status=UNSAFE)["error"])
        self.assertIn("no routing options", self.refusal("paths", "--live", "1", "2", "--lmc=1"))
        self.assertIn("check -C", self.json("route", "--live", "-C", "ibsim9", status=BAD_INPUT)["error"])

    def test_compare_takes_the_running_fabric_as_the_earlier_or_the_later(self):
        self.start("ring-7", stock("minhop"))
        saved = self.write("saved", self.sim.run("ibnetdiscover").stdout)
        self.assertRegex(self.text("compare", "--live", saved, "--tables"),
                         "Tables A +UNSAFE.*\nTables B +deadlock-free")
        self.change('Unlink "S3"[3]')
        for sides, key in (((saved, "--live"), "missing_links"), (("--live", saved), "new_links")):
            report = self.json("compare", *sides, status=UNSAFE)
            self.assertEqual((report["differences"], len(report[key])), (1, 1))
            self.assertIn(("S3", 3), ends_of(report[key][0]))

    def test_the_plugin_follows_what_drain_and_jobs_write(self):
        self.simulate(SimTest.generate(self, "torus:5x5"))
        drain, traffic = self.sim.directory / "drain.txt", self.sim.directory / "traffic.txt"
        self.directory = self.sim.directory
        self.opensm = self.sim.start_opensm(options(f"drain={drain}", f"traffic={traffic}"))
        conf = ("-F", self.opensm.directory / "opensm.conf")

        def flows():
            self.change()
            return sum(cable["flows"] + cable["flows_back"] for cable in self.json("check", "--live")["cables"]
                       if ("S12", 3) in ends_of(cable))

        [part] = self.json("drain", "--live", "S12[3]", *conf)["parts"]
        self.assertEqual((part["flows_before"] > 0, part["flows_after"], flows()), (True, 0, 0))
        self.geolash("undrain", "--live", "S12[3]", *conf)
        self.assertGreater(flows(), 0)
        hosts = [host["name"] for host in Readback(self.sim).hosts]
        random.Random(1).shuffle(hosts)
        for job in range(5):
            self.geolash("jobs", "--live", ",".join(hosts[job::5]), "--job", job, "-o", traffic)
        before = self.json("check", "--live", *conf)["job_speed"]
        self.change()
        self.assertGreater(self.json("check", "--live", *conf)["job_speed"], before)

    def test_a_fixed_sl_stops_stock_lash_but_not_geolash(self):
        self.start("torus-5x5", stock("lash"))
        self.assert_has(self.json("simulate", "--live"), deadlocked=False)
        self.assert_has(self.json("simulate", "--live", "--sl=0", "--slots=50000", status=UNSAFE), deadlocked=True)
        self.restart()
        self.assert_has(self.json("simulate", "--live", "--sl=0", "--slots=50000"), deadlocked=False)

    def test_status_and_shape_name_a_lost_cable(self):
        self.start("torus-5x5")
        peer = tuple(Readback(self.sim).link("S12", 3)["peer"])
        self.change('Unlink "S12"[3]')
        status = self.json("status", self.opensm.directory)
        self.assert_has(status, verdict="deadlock-free", switches=25)
        for report in (status, self.json("shape", "--live")):
            self.assertEqual([ends_of(cable) for cable in report["missing_links"]], [{("S12", 3), peer}])


class SecondOpinion(CliTest):
    def ibdmchk(self, extra):
        # It crashes after its verdict, so its status says nothing.
        return subprocess.run(
            "ulimit -c 0; exec ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs -M"
            f" {extra} -c opensm-path-sl.dump -d opensm-slvl.dump", shell=True, cwd=self.directory,
            capture_output=True, text=True, timeout=120, check=False).stdout

    def test_ibdmchk_accepts_the_written_tables_only_with_their_sls(self):
        # With -a it takes a switch's SL for a VL, and crashes if SLs are folded.
        for flags, extra in (([], "-a"), (["--vls=2", "--qos"], "")):
            hosts = self.json("route", TOPOLOGIES / "torus-6x6.net", "-o", ".", "--sls=16",
                              *flags)["end_ports"]
            self.assertRegex(self.ibdmchk(extra), rf"(?s)Scanned:{hosts * (hosts - 1)} CA to CA paths"
                                             r".*-I- no credit loops found")
            sls = self.directory / "opensm-path-sl.dump"
            sls.write_text(re.sub(r"\d+\n", "0\n", sls.read_text()))
            self.assertIn("-E- credit loops in routing", self.ibdmchk(extra))


class Doctor(CliTest):
    GOOD = "event_plugin_name geolash\nrouting_engine geolash,no_fallback\n"

    def launch(self, arguments, env=os.environ):
        """On a fabric without a subnet manager, so that no real adapter is asked."""
        with simulator.Simulator(TOPOLOGIES / "one-switch.net") as sim:
            return super().launch(arguments, env={**env, **sim.client_variables()})

    def findings(self, conf, *arguments, library=PLUGIN_DIR, status=0):
        """The checks that are not ok, as "level check: message" lines."""
        variables = {**os.environ, "LD_LIBRARY_PATH": str(library), "OSM_CACHE_DIR": str(self.directory),
                     "PATH": f"{os.path.dirname(simulator.OPENSM) or '/usr/sbin'}:{os.environ['PATH']}"}
        report = self.json("doctor", "-F", self.write("opensm.conf", conf), *arguments,
                           env=variables, status=status)
        self.assertIn("library", [check["check"] for check in report["checks"]])
        return "\n".join("{level} {check}: {message}".format(**check)
                         for check in report["checks"] if check["level"] != "ok")

    def test_good_set_ups(self):
        for conf, *arguments in (
            ((SOURCE / "doc" / "opensm.conf.example").read_text(),),
            (self.GOOD.replace("\n", " # why\r\n").replace("name ", "name\t"),),
            ("routing_engine minhop\nroot_guid_file (null)\n" + self.GOOD,),
            ('event_plugin_name "other,geolash"\nevent_plugin_options other=1 geolash.sls=1\n',
             "-R", "geolash,no_fallback"),
        ):
            self.assertEqual(self.findings(conf, *arguments), "")

    def test_configurations_that_fail(self):
        for conf, finding in (
            ("#" + self.GOOD, "error event_plugin_name"),
            ("\ufeff" + self.GOOD, "error event_plugin_name"),
            (self.GOOD + "event_plugin_name a,b,geolash", "error event_plugin_name: .*first comma"),
            (self.GOOD + "routing_engine lash", "error routing_engine"),
            (self.GOOD + "event_plugin_options geolash.sl=1", "error event_plugin_options: .*sl=1"),
        ):
            self.assertRegex(self.findings(conf, status=UNSAFE), finding)

    def test_risky_settings_only_warn(self):
        for lines, key in (
            ("routing_engine geolash", "routing_engine"),
            ("routing_engine ftree,geolash,no_fallback", "routing_engine"),
            ("use_ucast_cache TRUE", "use_ucast_cache"), ("root_guid_file absent", "files"),
            ("max_op_vls 3\nlash_start_vl 4", "lash_start_vl"),
            ("max_op_vls 1\nevent_plugin_options geolash.classes=2", "max_op_vls"),
            ("avoid_throttled_links TRUE", "avoid_throttled_links"),
            ("scatter_ports 8", "scatter_ports"), ("event_plugin_options geolash.detours=1", "lmc"),
            ("event_plugin_options geolash.sls=16", "geolash.sls"),
            ("sweep_interval 0\nsweep_on_trap FALSE", "sweep_on_trap"),
        ):
            self.assertRegex(self.findings(self.GOOD + lines), f"^warning {key}: .*$")

    def test_what_only_per_pair_layers_override(self):
        for lines, key in (("max_op_vls 2", "qos"), ("qos TRUE\nqos_swe_sl2vl 0,0", "qos_swe_sl2vl"),
                           ("sm_sl 2", "sm_sl"), ("perfmgr TRUE", "perfmgr")):
            self.assertEqual(self.findings(self.GOOD + lines), "")
            self.assertRegex(self.findings(f"{self.GOOD}{lines}\nevent_plugin_options geolash.sls=8"),
                             f"\nwarning {key}: ")

    def test_without_a_file_named_it_reads_the_one_that_opensm_would(self):
        conf = self.write("rdma-opensm.conf", self.GOOD)
        opensm = self.write("opensm", "#!/bin/sh\necho OpenSM 3.3.24\n"
                                      f"echo '   {conf} will be used (if exists).'\n")
        opensm.chmod(0o755)
        self.assertRegex(self.text("doctor", "--opensm", opensm, status=UNSAFE),
                         f"ok +config +{conf}\nok +event_plugin_name")
        self.assertRegex(self.launch(["doctor"]).stdout, r"config .*/opensm\.conf")

    def test_libraries_that_opensm_would_skip(self):
        plugin = (PLUGIN_DIR / "libgeolash.so").read_bytes()
        for content, finding in (
            (b"not a library" * 99, "no loadable libgeolash.so"),
            (plugin.replace(b"OpenSM 3.", b"OpenSM 9."), r"built for OpenSM 9\..*OpenSM 3\."),
            (plugin.replace(b"osm_register_external", b"osm_register_eternal_"), "undefined symbol"),
        ):
            self.write("libgeolash.so", content)
            self.assertRegex(self.findings(self.GOOD, library=self.directory, status=UNSAFE),
                             f"^error library: .*{finding}")

    def test_a_missing_opensm(self):
        self.assertRegex(self.text("doctor", "-F", self.write("conf", self.GOOD), "--opensm",
                                   "./absent", status=UNSAFE), "error +opensm +cannot run ./absent")


if __name__ == "__main__":
    main()
