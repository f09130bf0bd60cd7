"""Measures the way from a fault to working routes, under ibsim, with OpenSM sweeping on traps.

For each event and engine it prints the SMPs and the time until the last route between hosts works
again, then the SMPs and OpenSM's CPU time until all is quiet, and how long the SA waits.
"""

import argparse
import collections
import functools
import itertools
import os
import random
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from common import BUILD, Table, figure, run_comparison
from engines import applies, net_of, torus_conf, torus_sizes
from simulator import NOT_ROUTED, STANDBY, SUBNET_UP, OpenSM, Settings, Simulator
from wire import LFT, NODE_INFO, PORT_INFO, Packet, Wire

FABRICS = ["fattree:18x3,hosts=18", "fattree:6x3,hosts=6", "torus:5x5x5", "torus:10x10x10",
           "dragonfly:4x2", "dragonfly:10x5,hosts=5", "random:64x6", "random:512x8"]
ENGINES: dict[str, Settings] = {
    "geolash": {"event_plugin_options": "geolash.drain=drain geolash.traffic=traffic"},
    "torus-2QoS": {"event_plugin_name": None, "qos": True},
    "ftree": {"event_plugin_name": None},
    "minhop": {"event_plugin_name": None},
}
FIGURES = ["SMPs until routes work", "Routes work, ms", "SMPs in all", "CPU, ms", "SA waits, ms"]
SWITCH, ACTIVE, NO_PORT = 2, 4, 255
QUIET = 0.25  # Seconds without a packet that end an event.
JOB_SIZE = 128  # Enough for its flows to meet.

Port = tuple[int, int]  # A node and its port.
Results = dict[str, dict[str, list[str]]]  # The figures, by event and engine.


class Fabric:
    """What the packets so far tell of cables and forwarding tables."""

    def __init__(self) -> None:
        self.peer: dict[Port, Port] = {}
        self.switches: set[int] = set()
        self.leaves: set[int] = set()  # Those with hosts.
        self.neighbours: dict[int, set[Port]] = collections.defaultdict(set)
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
            self.neighbours[node].add((answer.came_from, answer.by_port))
            self.neighbours[answer.came_from].add((node, data[36]))
        elif answer.attribute == PORT_INFO and node not in self.switches:
            self.hosts[int.from_bytes(data[16:18], "big")] = self.peer[node, data[28]]
            self.leaves.add(self.peer[node, data[28]][0])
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

    def serves_hosts(self, switch: int, ports: dict[int, int]) -> bool:
        """Whether the route from some host passes it."""
        behind = {switch}
        queue = [switch]
        for at in queue:
            if at in self.leaves:
                return True
            for far, port in self.neighbours[at]:
                if ports.get(far) == port and far not in behind:
                    behind.add(far)
                    queue.append(far)
        return False

    def last_mending(self, lid: int, changes: list[tuple[float, int, int]]) -> float:
        """Undoes the changes, each a time, a switch and its old port, until a route is broken."""
        ports, latest = dict(self.ports[lid]), 0.0
        for moment, switch, old in reversed(changes):
            since = self.works_since(switch, lid, ports)
            ports[switch] = old
            if since is None or not self.serves_hosts(switch, ports):
                continue
            if since > moment:
                latest = max(latest, since)
            if self.works_since(switch, lid, ports) is None:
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


def logged_at(log: str, text: str) -> list[float]:
    year = time.localtime().tm_year
    return [time.mktime(time.strptime(f"{year} {second}", "%Y %b %d %H:%M:%S")) + int(part) / 1e6
            for second, part in re.findall(rf"^(\w+ \d+ [\d:]+) (\d+) .*{text}", log, re.MULTILINE)]


def sa_wait(log: str) -> float:
    """OpenSM holds its lock from the start of each routing until it logs the tables as done."""
    starts = logged_at(log, "building routing with")
    return sum(end - max((start for start in starts if start <= end), default=end)
               for end in logged_at(log, "tables configured on all switches"))


def cpu_seconds(opensm: OpenSM) -> float:
    # What clock_getcpuclockid() returns, which Python lacks.
    return time.clock_gettime(~opensm.process.pid << 3 | 2)


class Switch(NamedTuple):
    guid: str
    name: str
    host_ports: list[str]
    switch_ports: list[str]


def switches_of(net: str) -> list[Switch]:
    found = re.findall(r'^switchguid=(\w+).*\nSwitch\s+\d+ ("[^"]+").*\n((?:\[.*\n)+)',
                       net, re.MULTILINE)
    names = {name for _, name, _ in found}
    switches = []
    for guid, name, lines in found:
        cables = re.findall(r'^\[(\d+)\]\s*("[^"]+")', lines, re.MULTILINE)
        switches.append(Switch(guid, name, [port for port, far in cables if far not in names],
                               [port for port, far in cables if far in names]))
    return switches


def middle_switch(switches: list[Switch], n_hosts: int) -> Switch:
    alike = [switch for switch in switches if len(switch.host_ports) == n_hosts]
    return alike[len(alike) // 2]


class Run:
    """One engine on one fabric."""

    def __init__(self, sim: Simulator, engine: str, net: str) -> None:
        self.sim, self.engine, self.net = sim, engine, net
        self.fabric = Fabric()
        sim.settings = {"routing_engine": f"{engine},no_fallback", "sweep_on_trap": True,
                        "sweep_interval": 10, "sm_priority": 9, **ENGINES[engine]}
        self.wire = self.prepare("opensm")
        self.opensm: OpenSM = sim.start_opensm()
        self.start, self.cpu, self.log_start = time.time(), 0.0, 0
        self.conclude()

    def prepare(self, name: str) -> Wire:
        directory = self.sim.opensm_directory(name)
        wire = Wire(directory, BUILD)
        self.sim.variables = wire.variables
        (directory / "per-module-logging.conf").write_text("osm_ucast_mgr.c 0x04\n")
        for file in ("drain", "traffic"):
            (directory / file).touch()
        return wire

    def begin(self) -> None:
        self.wire.take()
        self.log_start, self.cpu = len(self.opensm.log()), cpu_seconds(self.opensm)
        self.start = time.time()

    def conclude(self) -> list[str]:
        """Waits for the end of the event, and returns its figures."""
        opensm, sent = self.opensm, self.opensm.directory / "wire.log"
        opensm.wait_until(lambda: re.search(f"{SUBNET_UP}|{NOT_ROUTED}",
                                            opensm.log()[self.log_start:]), "a sweep")
        opensm.wait_until(lambda: NOT_ROUTED in opensm.log()[self.log_start:]
                          or time.time() > sent.stat().st_mtime + QUIET, "a quiet wire")
        cpu, log = cpu_seconds(opensm) - self.cpu, opensm.log()[self.log_start:]
        packets = self.wire.take()
        mended = self.fabric.follow(packets)
        times = [packet.time for packet in packets if packet.kind in ("get", "set")]
        if SUBNET_UP not in log:
            return ["refuses"]
        outage = ([f"{sum(moment <= mended for moment in times):,}",
                   figure(1000 * (mended - self.start))]
                  if mended > self.start else ["0", "0"])
        return [*outage, f"{len(times):,}", figure(1000 * cpu), figure(1000 * sa_wait(log))]

    def command(self, line: str) -> None:
        self.begin()
        self.sim.command(line)

    def write(self, name: str, text: str) -> None:
        self.begin()
        (self.opensm.directory / name).write_text(text)
        self.opensm.request_sweep()

    def restart(self) -> None:
        self.opensm.stop()
        self.wire.take()
        self.start, self.cpu, self.log_start = time.time(), 0.0, 0
        self.opensm = self.sim.start_opensm(wait=False)

    def fail_over(self) -> None:
        """The standby starts with the master's files."""
        master, self.wire = self.opensm, self.prepare("standby")
        for pattern in ("*.sls", "*.conf", "guid2lid", "traffic"):
            for file in master.directory.glob(pattern):
                shutil.copy(file, self.sim.opensm_directory("standby"))
        self.opensm = self.sim.start_opensm(
            {"sm_priority": 1, "sminfo_polling_timeout": 500, "polling_retry_number": 2},
            name="standby", host=switches_of(self.net)[1].name.strip('"'), wait=False)
        self.opensm.wait_for_log(STANDBY)

        # ibsim never times out a poll that reaches a dying master, so let none be on its way.
        self.opensm.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.opensm.process.pid, os.WSTOPPED)
        self.sim.run("sminfo")
        master.kill()
        self.begin()
        self.opensm.process.send_signal(signal.SIGCONT)

    def events(self) -> dict[str, Callable[[], None]]:
        """They strike a leaf half way through the file, its last cable and its first host."""
        switches = switches_of(self.net)
        counts = [len(switch.host_ports) for switch in switches]
        leaf, spine = middle_switch(switches, max(counts)), middle_switch(switches, min(counts))
        parts = {"cable": f"{leaf.name}[{leaf.switch_ports[-1]}]",
                 "host": f"{leaf.name}[{leaf.host_ports[0]}]",
                 **({"switch": leaf.name} if spine == leaf
                    else {"leaf": leaf.name, "spine": spine.name})}
        events: dict[str, Callable[[], None]] = {}
        for kind, part in parts.items():
            events[f"lost {kind}"] = functools.partial(self.command, f"Unlink {part}")
            events[f"{kind} returns"] = functools.partial(self.command, f"ReLink {part}")
        if self.engine == "geolash":
            hosts = [hex(int(node, 16) + 1) for node in re.findall(r"caguid=(\w+)", self.net)]
            job = random.Random(1).sample(hosts, min(JOB_SIZE, len(hosts)))
            events |= {"drain": lambda: self.write("drain", f"{leaf.guid} {leaf.switch_ports[0]}\n"),
                       "undrain": lambda: self.write("drain", ""),
                       "new job": lambda: self.write("traffic", f"ring {' '.join(job)}\n")}
        return events | {"restart": self.restart, "failover": self.fail_over}


def measure(fabric: str, net: str, engine: str, limit: float) -> Iterator[tuple[str, list[str]]]:
    with Simulator(net, plugin_dir=BUILD / ".libs", timeout=limit) as sim:
        if sizes := torus_sizes(fabric):
            (sim.opensm_directory() / "torus-2QoS.conf").write_text(torus_conf(sizes, net))
        run = Run(sim, engine, net)
        for event, happen in run.events().items():
            happen()
            yield event, run.conclude()


def add_rows(table: Table, fabric: str, options: argparse.Namespace) -> Results:
    net = net_of(fabric)
    results: Results = collections.defaultdict(dict)
    for engine in ENGINES:
        if applies(engine, fabric) and options.only.search(f"{fabric} {engine}"):
            for event, figures in measure(fabric, net, engine, options.limit):
                results[event][engine] = figures
    for event, by_engine in results.items():
        for engine, figures in by_engine.items():
            table.add(fabric, event, engine, *figures)
    return results


def outages(by_engine: dict[str, list[str]]) -> list[str]:
    """In SMPs: geolash's, and the shortest of a stock engine."""
    counts = [(int(figures[0].replace(",", "")), engine) for engine, figures in by_engine.items()
              if engine != "geolash" and figures[0][0].isdigit()]
    return [by_engine["geolash"][0], "{:,} {}".format(*min(counts)) if counts else ""]


def summarise(fabrics: dict[str, Results]) -> None:
    table = Table(["Fabric"], ["Lost cable: geolash", "Best stock engine",
                               "Lost switch: geolash", "Best stock engine"])
    for fabric, results in fabrics.items():
        table.add(fabric, *outages(results["lost cable"]),
                  *outages(results.get("lost spine") or results["lost switch"]))
    table = Table(["Event"], FIGURES)
    for event, by_engine in next(iter(fabrics.values())).items():
        ours, theirs = by_engine["geolash"], by_engine.get("minhop", [])
        table.add(event, *(f"{own} ({other})" if other else own
                           for own, other in itertools.zip_longest(ours, theirs)))


def compare(options: argparse.Namespace) -> None:
    table = Table(["Fabric", "Event", "Engine"], FIGURES)
    fabrics = {fabric: add_rows(table, fabric, options) for fabric in options.fabrics}
    if all("geolash" in results["lost cable"] for results in fabrics.values()):
        summarise(fabrics)


if __name__ == "__main__":
    sys.exit(run_comparison(__doc__, 600, FABRICS, "a site, a file or a spec", compare))
