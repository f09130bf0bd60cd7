#!/usr/bin/python3
"""Only what switches confirm is believed, and the status tells the present."""

import json

from simtest import GEOLASH, PER_PAIR, TapTest, main, simulator, status_of, stock
from readback import Readback
from wire import LFT, MFT, PORT_INFO, SL2VL, VL_ARBITRATION


class Refusals(TapTest):
    def test_a_few_refusals_are_made_good_within_the_sweep(self):
        self.start("torus-5x5", {"event_plugin_options": "geolash.keep_flapping=1", "qos": True})
        hosts = Readback(self.sim).hosts
        mlid = self.join(1, hosts)
        for attribute in (LFT, SL2VL, VL_ARBITRATION, MFT, PORT_INFO):
            self.change('Unlink "S9"[3]')
            self.wire.refuse("set", attribute, 6)
            self.assert_silent(self.change('ReLink "S9"[3]'), "did not")
            self.assertEqual(self.wire.refusals_left(), 0, attribute)
            self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
        self.assert_hitless(self.opensm.log())
        fabric = self.assert_safe(groups={mlid: 0})
        self.assertEqual(len(fabric.receivers(mlid, hosts[0])), len(hosts) - 1)

    def test_lasting_refusal_is_unconfirmed_until_a_periodic_sweep_gets_through(self):
        for attribute, name, table, qos in ((SL2VL, "H3", "SL2VL", False), (SL2VL, "H3", "SL2VL", True),
                                            (VL_ARBITRATION, "S3", "arbitration", True),
                                            (LFT, "S3", "forwarding", False)):
            with self.subTest(table, name=name, qos=qos):
                self.start("ring-7", {"qos": qos, "sweep_interval": 1})
                self.wire.refuse("set", attribute, node=Readback(self.sim).end(name)["node_guid"])
                self.change('Unlink "S3"')
                self.change('ReLink "S3"')
                self.assert_verdict("unconfirmed")
                self.assertRegex(self.opensm.log(), f"warning: .*'{name}'.* did not confirm.* {table}")
                self.wire.refuse_nothing()
                self.assert_verdict("deadlock-free")
                self.assert_safe_on_any_sl()

    def test_refused_multicast_block_after_a_join(self):
        self.start("ring-7")
        fabric = Readback(self.sim)
        self.wire.refuse("set", MFT, node=fabric.end("S3")["node_guid"])
        mlid = self.join(1, fabric.hosts)
        self.opensm.wait_for_log("did not confirm its multicast table")
        self.assert_verdict("unconfirmed")
        self.wire.refuse_nothing()
        self.opensm.sweep()
        self.assert_verdict("deadlock-free")
        self.assertEqual(len(Readback(self.sim).receivers(mlid, fabric.hosts[0])), 6)

    def test_port_that_will_not_tell_its_state_costs_no_sl_and_no_vl(self):
        self.start("torus-5x5", PER_PAIR)
        first = self.assert_safe()
        self.wire.refuse("get", PORT_INFO, 1, modifier=3)
        self.assertIn("(unchanged)", self.opensm.sweep())
        self.assertEqual(self.wire.refusals_left(), 0)
        self.wire.refuse("get", PORT_INFO, modifier=3, node=first.end("S9")["node_guid"])
        self.assert_warns(self.opensm.sweep(), "port 3 of switch 'S9' .* did not tell its state")
        self.wire.refuse_nothing()
        self.opensm.sweep()
        last = self.assert_safe()
        self.assertEqual((last.sls, {link["vls"] for link in last.links()}), (first.sls, {8}))

    def test_link_that_will_not_become_active_carries_no_route(self):
        self.start("torus-5x5")
        self.change('Unlink "S9"[3]')
        without = Readback(self.sim)
        self.wire.refuse("set", PORT_INFO, modifier=3, node=without.end("S9")["node_guid"])
        log = self.change('ReLink "S9"[3]')
        self.assert_warns(log, "port 3 of switch 'S9' .* did not become active, so no route")
        self.assertEqual(status_of(self.opensm)["verdict"], "unconfirmed")
        self.assertEqual(Readback(self.sim).tables(), without.tables())
        self.wire.refuse_nothing()
        self.assert_hitless(self.opensm.sweep())
        self.assertEqual(status_of(self.opensm)["verdict"], "deadlock-free")
        self.assertIn(3, self.assert_safe().switches["S9"]["lft"])


class Status(TapTest):
    def test_it_fails_once_opensm_stops_or_runs_another_engine(self):
        self.start("ring-7")
        self.assertEqual(self.ask(self.opensm), ("deadlock-free", 0))
        self.opensm.kill()
        self.assertEqual(self.ask(self.opensm), ("stopped", 1))
        self.opensm = self.sim.start_opensm()
        self.assertEqual(self.ask(self.opensm), ("deadlock-free", 0))
        self.restart(stock("minhop"))
        self.assertEqual(self.ask(self.opensm), ("stopped", 1))
        self.restart({"routing_engine": "minhop"})
        self.assertEqual(self.ask(self.opensm), ("other-engine", 1))

    def test_it_passes_on_a_standby(self):
        self.start("ring-7", {"sm_priority": 9})
        standby = self.sim.start_opensm({"sminfo_polling_timeout": 1_000_000}, name="standby",
                                        host="H3", wait=False)
        standby.wait_for_log(simulator.STANDBY)
        standby.wait_until(lambda: self.ask(standby) == ("standby", 0), "a standby's status")

    def test_it_passes_on_a_subnet_without_switches(self):
        self.simulate("one-switch")
        self.sim.command('Unlink "S0"')
        self.sim.command('Link "H0_0"[1] "H0_1"[1]')
        self.assertEqual(self.ask(self.sim.start_opensm(host="H0_0")), ("no-switches", 0))

    def test_path_too_long_for_the_sa_fails_and_names_the_remedy(self):
        ring = self.generate("torus:68,hosts=1")
        log = self.start(ring, {"max_op_vls": 1})
        self.assert_warns(log, r"longest path has 6\d hops.*no record.*geolash.sls=16")
        self.assertEqual(self.ask(self.opensm), ("too-long", 1))
        self.start(ring, PER_PAIR)
        self.assertEqual(self.ask(self.opensm), ("deadlock-free", 0))

    def test_lost_switch_and_its_hosts_are_named_also_after_a_restart(self):
        self.start("fat-tree")
        hosts = sorted(host["name"] for host in Readback(self.sim).hosts if host["switch"] == "S2")
        for log in (self.change('Unlink "S2"'), self.restart()):
            self.assert_warns(log, f"switch 'S2' .* is lost, with {len(hosts)} host ports: '{hosts[0]}'")
        (lost,) = status_of(self.opensm)["lost_switches"]
        self.assertEqual([host["description"] for host in lost["hosts"]], hosts)
        text = self.sim.run(GEOLASH, "status", self.opensm.directory).stdout
        self.assertRegex(text, f'Lost +switch "S2" .*"{hosts[-1]}"\n')
        self.assertNotIn("Missing", text)
        self.change('ReLink "S2"')
        self.assertEqual(status_of(self.opensm)["lost_switches"], [])

    def test_names_cannot_reorder_the_log_or_the_status(self):
        name = "S3\u202eevil"
        self.start(self.text_of("ring-7").replace('"S3"', f'"{name}"'))
        self.wire.refuse("set", LFT)
        log = self.change('Unlink "S4"')
        said = "".join(line for line in log.splitlines() if "geolash:" in line)
        self.assertIn("'S3", said)
        self.assertNotIn("\u202e", said + json.dumps(status_of(self.opensm), ensure_ascii=False))


if __name__ == "__main__":
    main()
