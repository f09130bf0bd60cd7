"""Times the way from the start of routing to the last confirmed table, under ibsim.

For each event and engine it prints when the last route between hosts works again, when all
tables are confirmed, how long the SA waits, and the packets for forwarding, SL2VL and arbitration.
"""

import argparse
import collections
import random
import re
import sys
import time
from collections.abc import Callable, Iterator

from common import BUILD, GEOLASH, NoResult, Table, figure, output_of, run_comparison
from engines import applies, torus_conf, torus_sizes
from simulator import OpenSM, Settings, Simulator, SimulatorError
from wire import LFT, NODE_INFO, PORT_INFO, SL2VL, VL_ARBITRATION, Packet, Wire

FABRICS = ["torus:6x6x6", "fattree:8x3,hosts=8"]
ENGINES: dict[str, Settings] = {
    "geolash": {"event_plugin_options": "geolash.drain=drain geolash.traffic=traffic"},
    "torus-2QoS": {"event_plugin_name": None, "qos": True},
    "ftree": {"event_plugin_name": None},
    "minhop": {"event_plugin_name": None},
}
SWITCH, ACTIVE, NO_PORT = 2, 4, 255
JOB_SIZE = 128  # Enough for its flows to meet.

Port = tuple[int, int]  # A node and its port.


class Fabric:
    """What the packets so far tell of cables and forwarding tables."""

    def __init__(self) -> None:
        self.peer: dict[Port, Port] = {}
        self.switches: set[int] = set()
        self.active_since: dict[Port, float] = {}
        self.hosts: dict[int, Port] = {}  # By LID: the switch port that it is behind.
        self.ports: dict[int, dict[int, int]] = collections.defaultdict(dict)  # By LID and switch.

    def hear(self, answer: Packet) -> Iterator[tuple[int, int]]:
        """Yields the LID and the old port of each entry that the answer changes."""
        node, data = answer.node, answer.data
        if answer.attribute == NODE_INFO:
            if data[2] == SWITCH:
                self.switches.add(node)
            self.peer[answer.came_from, answer.by_port] = (node, data[36])
            self.peer[node, data[36]] = (answer.came_from, answer.by_port)
        elif answer.attribute == PORT_INFO and node not in self.switches:
            self.hosts[int.from_bytes(data[16:18], "big")] = self.peer[node, data[28]]
        elif answer.attribute == PORT_INFO and data[32] & 15 == ACTIVE:
            self.active_since.setdefault((node, answer.modifier & 0xFF), answer.time)
        elif answer.attribute == PORT_INFO:
            self.active_since.pop((node, answer.modifier & 0xFF), None)
        elif answer.attribute == LFT:
            for lid, port in enumerate(data, 64 * answer.modifier):
                if (old := self.ports[lid].get(node, NO_PORT)) != port:
                    self.ports[lid][node] = port
                    yield lid, old

    def works_since(self, switch: int, lid: int, ports: dict[int, int]) -> float | None:
        """When the last link of the route became active; None if it does not arrive."""
        since = 0.0
        for _ in self.switches:
            out = (switch, ports.get(switch, NO_PORT))
            if out == self.hosts[lid]:
                return since
            if out not in self.active_since or self.peer.get(out) not in self.active_since:
                break
            since = max(since, self.active_since[out], self.active_since[self.peer[out]])
            switch = self.peer[out][0]
        return None

    def last_mending(self, lid: int, changes: list[tuple[float, int, int]]) -> float:
        """Undoes the changes, each a time, a switch and its old port, until a route is broken."""
        ports, latest = dict(self.ports[lid]), 0.0
        for moment, switch, old in reversed(changes):
            since = self.works_since(switch, lid, ports)
            ports[switch] = old
            if since is not None and since > moment:
                latest = max(latest, since)
            if since is not None and self.works_since(switch, lid, ports) is None:
                return max(latest, moment)
        return latest

    def follow(self, packets: list[Packet]) -> float:
        """Returns when the last route to a host began to work for good, or 0."""
        changes = collections.defaultdict(list)
        for packet in packets:
            for lid, old in self.hear(packet) if packet.kind == "answer" else ():
                changes[lid].append((packet.time, packet.node, old))
        return max((self.last_mending(lid, changes[lid]) for lid in changes.keys() & self.hosts),
                   default=0)


def logged_at(log: str, text: str) -> float:
    found = re.search(rf"^(\w+ \d+ [\d:]+) (\d+) .*{text}", log, re.MULTILINE)
    if not found:
        raise NoResult("refuses")
    second = time.strptime(f"{time.localtime().tm_year} {found[1]}", "%Y %b %d %H:%M:%S")
    return time.mktime(second) + int(found[2]) / 1e6


def cells(log: str, packets: list[Packet], mended: float) -> list[str]:
    start = logged_at(log, "building routing with")
    released = logged_at(log, "tables configured on all switches")
    tables = [packet for packet in packets if packet.attribute in (LFT, SL2VL, VL_ARBITRATION)]
    done = max([released, *(packet.time for packet in tables)])
    return [figure(1000 * (mended - start)) if mended > start else "never broken",
            figure(1000 * (done - start)), figure(1000 * (released - start)),
            f"{sum(packet.kind in ('get', 'set') for packet in tables):,}"]


class Run:
    """One engine on one fabric."""

    def __init__(self, sim: Simulator, engine: str, net: str) -> None:
        self.sim, self.engine, self.net = sim, engine, net
        self.directory = sim.opensm_directory()
        self.wire, self.fabric = Wire(self.directory, BUILD), Fabric()
        sim.variables = self.wire.variables
        sim.settings = {"routing_engine": f"{engine},no_fallback", **ENGINES[engine]}
        (self.directory / "per-module-logging.conf").write_text("osm_ucast_mgr.c 0x04\n")
        for name in ("drain", "traffic"):
            (self.directory / name).touch()
        self.opensm: OpenSM = sim.start_opensm()
        self.fabric.follow(self.wire.take())

    def command(self, line: str) -> str:
        self.sim.command(line)
        return self.opensm.sweep()

    def write(self, name: str, text: str) -> str:
        (self.directory / name).write_text(text)
        return self.opensm.sweep()

    def restart(self) -> str:
        self.opensm.stop()
        self.opensm = self.sim.start_opensm()
        return self.opensm.log()

    def events(self) -> dict[str, Callable[[], str]]:
        """They strike a switch half way through the file, and its last cable."""
        switches = re.findall(r'^switchguid=(\w+).*\nSwitch\s+\d+ ("[^"]+").*\n((?:\[.*\n)+)',
                              self.net, re.MULTILINE)
        guid, name, cables = switches[len(switches) // 2]
        port = re.findall(r"^\[(\d+)\]", cables, re.MULTILINE)[-1]
        hosts = [hex(int(node, 16) + 1) for node in re.findall(r"caguid=(\w+)", self.net)]
        job = random.Random(1).sample(hosts, min(JOB_SIZE, len(hosts)))
        ours = {"drain": lambda: self.write("drain", f"{guid} {port}\n"),
                "undrain": lambda: self.write("drain", ""),
                "new job": lambda: self.write("traffic", f"ring {' '.join(job)}\n")}
        return {"lost cable": lambda: self.command(f"Unlink {name}[{port}]"),
                "its return": lambda: self.command(f"ReLink {name}[{port}]"),
                "lost switch": lambda: self.command(f"Unlink {name}"),
                "switch's return": lambda: self.command(f"ReLink {name}"),
                **(ours if self.engine == "geolash" else {}),
                "restart": self.restart}


def measure(fabric: str, net: str, engine: str, limit: float) -> Iterator[tuple[str, list[str]]]:
    with Simulator(net, plugin_dir=BUILD / ".libs", timeout=limit) as sim:
        if sizes := torus_sizes(fabric):
            (sim.opensm_directory() / "torus-2QoS.conf").write_text(torus_conf(sizes, net))
        run = Run(sim, engine, net)
        for event, happen in run.events().items():
            try:
                log = happen()
            except SimulatorError as error:
                if "could not route" not in str(error):
                    raise
                log = ""
            packets = run.wire.take()
            mended = run.fabric.follow(packets)
            yield event, cells(log, packets, mended) if log else ["refuses"]


def add_rows(table: Table, fabric: str, options: argparse.Namespace) -> None:
    net = output_of(GEOLASH, "generate", fabric)
    rows = collections.defaultdict(list)
    for engine in ENGINES:
        if applies(engine, fabric) and options.only.search(f"{fabric} {engine}"):
            for event, figures in measure(fabric, net, engine, options.limit):
                rows[event].append([engine, *figures])
    for event, results in rows.items():
        for result in results:
            table.add(fabric, event, *result)


def compare(options: argparse.Namespace) -> None:
    table = Table(["Fabric", "Event", "Engine"],
                  ["Routes work, ms", "All confirmed, ms", "SA waits, ms", "Packets"])
    for fabric in options.fabrics:
        add_rows(table, fabric, options)


if __name__ == "__main__":
    sys.exit(run_comparison(__doc__, 600, FABRICS, "a spec for geolash generate", compare))
