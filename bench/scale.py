"""Routes ever larger fabrics with `geolash route`, then times repairs; prints Markdown tables."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import (BUILD, GEOLASH, NoResult, Table, figure, floor_seconds, output_of, parser_for,
                    print_machine)

GROWTH = [
    *(f"fattree:{arity}x3,hosts={arity}" for arity in (12, 22)),
    *(f"dragonfly:{size},hosts=8" for size in ("8x3", "12x7")),
    *(f"torus:{size}x{size}x{size},hosts=8" for size in (8, 13)),
    *(f"random:{switches}x8" for switches in (256, 1024)),
]
REPAIRS = ["fattree:18x3,hosts=18", "dragonfly:10x5,hosts=8", "torus:10x10x10,hosts=8",
           "random:256x8"]

CABLES = 11
TIMED_OUT = 124  # The exit status of timeout(1).


def route(net: Path, limit: float, *flags: str) -> tuple[dict[str, Any], int]:
    """The command's report, and its peak memory in KiB."""
    # A child of this process would report at least this one's own peak.
    run = subprocess.run(["time", "--quiet", "--format=%M", "timeout", "--foreground", str(limit),
                          GEOLASH, "route", "--json", net, *flags],
                         capture_output=True, check=False)
    if code := run.returncode:
        raise NoResult(f"over {limit:g} s" if code == TIMED_OUT else f"exit status {code}")
    return json.loads(run.stdout), int(run.stderr.split()[-1])


def growth_row(spec: str, limit: float) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="geolash-bench-") as directory:
        net = Path(directory) / "fabric.net"
        output_of(GEOLASH, "generate", spec, "-o", net)
        report, kibibytes = route(net, limit)
        two_vls, _ = route(net, limit, "--vls", "2")
        per_pair, _ = route(net, limit, "--sls", "16")

    def both(cell: Callable[[dict[str, Any]], str]) -> str:
        return f"{cell(report)} ({cell(per_pair)})"

    seconds = report["seconds"]
    return [f"{report['switches']:,}", f"{report['lids']:,}",
            both(lambda run: figure(run["seconds"])),
            figure(seconds * 1e9 / (report["switches"] * report["lids"])),
            f"{seconds / floor_seconds(report):,.0f}x", figure(kibibytes / 1024),
            both(lambda run: str(run["vls"])), both(lambda run: f"{run['stretch']:.3f}"),
            both(lambda run: f"{run['load_over_bound']:.2f}"),
            f"{report['shift']:.3f}", f"{report['shift_worst']:.2f}", figure(two_vls["seconds"]),
            f"{two_vls['stretch']:.3f}", f"{two_vls['load_over_bound']:.2f}"]


def losses(spec: str, limit: float, *settings: str) -> list[dict[str, str]]:
    """The first layout, and then each loss of a cable."""
    lines = output_of(BUILD / "bench/trial", spec, "rate=0", "threads=1", *settings,
                      *["cut", "back"] * CABLES, limit=limit).splitlines()
    return [dict(word.split("=") for word in line.split()) for line in lines[:1] + lines[1::2]]


def repair_row(spec: str, limit: float) -> list[str]:
    full, *events = losses(spec, limit)
    repairs = losses(spec, limit, "mend=0", "stage=1")[1:]
    mends = [event for event in events if event["plan"] == "mend"]
    seconds = [float(event["cpu"]) for event in events]
    return [figure(float(full["cpu"])),
            figure(statistics.median(float(run["cpu"]) + float(run["staging"]) for run in repairs)),
            figure(statistics.median(seconds)), figure(max(seconds)), f"{len(mends)} of {CABLES}",
            *(str(statistics.median_low(int(mend[key]) for mend in mends)) if mends else "-"
              for key in ("mending_blocks", "stages"))]


def tabulate(specs: list[str], headings: list[str], row: Callable[[str, float], list[str]],
             limit: float) -> bool:
    """Returns whether every run gave figures."""
    if not specs:
        return True
    table = Table(["Fabric"], headings)
    complete = True
    for spec in specs:
        try:
            table.add(spec, *row(spec, limit))
        except NoResult as why:
            table.add(spec, str(why))
            complete = False
    return complete


def main() -> int:
    parser = parser_for(__doc__, limit=120, row="'route SPEC' or 'repair SPEC'")
    parser.add_argument("specs", metavar="SPEC", nargs="*", help="as for geolash generate")
    options = parser.parse_args()

    def chosen(kind: str, usual: list[str]) -> list[str]:
        return [spec for spec in options.specs or usual if options.only.search(f"{kind} {spec}")]

    print_machine()
    routed = tabulate(chosen("route", GROWTH),
                      ["Switches", "LIDs", "Routing s", "ns / entry", "Over floor", "MiB", "VLs",
                       "Stretch", "Load / bound", "Shift", "Shift worst", "2 VLs: s",
                       "2 VLs: stretch", "2 VLs: load / bound"],
                      growth_row, options.limit)
    repaired = tabulate(chosen("repair", REPAIRS),
                        ["Layout s", "Repair s", "Median mend s", "Slowest s", "Mended", "Blocks",
                         "Stages"],
                        repair_row, options.limit)
    return 0 if routed and repaired else 1


if __name__ == "__main__":
    sys.exit(main())
