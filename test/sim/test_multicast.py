#!/usr/bin/python3
"""Multicast trees reach their members and close no loop with unicast."""

from readback import Readback
from simtest import SimTest, main, options


class Multicast(SimTest):
    def await_tree(self, mlid, members):
        """Joins take effect a moment after the SA has answered."""
        def settled():
            fabric = Readback(self.sim)
            return all(fabric.receivers(mlid, sender) | {sender["name"]} == names
                       for sender in members)

        names = {member["name"] for member in members}
        self.opensm.wait_until(settled, f"a tree for {sorted(names)}")

    def assert_pruned(self, fabric, mlid):
        """No switch is a dead end."""
        for name, switch in fabric.switches.items():
            self.assertNotEqual(len(switch["mft"].get(mlid, ())), 1, name)

    def test_joins_leaves_and_faults(self):
        for settings in ({}, {"max_op_vls": 1}, {"qos": True, "max_op_vls": 2}):
            with self.subTest(**settings):
                self.start("torus-5x5", settings)
                first = self.assert_safe()
                hosts, few = first.hosts, [first.end(name) for name in ("H13", "H14", "S18")]
                groups = {self.join(1, hosts): hosts, self.join(2, few): few}
                wide = next(iter(groups))
                self.check_groups(groups, first)
                self.join(1, hosts[:20], leave=True)
                groups[wide] = hosts[20:]
                self.check_groups(groups, first)
                self.join(1, hosts[:20])
                groups[wide] = [host for host in hosts if host["switch"] != "S12"]
                self.change('Unlink "S12"', 'Unlink "S1"[4]', 'Unlink "S5"[2]')
                self.check_groups(groups, first)

    def check_groups(self, groups, first):
        for mlid, members in groups.items():
            self.await_tree(mlid, members)
        self.opensm.sweep()  # Waits for the last block of the tables.
        fabric = self.assert_safe(first.sls, dict.fromkeys(groups, 0))
        for mlid in groups:
            self.assert_pruned(fabric, mlid)

    def test_returning_switch_forgets_the_groups_that_it_had(self):
        self.start("torus-5x5")
        hosts = Readback(self.sim).hosts
        mlid = self.join(1, hosts)
        self.await_tree(mlid, hosts)
        self.change('Unlink "S12"', 'Unlink "S24"')
        self.change('ReLink "S12"', 'ReLink "S24"')
        self.assert_pruned(fabric := self.assert_safe(groups={mlid: 0}), mlid)
        for name in ("S12", "S24"):
            self.assertNotIn(1, fabric.switches[name]["mft"].get(mlid, ()))

    def test_group_on_any_sl_gets_room_or_a_warning(self):
        for sl in (1, 3, 6):
            with self.subTest(sl=sl):
                self.start("torus-5x5")
                first = self.assert_safe()
                mlid = self.join(7, first.hosts, sl=sl)
                self.await_tree(mlid, first.hosts)
                self.opensm.sweep()
                warned = f"ff12::7 of partition 'Default' is on SL {sl}" in self.opensm.log()
                after = self.assert_safe(groups={} if warned else {mlid: sl})
                self.assertEqual(after.sls, first.sls)
                self.assertFalse(warned and sl == 6, "an idle VL has room for any tree")

    def test_new_layout_from_the_console_rebuilds_the_trees(self):
        self.simulate("torus-5x5")
        self.sim.command('Unlink "S1"')
        self.opensm = self.sim.start_opensm({"console": "local"})
        self.change('ReLink "S1"')
        hosts = Readback(self.sim).hosts
        mlid = self.join(1, hosts)
        self.await_tree(mlid, hosts)
        (path,) = self.opensm.directory.glob("*.sls")
        path.with_name(f"{path.name}.fresh").touch()
        print("reroute", file=self.opensm.process.stdin, flush=True)
        self.opensm.wait_up(self.opensm.wait_for_log("afresh as asked").index("afresh as asked"))
        self.assert_safe(groups={mlid: 0})

    def test_one_sl_mode_takes_groups_on_several_sls(self):
        self.start("torus-5x5", options("sls=1"))
        hosts = Readback(self.sim).hosts
        groups = {self.join(sl + 1, hosts, sl=sl): sl for sl in (0, 2)}
        for mlid in groups:
            self.await_tree(mlid, hosts)
        self.opensm.sweep()
        self.assert_safe(Readback(self.sim).fixed_sl(2), groups)
        self.assert_silent(self.opensm.log(), "multicast")


if __name__ == "__main__":
    main()
