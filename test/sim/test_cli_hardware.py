#!/usr/bin/python3
"""The command on ports that answer as real ones do, and ibsim's do not."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

from clitest import GEOLASH, UNSAFE, CliTest
from readback import Readback
from simtest import SimTest, main
from wire import PORT_INFO, Wire

# Places in PortInfo, as a byte and its bits.
STATE, VL_CAP, OPERATIONAL_VLS = (32, 0x0F), (37, 0xF0), (43, 0xF0)


class Tapped(SimTest, CliTest):
    def launch(self, arguments, **how):
        return self.sim.run(GEOLASH, *arguments, check=False, variables=self.wire.variables, **how)

    def start(self, topology, settings=None, files=None):
        super().start(topology, settings, files)
        self.directory = self.sim.directory
        self.wire = Wire(self.directory, Path())
        self.fabric = Readback(self.sim)

    def guid(self, name):
        """Of the node.  ibsim gives an adapter's port the next one."""
        end = self.fabric.end(name)
        return end["guid"] - bool(end["port"])


class BasePort0(Tapped):
    def test_without_a_state_or_vls_it_is_healthy(self):
        self.start("ring-7")
        for field in (STATE, VL_CAP, OPERATIONAL_VLS):
            for switch in self.fabric.switches:
                self.wire.patch(PORT_INFO, *field, 0, modifier=0, node=self.guid(switch))
        for command, *more in (["check"], ["route"], ["shape"], ["faults"], ["simulate", "--slots=100"],
                               ["paths", "H1", "S4"]):
            self.assert_has(self.json(command, "--live", *more), complete=True, unseen=[])

    def test_one_that_does_not_answer_is_still_named(self):
        self.start("ring-7")
        self.wire.refuse("get", PORT_INFO, modifier=0, node=self.guid("S3"))
        self.assertIn('"S3" did not answer', self.json("shape", "--live", status=UNSAFE)["unseen"][0])


if __name__ == "__main__":
    main()
