"""Runs geolash watch on a simulated fabric, and plays traffic into the ports' counters."""

import collections
import json
import random
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simulator import Daemon, OpenSM

Port = tuple[str, int]
Event = dict[str, Any]

WORDS_A_SECOND = 250_000_000  # Of a 4x SDR link.
CABLE = re.compile(r"^SW +\d+ +(\d+) .* - (SW|CA) +(\d+) +\d+ \w+ \( '(.*)' - '(.*)' \)", re.MULTILINE)


class Watch(Daemon):
    """With a round each second, on the subnet manager's host."""

    def __init__(self, opensm: OpenSM, command: Path, *options: str,
                 variables: Mapping[str, str] | None = None) -> None:
        sim = opensm.simulator
        super().__init__([command, "watch", "-F", "opensm.conf", "--interval", "1", "--json", *options],
                         {**sim.client_variables(), "OSM_CACHE_DIR": str(opensm.directory), **(variables or {})},
                         opensm.directory, sim.timeout)

    def events(self, kind: str | None = None) -> list[Event]:
        lines = re.findall(r"^(\{.*)\n", self.output.read(), re.MULTILINE)
        return [event for event in map(json.loads, lines) if kind in (None, event["event"])]

    def next_round(self) -> Event:
        seen = len(self.events("round"))
        self.wait_until(lambda: len(self.events("round")) > seen, "a round")
        return self.events("round")[-1]


class Rings:
    """Jobs on hosts all over the fabric.  Each runs at the speed of its slowest flow."""

    def __init__(self, opensm: OpenSM, size: int, seed: int) -> None:
        self.sim, self.random = opensm.simulator, random.Random(seed)
        self.peer: dict[Port, str] = {}
        self.hosts: dict[int, Port] = {}  # By LID.
        for port, kind, lid, switch, peer in CABLE.findall(self.sim.run("ibnetdiscover", "-p").stdout):
            self.peer[switch, int(port)] = peer
            if kind == "CA":
                self.hosts[int(lid)] = switch, int(port)
        lids = self.random.sample(sorted(self.hosts, key=self.hosts.__getitem__), len(self.hosts))
        self.rings = [lids[first:first + size] for first in range(0, len(lids), size)]
        self.words: collections.Counter[tuple[Port, str]] = collections.Counter()

    def paths(self, ring: Sequence[int], tables: dict[str, dict[int, int]]) -> list[list[Port]]:
        paths = []
        for sender, receiver in zip(ring, [*ring[1:], ring[0]]):
            switch, path = self.hosts[sender][0], []
            while switch in tables:
                path.append((switch, tables[switch][receiver]))
                switch = self.peer[path[-1]]
            paths.append(path)
        return paths

    def play_a_second(self) -> float:
        """Over the tables that the switches hold.  Returns the rings' mean speed."""
        dumps = re.findall(r"\((.*)\):\n.*\n.*\n((?:0x.*\n)*)", self.sim.run("dump_fts", "-n").stdout)
        tables = {switch: {int(lid, 16): int(port) for lid, port in re.findall(r"(0x\w+) (\d+)", rows)}
                  for switch, rows in dumps}
        routes = [[port for path in self.paths(ring, tables) for port in path] for ring in self.rings]
        flows = collections.Counter(port for ports in routes for port in ports)
        speeds = [1 / max(flows[port] for port in ports) for ports in routes]
        for ring, ports, speed in zip(self.rings, routes, speeds):
            words = int(speed * self.random.uniform(0.7, 0.9) * WORDS_A_SECOND)
            for counter in [*((port, "Xmit") for port in ports), *((self.hosts[lid], "Rcv") for lid in ring)]:
                self.words[counter] += words
        self.sim.commands([f'PerformanceSet "{switch}"[{port}] PortCountersExtended.Port{way}Data={count}'
                           for ((switch, port), way), count in self.words.items()])
        return sum(speeds) / len(speeds)
