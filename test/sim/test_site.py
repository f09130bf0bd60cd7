#!/usr/bin/python3
"""Site configuration, other engines, and SL2VL tables."""

import re

from readback import Readback, has_cycle
from simtest import DUMP_TABLES, PER_PAIR, SOURCE, SimTest, main, options, status_of, stock

PARTITIONS = {"partitions.conf": "Default=0x7fff: ALL=full;\nstorage=0x2, sl=1: ALL=full;\n"}
STORAGE = 0x8002
POLICY = {"qos-policy.conf": "qos-levels\nqos-level\nname: DEFAULT\nsl: 3\nend-qos-level\n"
                             "end-qos-levels\n"}
TORUS_SEED = {"torus-2QoS.conf": "torus 5 5 1\nxp_link 0x200000 0x200005\n"
                                 "yp_link 0x200000 0x200001\n"}
TWO_VLS = {"qos": True, "max_op_vls": 2}


def host_lids(fabric):
    return [host["lids"][0] for host in fabric.hosts]


class RequestedSLs(SimTest):
    settings = PER_PAIR

    def test_one_sl_mode_grants_any_sl_that_has_a_vl(self):
        log = self.start("torus-5x5", options("sls=1") | {"qos": True, "sm_sl": 2}, PARTITIONS)
        self.assert_silent(log, "storage|sm_sl|UCX")
        fabric = self.assert_safe()
        lids = host_lids(fabric)[:6]
        self.assertEqual(set(fabric.sls.values()), {0})
        self.assertEqual(set(fabric.ask_sls(lids, pkey=STORAGE).values()), {1})
        self.assertEqual(set(fabric.ask_sls(lids, sl=7).values()), {7})
        for sl in (1, 7):
            self.assertFalse(has_cycle(fabric.unicast_waits(fabric.fixed_sl(sl))))

    def test_sl_that_a_port_may_discard_is_not_granted(self):
        self.start("fat-tree", options("sls=1") | {"max_op_vls": 3})
        fabric = self.assert_safe()
        granted = {sl for sl in range(16) if None not in fabric.ask_sls([1, 2], sl=sl).values()}
        self.assertEqual(granted, {0, 1, 2, 3})

    def test_traffic_to_the_sm_takes_the_pairs_sl(self):
        log = self.start("ring-7", {"sm_sl": 5, "log_flags": "0x0b"})
        fabric = Readback(self.sim)
        # ibsim forgets a port's SL towards the SM, so OpenSM's log must tell.
        told = {int(guid, 16): int(sl) for sl, guid in re.findall(r"SMSL to (\d+) .*GUID (\w+)", log)}
        sls = {end["guid"]: fabric.sls[end["lids"][0], fabric.end("S0")["lids"][0]]
               for end in fabric.ends}
        self.assertTrue(any(sls.values()))
        self.assertEqual({guid: told.get(guid, 0) for guid in sls}, sls)

    def test_sls_option_caps_them(self):
        self.start("torus-5x5", options("sls=2"))
        self.assertEqual(len(set(self.assert_safe().sls.values())), 2)

    def test_overridden_sls_are_named_once(self):
        self.start("torus-6x6", TWO_VLS | {"sm_sl": 2}, PARTITIONS | POLICY)
        self.opensm.sweep()
        for name in ("partition 'storage' asks for SL 1", "QoS level 'DEFAULT' asks for SL 3",
                     "'sm_sl' asks for SL 2"):
            self.assert_warns(self.opensm.log(), f"{name}.*remove geolash.sls")
        fabric = self.assert_safe()
        self.assert_same(fabric.sls, fabric.ask_sls(host_lids(fabric), pkey=STORAGE))

    def test_granted_sl_stays_safe_when_one_switch_grows_into_a_torus(self):
        self.simulate("torus-5x5")
        for port in range(2, 6):
            self.sim.command(f'Unlink "S0"[{port}]')
        self.opensm = self.sim.start_opensm()
        self.assertEqual(set(Readback(self.sim).ask_sls(sl=1).values()), {1})
        self.restart()
        self.change(*(f'ReLink "S0"[{port}]' for port in range(2, 6)))
        torus = self.assert_safe(Readback(self.sim).fixed_sl(1))
        self.assertEqual(set(torus.ask_sls(host_lids(torus), sl=1).values()), {1})

    def test_classes_have_vls_of_their_own(self):
        log = self.start("torus-5x5", {"qos": True} | options("classes=2"), PARTITIONS)
        self.assert_silent(log, "storage|classes")
        storage = Readback(self.sim).ask_sls(pkey=STORAGE)
        fabric = self.assert_safe(storage)
        self.assertEqual(fabric.longest_detour(), 0)
        self.assertTrue(fabric.vls_between_switches(storage)
                        .isdisjoint(fabric.vls_between_switches(fabric.sls)))

    def test_too_few_vls_for_the_classes(self):
        log = self.start("ring-7", {"max_op_vls": 1} | options("classes=2"))
        self.assert_warns(log, "2 classes got VLs for only 1.*takes every host link down")
        self.assert_safe()


class Settings(SimTest):
    def test_lash_start_vl(self):
        self.start("torus-5x5", {"lash_start_vl": 2, "do_mesh_analysis": True})
        fabric = self.assert_safe()
        self.assertEqual(min(fabric.vls_between_switches(fabric.sls)), 2)
        log = self.start("ring-7", {"lash_start_vl": 8})
        self.assert_warns(log, "lash_start_vl 8 is ignored")
        self.assert_safe()

    def test_ignored_settings_are_named(self):
        settings = {"port_search_ordering_file": "guids", "scatter_ports": 8,
                    "avoid_throttled_links": True}
        log = self.start("fat-tree", settings, {"guids": "0x200000\n"})
        for key in settings:
            self.assert_warns(log, f"^{key} is ignored")

    def test_custom_qos_tables_cannot_merge_or_starve_layers(self):
        tables = {"qos": True, "qos_sl2vl": ",".join("0" * 16), "qos_vlarb_high": "0:255",
                  "qos_vlarb_low": "0:1"}
        self.assert_warns(self.start("torus-5x5", tables | PER_PAIR), "settings are overridden")
        for link in self.assert_safe().links():
            self.assertEqual(link["low"][::2], list(range(8)))
            self.assertEqual(len(set(link["low"][1::2])), 1)
        self.assert_silent(self.start("torus-5x5", tables), "overridden")
        self.assert_safe_on_any_sl()

    def assert_shares(self, fabric, weights):
        """SLs 0 and 1 share no VL between switches, and have these shares of each link."""
        vls = [fabric.vls_between_switches(fabric.fixed_sl(sl)) for sl in (0, 1)]
        self.assertTrue(vls[0].isdisjoint(vls[1]))
        for link in fabric.links():
            low = dict(zip(link["low"][-2::-2], link["low"][::-2]))
            carriers = vls if "peer" in link else ({0}, {1})
            self.assertEqual([{low[vl] for vl in each} for each in carriers], [{w} for w in weights])
        return vls

    def test_weights_survive_a_rack_that_makes_the_routes_need_layers(self):
        self.simulate("ring-7")
        self.sim.command('Unlink "S3"')
        self.opensm = self.sim.start_opensm({"qos": True, "qos_vlarb_low": "0:64,1:192"})
        self.assertEqual(self.assert_shares(self.assert_safe(), (64, 192)), [{0, 2}, {1, 3}])
        self.assert_silent(self.change('ReLink "S3"'), "overridden")
        self.assert_shares(self.assert_safe_on_any_sl(), (64, 192))

    def test_sls_set_apart_get_layers_of_their_own_or_the_detour(self):
        weights = {"qos": True, "qos_vlarb_low": "0:64,1:192"}
        self.start("torus-5x5", weights)
        folded = self.assert_shares(self.assert_safe_on_any_sl(), (64, 192))
        self.assertGreater(len(folded[1]), 1)
        self.start("torus-5x5", weights | {"max_op_vls": 2})
        self.assertEqual(self.assert_shares(self.assert_safe_on_any_sl(), (64, 192)), [{0}, {1}])

    def test_sls_of_partitions_and_policies_stay_apart(self):
        self.start("torus-5x5", {"qos": True}, PARTITIONS | POLICY)
        fabric = self.assert_safe_on_any_sl()
        vls = [fabric.vls_between_switches(fabric.fixed_sl(sl)) for sl in (0, 1, 3)]
        self.assertEqual(len(set().union(*vls)), sum(map(len, vls)))
        self.assertEqual(set(fabric.sls.values()), {3})

    def test_tree_keeps_the_sites_qos_tables(self):
        log = self.start("fat-tree", {"qos": True, "qos_sl2vl": "0,5" + ",0" * 14,
                                      "qos_vlarb_low": "5:9"}, PARTITIONS)
        self.assert_silent(log, "overridden")
        storage = Readback(self.sim).ask_sls(pkey=STORAGE)
        fabric = self.assert_safe(storage)
        self.assertEqual(fabric.vls_between_switches(storage), {5})
        self.assertEqual(fabric.link("S0", 4)["low"][:2], [5, 9])


class ChangingVLs(SimTest):
    settings = PER_PAIR

    def test_max_op_vls_falls_and_rises(self):
        for qos in (False, True):
            with self.subTest(qos=qos):
                self.start("ring-7", {"qos": qos})
                first = self.assert_safe()
                self.opensm.configure({"max_op_vls": 1})
                log = self.opensm.sweep()
                narrow = self.assert_safe()
                moved = {first.sls[pair] for pair, sl in narrow.sls.items() if sl != first.sls[pair]}
                self.assertNotIn(0, moved)
                self.assertEqual("got a new SL" in log, bool(moved))
                self.opensm.configure({"max_op_vls": 4})
                self.opensm.sweep()
                self.assertEqual(self.assert_safe().sls, narrow.sls)

    def test_advice_on_detours_claims_only_what_is_known(self):
        log = self.start("ring-7", {"max_op_vls": 1} | options("sls=1"))
        self.assert_warns(log, "VLs would remove that with geolash.sls=16.*takes every host link down")
        self.change('Unlink "S3"[3]')
        self.assert_warns(self.change('ReLink "S3"[3]'), "longer than the shortest.*SLs were kept")

    def test_ports_that_start_with_one_vl(self):
        for qos in (False, True):
            with self.subTest(qos=qos):
                self.start("torus-5x5", stock("minhop") | {"max_op_vls": 1, "qos": True})
                self.sim.command('Unlink "S12"')  # It misses the change, and returns with one.
                self.restart({"qos": qos})
                first = self.assert_safe()
                self.assertGreater(len(first.vls_between_switches(first.sls)), 1)
                self.assert_silent(self.change('ReLink "S12"'), "new SL|fewer VLs")
                last = self.assert_safe()
                self.assert_same(first.sls, last.sls)
                self.assertEqual({link["vls"] for link in last.links()}, {8})


class OtherEngines(SimTest):
    settings = PER_PAIR

    def test_migration_from_torus_2qos_without_qos(self):
        self.start("torus-5x5", stock("torus-2QoS") | {"qos": True}, TORUS_SEED)
        left = Readback(self.sim).link("S6", 2)["sl2vl"][3]
        self.assertEqual(left[0], left[2])
        self.restart()
        self.assertEqual(self.assert_safe().link("S6", 2)["sl2vl"][3][:8], list(range(8)))

    def test_tree_after_tables_that_discard_or_starve_an_sl(self):
        for leftover in ({"qos_sl2vl": "15" + ",1" * 15},
                         {"qos_vlarb_low": "1:1", "qos_vlarb_high": "1:1"}):
            with self.subTest(**leftover):
                self.start("fat-tree", stock("minhop") | {"qos": True} | leftover)
                self.restart()
                self.assert_safe()

    def test_quiet_sweep_sends_no_table_again(self):
        for name in ("ring-7", "fat-tree"):
            with self.subTest(name):
                sending = "Setting (SLtoVL|VLArb)|Getting SLtoVL"
                self.assertRegex(self.start(name, {"log_flags": "0x0b"}), sending)
                self.assertNotRegex(self.opensm.sweep(), sending)

    def test_listed_after_an_engine_that_refuses(self):
        log = self.start("torus-5x5", {"routing_engine": "ftree,geolash,no_fallback"})
        self.assertIn("geolash tables configured", log)
        self.assertEqual(self.assert_safe().longest_detour(), 0)

    def test_following_another_engine_keeps_its_clients_safe(self):
        self.simulate("fat-tree")
        self.sim.command('Unlink "S7"')
        self.sim.command('Unlink "S8"')
        self.opensm = self.sim.start_opensm({"routing_engine": "ftree,geolash,no_fallback"})
        self.assertEqual(status_of(self.opensm)["verdict"], "other-engine")
        held = Readback(self.sim).sls
        # Recables it into a ring of leaves, whose shortest paths would loop on one SL.
        log = self.change('Unlink "S6"',
                          *(f'Link "S{leaf}"[5] "S{(leaf + 1) % 6}"[6]' for leaf in range(6)))
        self.assert_warns(log, "SLs from another engine")
        self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
        self.assertEqual(len(self.assert_safe(held).switches), 6)

    def test_example_configuration(self):
        text = (SOURCE / "doc/opensm.conf.example").read_text()
        log = self.start("torus-5x5", dict(re.findall(r"^(\w+) (.*)", text, re.MULTILINE)))
        self.assertIn("geolash tables configured", log)
        self.assert_silent(log, "ignored|overridden|turned off")
        self.assert_safe()


class Folding(SimTest):
    settings = PER_PAIR

    def test_torus_on_two_vls_through_a_fault(self):
        torus = self.generate("torus:7x7,hosts=1")
        self.assertIn("(folded)", self.start(torus, TWO_VLS | DUMP_TABLES))
        first = self.assert_safe()
        self.assertEqual(first.longest_detour(), 0)
        self.assertGreater(len(set(first.sls.values())), 2)
        self.assertFalse(first.ibdmchk_finds_loop(self.opensm.directory))
        self.change('Unlink "S6"[2]')
        last = self.assert_safe()
        self.assertEqual(last.sls, first.sls)
        self.assertFalse(last.ibdmchk_finds_loop(self.opensm.directory))

    def test_shortest_paths_on_one_sl(self):
        self.start("petersen", TWO_VLS | DUMP_TABLES | options("sls=1"))
        fabric = self.assert_safe()
        self.assertEqual((fabric.longest_detour(), set(fabric.sls.values())), (0, {0}))
        self.assertFalse(fabric.ibdmchk_finds_loop(self.opensm.directory))

    def test_without_qos_the_log_says_what_it_would_gain(self):
        self.assert_warns(self.start("torus-6x6", {"max_op_vls": 2}), "with 'qos TRUE', 2 VLs")
        self.assert_safe()

    def test_turning_qos_off_after_folding(self):
        self.start("torus-5x5", TWO_VLS)
        self.opensm.configure({"qos": False})
        self.opensm.sweep()
        self.assert_safe()

    def test_another_engine_needs_qos_once_after_folding(self):
        def tables():
            return {tuple(table[:2]) for link in Readback(self.sim).links()
                    for table in link["sl2vl"]}

        self.start("torus-5x5", TWO_VLS)
        self.restart(stock("minhop"))
        self.assertNotEqual(tables(), {(0, 1)})
        self.restart(stock("lash") | {"qos": True})
        self.assertEqual(tables(), {(0, 1)})
        self.assert_safe()


if __name__ == "__main__":
    main()
