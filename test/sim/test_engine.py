#!/usr/bin/python3
"""Loading, and routes on whole fabrics."""

import collections
import itertools
import re

from readback import Readback, has_cycle
from simtest import (DUMP_TABLES, GEOLASH, PER_PAIR, TOPOLOGIES, SimTest, main, options,
                     status_of, stock, warnings_in)


class Loading(SimTest):
    def test_flag_selects_the_engine(self):
        self.simulate("ring-7")
        opensm = self.sim.start_opensm({"routing_engine": None}, arguments=["-R", "geolash"])
        self.assertIn("geolash tables configured on all switches", opensm.log())
        self.assert_safe()

    def test_loaded_but_not_selected_says_so(self):
        log = self.start("ring-7", {"routing_engine": None})
        self.assert_warns(log, "minhop routed this fabric.*routing_engine")
        self.assertEqual(status_of(self.opensm)["verdict"], "other-engine")
        self.opensm.stop()

    def test_log_block_is_flushed_and_true(self):
        self.simulate("torus-5x5")
        self.sim.settings = PER_PAIR
        self.opensm = self.sim.start_opensm({"force_log_flush": False}, wait=False)
        log = self.opensm.wait_for_log("use SL 0 are")
        self.assertIn("shape: 5x5 torus (switches 25, links 50, end ports 25, LIDs 50)", log)
        self.assertRegex(log, r"deadlock-free in [\d.]+ s; .* use SL 0 are NOT safe")
        self.opensm.stop()
        self.opensm = self.sim.start_opensm()
        fabric = self.assert_safe()
        n_sls, n_vls = len(set(fabric.sls.values())), len(fabric.vls_between_switches(fabric.sls))
        self.assertIn(f"{n_sls} SLs on {n_vls} of 8 VLs, stretch 1.000", self.opensm.log())
        self.assertTrue(has_cycle(fabric.unicast_waits(fabric.fixed_sl(0))))
        self.assert_warns(self.opensm.log(), "UCX.*remove geolash.sls")

    def test_bad_options_draw_one_line_each(self):
        self.start("ring-7", {"event_plugin_options": "geolash.sl=1 other=3 geolash.threads=many"})
        self.opensm.sweep()
        self.assert_warns(self.opensm.log(), "unknown option 'geolash.sl=1'")
        self.assert_warns(self.opensm.log(), "malformed option 'geolash.threads=many'")
        self.assertEqual(sum("option '" in text for text in status_of(self.opensm)["warnings"]), 2)
        self.assert_safe()

    def test_fabric_without_switches(self):
        self.start("one-switch")
        self.opensm.stop()
        self.sim.command('Unlink "S0"')
        self.sim.command('Link "H0_0"[1] "H0_1"[1]')
        opensm = self.sim.start_opensm(host="H0_0")
        self.assertEqual(warnings_in(opensm.log()), [])
        opensm.stop()


class Routes(SimTest):
    settings = PER_PAIR

    def test_every_topology_gets_shortest_safe_routes(self):
        names = sorted(path.stem for path in TOPOLOGIES.glob("*.net"))
        self.assertGreater(len(names), 5)
        for name in names:
            with self.subTest(name):
                log = self.start(name, DUMP_TABLES)
                self.assertIn("geolash tables configured on all switches", log)
                fabric = self.assert_safe()
                self.assertEqual(fabric.longest_detour(), 0)
                safe_on_sl0 = not has_cycle(fabric.unicast_waits(fabric.fixed_sl(0)))
                self.assertEqual(status_of(self.opensm)["safe_on_sl0"], safe_on_sl0)
                if name != "oddities":  # ibdmchk knows no routers.
                    self.assertFalse(fabric.ibdmchk_finds_loop(self.opensm.directory))
                self.opensm.stop()

    def test_default_is_safe_on_any_sl_with_or_without_qos_or_a_sound_option(self):
        for name, settings in (("torus-6x6", {}), ("torus-5x5", {"qos": True}),
                               ("ring-7", options("sl=16")), ("petersen", {"max_op_vls": 2})):
            with self.subTest(name):
                self.simulate(name)
                self.sim.settings = {}
                log = self.sim.start_opensm(settings).log()
                self.assertIn("; safe on any SL", log)
                self.assert_silent(log, "UCX|saved SLs")
                fabric = self.assert_safe_on_any_sl()
                self.assertGreater(len(fabric.vls_between_switches(fabric.fixed_sl(0))), 1)
                for sl in (1, 15):
                    self.assertEqual(set(fabric.ask_sls(sorted(fabric.owner)[:9], sl=sl).values()), {sl})

    def test_ibdmchk_confirms_each_construction_on_sl0_and_on_the_sas_sls(self):
        for spec, vls in (("torus:8x8,hosts=1", 4), ("torus:7x3,hosts=4,trunk=2", 2),
                          ("dragonfly:4x2,hosts=1", 4), ("slimfly:5,hosts=1", 2)):
            with self.subTest(spec):
                self.simulate(self.generate(spec))
                self.sim.settings = DUMP_TABLES | {"max_op_vls": vls}
                opensm = self.sim.start_opensm()
                self.assertIn("(folded)", opensm.log())
                fabric = Readback(self.sim)
                self.assertFalse(fabric.ibdmchk_finds_loop(opensm.directory))
                self.assertFalse(fabric.ibdmchk_finds_loop(opensm.directory, fabric.fixed_sl(0)))

    def test_control_minhop_fails_both_checks(self):
        self.start("torus-5x5", stock("minhop") | DUMP_TABLES)
        self.assertRaisesRegex(AssertionError, "credit loop", self.assert_safe)
        self.assertTrue(Readback(self.sim).ibdmchk_finds_loop(self.opensm.directory))

    def test_hop_matrices_equal_opensms_own(self):
        for name in ("torus-5x5", "fat-tree", "oddities"):
            with self.subTest(name):
                self.start(name, {"lmc": 1} | DUMP_TABLES)
                dump = self.opensm.directory / "opensm-lid-matrix.dump"
                ours = dump.read_text()
                dump.unlink()
                self.restart({"lmc": 1} | stock("minhop") | DUMP_TABLES)
                self.assertIn("portguid", ours)
                self.assertEqual(ours, dump.read_text())

    def test_path_sl_dump_matches_the_sa(self):
        self.start("torus-5x5", DUMP_TABLES)
        fabric = Readback(self.sim)
        lid_of = {end["node_guid"]: end["lids"][0] for end in fabric.ends}
        dump = self.opensm.directory / "opensm-path-sl.dump"
        rows = map(str.split, dump.read_text().splitlines())
        self.assertEqual({(lid_of[int(guid, 16)], int(dlid)): int(sl) for guid, dlid, sl in rows},
                         fabric.sls)
        self.restart(DUMP_TABLES | {"routing_engine": "updn"})
        self.assertFalse(dump.exists())

    def test_check_takes_the_dumped_sls_also_from_a_single_sweep(self):
        self.simulate("torus-5x5")
        opensm = self.sim.start_opensm(DUMP_TABLES, arguments=["-o"], wait=False)
        self.assertEqual(opensm.process.wait(self.sim.timeout), 0)
        self.sim.run(GEOLASH, "check", "--clients-ask-sa", opensm.directory)
        self.sim.start_opensm(DUMP_TABLES)
        self.sim.run(GEOLASH, "check", "--clients-ask-sa", opensm.directory)

    def test_tables_ignore_threads_and_the_place_of_the_sm(self):
        self.start("torus-5x5", options("threads=1"))
        first = Readback(self.sim).tables()
        self.opensm.stop()
        next(self.opensm.directory.glob("*.sls")).unlink()
        self.sim.start_opensm(options("threads=5"), host="H13")
        self.assert_same(first, Readback(self.sim).tables())

    def test_one_vl_gives_detours_and_says_what_would_help(self):
        log = self.start("ring-7", {"max_op_vls": 1})
        self.assertGreater(self.assert_safe().longest_detour(), 0)
        self.assert_warns(log, r"longer than the shortest.* 2 VLs would remove")

    def test_fdr10_carries_more_than_qdr(self):
        def loads(settings):
            self.start("fdr10-beside-qdr", settings)
            fabric = Readback(self.sim)
            count = collections.Counter(fabric.switches["S0"]["lft"][host["lids"][0]]
                                        for host in fabric.hosts if host["switch"] == "S1")
            return count[19], count[20]

        self.assertEqual(loads({}), (8, 10))
        self.assertEqual(loads({"fdr10": 0}), (9, 9))  # OpenSM then sees two QDR cables.


class Multipath(SimTest):
    settings = PER_PAIR

    def test_get_table_returns_every_mix_of_offsets_on_one_sl(self):
        self.start("mesh-4x4", {"lmc": 2})
        fabric = self.assert_safe()
        source, target = fabric.end("H0"), fabric.end("H10")
        links = [{(at, out) for at, _, out in fabric.path(source["lids"][0], lid)[:-1]}
                 for lid in target["lids"]]
        self.assertTrue(any(a.isdisjoint(b) for a, b in itertools.combinations(links, 2)))

        # ibsim cuts the reply short, so the records are read from the SA's own log.
        start = len(self.restart({"lmc": 2, "log_flags": "0x0b"}))
        gids = [f"fe80::{end['guid'] >> 16:x}:{end['guid'] & 0xffff:x}" for end in (source, target)]
        self.sim.run("saquery", "PR", "--sgid", gids[0], "--dgid", gids[1])
        log = self.opensm.wait_for_log("Returning 16 records", start)
        pairs = re.findall(r"pr_rcv_get_lid_pair_path: Src LID (\d+), Dest LID (\d+)", log)
        self.assertEqual({(int(a), int(b)) for a, b in pairs},
                         set(itertools.product(source["lids"], target["lids"])))
        self.assertEqual({int(sl) for sl in re.findall(r"Path params:.* sl = (\d+)", log)},
                         {fabric.sls[source["lids"][0], target["lids"][0]]})

    def test_each_port_is_routed_by_its_own_range(self):
        for enhanced, n_lids in ((False, 1), (True, 4)):
            with self.subTest(lmc_esp0=enhanced):
                self.start("enhanced-port0", {"lmc": 2, "lmc_esp0": enhanced})
                self.assertEqual(len(self.assert_safe().end("S3")["lids"]), n_lids)

    def test_largest_lmc(self):
        self.start("ring-7", {"lmc": 7})
        fabric = Readback(self.sim)
        sls = fabric.ask_sls([end["lids"][-1] for end in fabric.ends])
        everywhere = {(a, lid): sl for (a, b), sl in sls.items() for lid in fabric.owner[b]["lids"]}
        self.assertEqual(len(fabric.owner), 7 * 129)
        self.assertFalse(has_cycle(fabric.unicast_waits(everywhere)))

    def test_detours_are_one_hop_and_only_by_option(self):
        for word, detour in (("detours=0", 0), ("detours=1", 1)):
            with self.subTest(word):
                self.assert_silent(self.start("petersen", {"lmc": 1} | options(word)), "longer")
                self.assertEqual(self.assert_safe().longest_detour(), detour)


if __name__ == "__main__":
    main()
