#!/usr/bin/python3
"""What real switches and sites do, and ibsim does not."""

import random

from readback import Readback
from simtest import PER_PAIR, TapTest, main, options, status_of, stock
from wire import (IGNORES_IN_PORT, LFT, LOST, PORT_INFO, REFUSED, SETS_MANY_TURNS, SL2VL, SWITCH_INFO,
                  TAKEN_BUT_REFUSED, VL_ARBITRATION)

ALL_OUT_PORTS, ALL_IN_PORTS = 1 << 16, 1 << 17


class Hardware(TapTest):
    def sets(self, attribute):
        return [packet for packet in self.wire.take() if (packet.kind, packet.attribute) == ("set", attribute)]

    def offer_bulk(self, how):
        self.wire.patch(SWITCH_INFO, 11, 1, 1)
        self.wire.play_sl2vl(how)

    def test_switches_that_are_powered_on_in_any_order_open_no_loop(self):
        self.simulate(self.generate("torus:6x6,hosts=1"))
        names = [f"S{number}" for number in range(1, 36)]
        for name in names:
            self.sim.command(f'Unlink "{name}"')
        self.opensm = self.sim.start_opensm(options("keep_flapping=1"))
        self.sls = (0,)
        for name in random.Random(2).sample(names, len(names)):
            log = self.change(f'ReLink "{name}"')
            self.assert_hitless(log, may_halt=True)
            self.assertNotRegex(log, "cannot exclude|only the SA's")


if __name__ == "__main__":
    main()
