"""Runs geolash beside OpenSM's own engines under ibsim, and prints Markdown tables."""

import argparse
import contextlib
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from common import (BUILD, GEOLASH, NoResult, Table, figure, floor_seconds, output_of, parser_for,
                    print_machine, report_of)
from simulator import OpenSM, Settings, Simulator, SimulatorError
from wire import SL2VL, Wire

SITES = {"site:racks": "clos:12x4,hosts=16,trunk=2,uneven=11",
         "site:storage": "clos:12x6,hosts=12,servers=12",
         "site:islands": "clos:5x6x6,hosts=6"}
FABRICS = ["fattree:8x3,hosts=8,cut=10", "site:storage", "fattree:8x3,hosts=8", "torus:6x6x6",
           "dragonfly:8x3", "random:256x8"]

# What each needs in opensm.conf to be at its best on ibsim's 8 VLs, or to run on 2.
DEFAULT, TWO_VLS, PER_PAIR = "geolash", "geolash, 2 VLs", "geolash, per-pair"
OURS: dict[str, Settings] = {
    DEFAULT: {},
    TWO_VLS: {"max_op_vls": 2},
    PER_PAIR: {"event_plugin_options": "geolash.sls=16"},
}
STOCK: dict[str, Settings] = {
    "lash": {"do_mesh_analysis": True},
    "nue": {"qos": True, "nue_max_num_vls": 8},
    "dfsssp": {"qos": True},
    "torus-2QoS": {"qos": True},
    "ftree": {},
    "minhop": {},
}

SWEEP_LIMIT = 600  # For what ibsim does before and after the engine runs.
QUICK = 0.2  # Seconds up to which a run is worth repeating.
SLOTS = 2000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


@dataclass
class Result:
    cost: Cost
    sl2vl_packets: int
    audit: dict[str, Any]
    simulation: dict[str, Any]


def net_of(fabric: str) -> str:
    """The text for ibsim of a site's name, a file or a spec."""
    return (output_of(BUILD / "tools/ibsim_net", fabric) if Path(fabric).exists()
            else output_of(GEOLASH, "generate", SITES.get(fabric, fabric)))


def torus_sizes(fabric: str) -> list[int] | None:
    """The three sizes, if the switches of `fabric` come in the order of their coordinates."""
    match = re.fullmatch(r"torus:(\d+x\d+(?:x\d+)?)(,(?!shuffle|dead)\w+=\d+)*", fabric)
    return [*map(int, match[1].split("x")), 1][:3] if match else None


def torus_conf(sizes: list[int], net: str) -> str:
    """The file that torus-2QoS wants: the sizes, and the first switch's neighbours."""
    guids = re.findall(r"^switchguid=(\w+)", net, re.MULTILINE)
    lines = ["torus " + " ".join(map(str, sizes))]
    for axis, size in enumerate(sizes):
        step = math.prod(sizes[axis + 1:])
        if size > 1:
            lines.append(f"{'xyz'[axis]}p_link {guids[0]} {guids[step]}")
            lines.append(f"{'xyz'[axis]}m_link {guids[0]} {guids[step * (size - 1)]}")
    return "\n".join(lines) + "\n"


def applies(engine: str, fabric: str) -> bool:
    if engine == "torus-2QoS":
        return torus_sizes(fabric) is not None
    return engine != "ftree" or fabric.startswith(("fattree:", "clos:", "site:")) or Path(fabric).exists()


@contextlib.contextmanager
def simulator_for(fabric: str, net: str) -> Iterator[Simulator]:
    with Simulator(net, plugin_dir=BUILD / ".libs", timeout=SWEEP_LIMIT) as sim:
        if sizes := torus_sizes(fabric):
            (sim.opensm_directory() / "torus-2QoS.conf").write_text(torus_conf(sizes, net))
        yield sim


def route(sim: Simulator, engine: str, settings: Settings, limit: float) -> tuple[OpenSM, Cost]:
    """Starts an OpenSM, and returns as soon as the engine has routed."""
    plugins, name = ("geolash stopwatch", DEFAULT) if engine in OURS else ("stopwatch", engine)
    opensm = sim.start_opensm({"event_plugin_name": plugins,
                               "routing_engine": f"{name},no_fallback",
                               **(OURS | STOCK).get(engine, {}), **settings}, wait=False)
    opensm.wait_for_log("stopwatch: started")
    opensm.timeout = limit
    try:
        opensm.wait_until(lambda: re.search(r"stopwatch: r.*\n", opensm.log()), "routing")
    except SimulatorError as error:
        raise NoResult(f"over {limit:g} s" if opensm.process.poll() is None
                       else "crashes") from error
    opensm.timeout = SWEEP_LIMIT
    routed = re.search(r"stopwatch: routed in (\S+) s, (\S+) CPU s, (\S+) KiB", opensm.log())
    if not routed:
        raise NoResult("refuses")
    return opensm, Cost(float(routed[1]), float(routed[2]), float(routed[3]) / 1024)


def dumps_of(opensm: OpenSM) -> Path:
    opensm.wait_up()
    if "stopwatch: dump failed" in opensm.wait_for_log("stopwatch: dump"):
        raise SimulatorError(f"cannot write the path SLs to {opensm.directory}")
    return opensm.directory


def audit(dumps: Path, engine: str, *arguments: str | Path) -> dict[str, Any]:
    """Only the default has to be safe for clients that choose their own SL."""
    return report_of("check", dumps, *arguments,
                     *([] if engine in (DEFAULT, TWO_VLS) else ["--clients-ask-sa"]))


def measure(fabric: str, net: str, engine: str, options: argparse.Namespace) -> Result:
    """Each run has a new OpenSM.  The first is audited, and the fastest gives the cost."""
    settings = {"lmc": options.lmc}
    with simulator_for(fabric, net) as sim:
        wire = Wire(sim.opensm_directory(), BUILD)
        sim.variables = wire.variables
        opensm, cost = route(sim, engine, settings, options.limit)
        dumps = dumps_of(opensm)
        result = Result(cost, sum(packet.attribute == SL2VL and packet.kind in ("get", "set")
                                  for packet in wire.take()),
                        audit(dumps, engine), report_of("simulate", dumps, "--slots", str(SLOTS)))
    for _ in range(options.repeat - 1 if cost.seconds < QUICK else 0):
        with simulator_for(fabric, net) as sim:
            result.cost = min(result.cost, route(sim, engine, settings, options.limit)[1])
    return result


def verdict(report: dict[str, Any]) -> str:
    if not report["deadlock_free"]:
        text = f"credit loop ({report['credit_loop_traffic']})"
    else:
        text = "safe on SL 0 too" if report["safe_on_sl0"] else "safe on the SA's SLs only"
    if report["unreachable"]:
        text += f", {report['unreachable']:,} routes missing"
    return text + (", drops packets" if report["drops"] else "")


class Contest:
    """All engines' results on one fabric, or why they have none."""

    def __init__(self, fabric: str, engines: list[str], options: argparse.Namespace) -> None:
        self.name, self.engines = Path(fabric).name, engines
        self.results: dict[str, Result] = {}
        self.failures: dict[str, str] = {}
        net = net_of(fabric)
        for engine in engines:
            try:
                self.results[engine] = measure(fabric, net, engine, options)
            except NoResult as why:
                self.failures[engine] = str(why)
        self.stock = {name: result for name, result in self.results.items() if name in STOCK}
        self.fastest = min(self.stock, key=lambda name: self.stock[name].cost, default=None)

    def is_safe(self) -> bool:
        return all(engine in self.results and self.results[engine].audit["ok"]
                   for engine in self.engines if engine in OURS)

    def speed(self, result: Result) -> str:
        if not self.fastest:
            return ""
        return f"{figure(self.stock[self.fastest].cost.seconds / result.cost.seconds)}x"

    def cells(self, result: Result, floor: float) -> list[str]:
        cost, report, simulation = result.cost, result.audit, result.simulation
        return [verdict(report), figure(1000 * cost.seconds), self.speed(result),
                f"{cost.seconds / floor:,.0f}x", figure(1000 * cost.cpu_seconds),
                figure(cost.mebibytes), f"{result.sl2vl_packets:,}", str(report["vls"]),
                *(f"{report[key]:.3f}"
                  for key in ("stretch", "load_over_bound", "bisection", "shift")),
                f"{report['shift_worst']:.2f}",
                "deadlock" if simulation["deadlocked"] else f"{simulation['throughput']:.3f}"]

    def add_rows(self, table: Table) -> None:
        floor = min((floor_seconds(result.audit) for result in self.results.values()), default=0)
        for engine in self.engines:
            table.add(self.name, engine, *(self.cells(self.results[engine], floor)
                                           if engine in self.results else [self.failures[engine]]))

    def add_summary(self, table: Table) -> None:
        loads = {name: result.audit["load_over_bound"] for name, result in self.results.items()
                 if result.audit["ok"]}
        rival = min((name for name in loads if name in STOCK), key=loads.__getitem__, default=None)
        ours = self.results[DEFAULT]
        table.add(self.name, figure(1000 * ours.cost.seconds),
                  f"{self.speed(ours)} {self.fastest or ''}",
                  *(f"{loads[name]:.2f}" if name in loads else "" for name in OURS),
                  f"{loads[rival]:.2f} {rival}" if rival else "none is safe")


def compare(options: argparse.Namespace) -> bool:
    """Returns whether geolash routed every fabric safely."""
    table = Table(["Fabric", "Engine", "Result"],
                  ["ms", "Speed", "Over floor", "CPU ms", "MiB", "SL2VL packets", "VLs", "Stretch",
                   "Load / bound", "Bisection", "Shift", "Shift worst", "Simulated"])
    contests = []
    for fabric in options.fabrics:
        if chosen := [engine for engine in OURS | STOCK
                      if applies(engine, fabric) and options.only.search(f"{fabric} {engine}")]:
            contests.append(Contest(fabric, list(dict.fromkeys([DEFAULT, *chosen])), options))
            contests[-1].add_rows(table)
    if complete := [contest for contest in contests if contest.stock and contest.is_safe()]:
        summary = Table(["Fabric"], ["Routing, ms", "Speed over the fastest stock engine",
                                     "Peak load", "On 2 VLs", "On per-pair layers",
                                     "Best safe stock engine"])
        for contest in complete:
            contest.add_summary(summary)
    return all(contest.is_safe() for contest in contests)


def main() -> int:
    parser = parser_for(__doc__, limit=180, row="'FABRIC ENGINE'")
    parser.add_argument("fabrics", metavar="FABRIC", nargs="*", default=FABRICS,
                        help=f"a file, a spec for geolash generate, or {', '.join(SITES)}")
    parser.add_argument("--lmc", type=int, choices=range(8), default=0, metavar="N")
    parser.add_argument("--repeat", type=int, default=3, metavar="N",
                        help=f"take the best of N, for runs under {QUICK} s (default: 3)")
    options = parser.parse_args()

    print_machine()
    try:
        return 0 if compare(options) else 1
    except (NoResult, SimulatorError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
