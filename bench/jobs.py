"""Fills fabrics with scattered jobs, and prints their speed under each engine's tables."""

import argparse
import random
import re
import subprocess
import sys
from pathlib import Path

from common import BUILD, NoResult, Table, run_comparison
from engines import DEFAULT, SITES, applies, audit, dumps_of, net_of, route, simulator_for
from simulator import Settings

FABRICS = ["fattree:6x3,hosts=6", *SITES, "torus:4x4x4,hosts=4", "dragonfly:6x2,hosts=3"]
TOLD = "geolash, told"
STOCK = ["ftree", "updn", "dfsssp"]
KINDS = {"ring": "rings", "all": "all-to-all"}
JOB_SIZE = 16

Cell = float | str  # A speed, or why there is none.


def scatter(net: str, kind: str) -> str:
    """A traffic file that gives each host to one job, as far as they make whole jobs."""
    hosts = [f"{int(guid, 16) + 1:#x}" for guid in re.findall(r"^caguid=(\w+)", net, re.MULTILINE)]
    if len(hosts) < JOB_SIZE:
        raise NoResult(f"a job takes {JOB_SIZE} hosts, and the fabric has {len(hosts)}")
    random.Random(1).shuffle(hosts)
    return "".join(f"{kind} {' '.join(hosts[end - JOB_SIZE:end])}\n"
                   for end in range(JOB_SIZE, len(hosts) + 1, JOB_SIZE))


def sizes_of_clos(text: str) -> list[int]:
    """Pods, leaves, spines and cores.  Switches come in that order, level by level."""
    sizes = [*map(int, text.split("x"))]
    return [1, *sizes, 0] if len(sizes) == 2 else [*sizes, 0][:4]


def root_settings(fabric: str, net: str, directory: Path) -> Settings:
    """ftree and updn find the top of a whole fat tree themselves, and need help elsewhere."""
    if fabric.startswith("fattree:"):
        return {}
    roots = re.findall(r"^switchguid=(\w+)", net, re.MULTILINE)
    if clos := re.match(r"clos:([\dx]+)", SITES.get(fabric, fabric)):
        pods, leaves, spines, cores = sizes_of_clos(clos[1])
        first = pods * (leaves + spines) if cores else pods * leaves
        roots = roots[first:first + spines * (cores or pods)]
    else:
        roots = roots[:1]
    (directory / "roots").write_text("\n".join(roots) + "\n")
    return {"root_guid_file": directory / "roots"}


def speeds(fabric: str, net: str, engine: str, kinds: list[str], limit: float) -> dict[str, Cell]:
    """By kind of job.  TOLD routes for the first."""
    with simulator_for(fabric, net) as sim:
        directory = sim.opensm_directory()
        for kind in kinds:
            (directory / kind).write_text(scatter(net, kind))
        settings: Settings = {}
        if engine == TOLD:
            engine, settings = DEFAULT, {"event_plugin_options": f"geolash.traffic={kinds[0]}"}
        elif engine in ("ftree", "updn"):
            settings = root_settings(fabric, net, directory)
        try:
            dumps = dumps_of(route(sim, engine, settings, limit)[0])
        except NoResult as why:
            return dict.fromkeys(kinds, str(why))
        reports = {kind: audit(dumps, engine, "--traffic", directory / kind) for kind in kinds}
    return {kind: "misses hosts" if report["unreachable_between_hosts"] else report["job_speed"]
            for kind, report in reports.items()}


def learned(fabric: str, net: str) -> Cell:
    """Of the same rings, in a loop of the learner and the router without OpenSM."""
    result = subprocess.run([BUILD / "bench/learn", SITES.get(fabric, fabric), "1", "given"],
                            input=scatter(net, "ring"), capture_output=True, text=True, check=False)
    speed = re.search(r"learned=(\S+)", result.stdout)
    return float(speed[1]) if speed else "needs a spec"


def race(fabric: str, options: argparse.Namespace) -> dict[str, dict[str, Cell]]:
    """By engine and kind of job."""
    net = net_of(fabric)
    stock = [engine for engine in STOCK
             if applies(engine, fabric) and options.only.search(f"{fabric} {engine}")]
    return {TOLD: {kind: speeds(fabric, net, TOLD, [kind], options.limit)[kind] for kind in KINDS},
            **{engine: speeds(fabric, net, engine, [*KINDS], options.limit)
               for engine in [DEFAULT, *stock]}}


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.2f}"


def compare(options: argparse.Namespace) -> None:
    columns = [TOLD, DEFAULT, *STOCK]
    table = Table(["Fabric", "Jobs"], columns)
    headlines = []
    for fabric in options.fabrics:
        if not any(options.only.search(f"{fabric} {engine}") for engine in columns):
            continue
        results = race(fabric, options)
        for kind, name in KINDS.items():
            table.add(fabric, name, *(text_of(results[engine][kind]) if engine in results else ""
                                      for engine in columns))
        rings = {engine: speed for engine in STOCK
                 if isinstance(speed := results.get(engine, {}).get("ring"), float)}
        if best := max(rings, key=rings.__getitem__, default=None):
            headlines.append([fabric, text_of(results[TOLD]["ring"]),
                              text_of(learned(fabric, net_of(fabric))), f"{rings[best]:.2f} {best}"])
    if headlines:
        summary = Table(["Fabric"], ["Told", "Learned", "Best of ftree, updn and dfsssp"])
        for headline in headlines:
            summary.add(*headline)


if __name__ == "__main__":
    sys.exit(run_comparison(__doc__, 180, FABRICS,
                            f"a spec for geolash generate, or {', '.join(SITES)}", compare))
