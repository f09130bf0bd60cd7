"""Runs geolash beside OpenSM's own engines under ibsim, and prints a Markdown table."""

import argparse
import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import BUILD, GEOLASH, NoResult, Table, figure, output_of, parser_for, print_machine
from simulator import OpenSM, Settings, Simulator, SimulatorError

FABRICS = ["torus:6x6x6", "torus:6x6x6,cut=6", "torus:8x8x8", "fattree:8x3,hosts=8",
           "dragonfly:8x4", "random:256x8"]

# What each needs in opensm.conf to be at its best on ibsim's 8 VLs.
ENGINES: dict[str, Settings] = {
    "geolash": {"event_plugin_name": "geolash stopwatch"},
    "lash": {"do_mesh_analysis": True},
    "nue": {"qos": True, "nue_max_num_vls": 8},
    "dfsssp": {"qos": True},
    "torus-2QoS": {"qos": True},
    "ftree": {},
    "minhop": {},
}

SWEEP_LIMIT = 1800  # For what ibsim does before and after the engine runs.


@dataclass
class Result:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    audit: dict[str, Any]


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
    return engine != "ftree" or fabric.startswith("fattree:") or Path(fabric).exists()


def read_stopwatch(opensm: OpenSM, limit: float) -> list[float]:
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
    return [float(routed[1]), float(routed[2]), float(routed[3]) / 1024]


def audit(opensm: OpenSM) -> dict[str, Any]:
    opensm.wait_up()
    if "stopwatch: dump failed" in opensm.wait_for_log("stopwatch: dump"):
        raise SimulatorError(f"cannot write the path SLs to {opensm.directory}")
    check = subprocess.run([GEOLASH, "check", "--json", opensm.directory],
                           capture_output=True, encoding="utf-8", check=False)
    if check.returncode not in (0, 1):
        raise SimulatorError(f"geolash check failed: {check.stdout}{check.stderr}")
    report: dict[str, Any] = json.loads(check.stdout)
    return report


def measure(fabric: str, net: str, engine: str, options: argparse.Namespace) -> Result:
    """The fastest of the repeats, each in a new OpenSM.  The last one is audited."""
    settings = {"event_plugin_name": "stopwatch", "routing_engine": f"{engine},no_fallback",
                "lmc": options.lmc, **ENGINES[engine]}
    runs = []
    while True:
        with Simulator(net, plugin_dir=BUILD / ".libs", timeout=SWEEP_LIMIT) as sim:
            if sizes := torus_sizes(fabric):
                (sim.opensm_directory() / "torus-2QoS.conf").write_text(torus_conf(sizes, net))
            opensm = sim.start_opensm(settings, wait=False)
            runs.append(read_stopwatch(opensm, options.limit))
            if len(runs) >= options.repeat or runs[-1][0] > 2:
                seconds, cpu_seconds, mebibytes = min(runs)
                return Result(seconds, cpu_seconds, mebibytes, audit(opensm))


def with_ratio(text: str, value: float, reference: float | None) -> str:
    return f"{text} ({figure(value / reference)}x)" if reference else text


def verdict(report: dict[str, Any]) -> str:
    text = ("deadlock-free" if report["deadlock_free"]
            else f"credit loop ({report['credit_loop_traffic']})")
    if report["unreachable"]:
        text += f", {report['unreachable']:,} routes missing"
    return text + (", drops packets" if report["drops"] else "")


def cells(result: Result, ours: Result | None) -> list[str]:
    """`ours` is geolash's result, to give ratios to."""
    report = result.audit
    return [
        verdict(report),
        with_ratio(figure(result.seconds), result.seconds, ours.seconds if ours else None),
        figure(result.cpu_seconds),
        with_ratio(figure(result.mebibytes), result.mebibytes, ours.mebibytes if ours else None),
        str(report["vls"]),
        f"{report['stretch']:.3f}",
        *(with_ratio(f"{report[key]:.3f}", report[key], ours.audit[key] if ours else None)
          for key in ("load_over_bound", "bisection", "shift")),
    ]


def compare(table: Table, fabric: str, options: argparse.Namespace) -> bool:
    """Adds a fabric's rows; returns whether geolash routed it safely, if it ran."""
    chosen = [engine for engine in ENGINES
              if applies(engine, fabric) and options.only.search(f"{fabric} {engine}")]
    if not chosen:
        return True
    net = (output_of(BUILD / "tools/ibsim_net", fabric) if Path(fabric).exists()
           else output_of(GEOLASH, "generate", fabric))
    ours = None
    for engine in dict.fromkeys(["geolash", *chosen]):
        try:
            result = measure(fabric, net, engine, options)
        except NoResult as why:
            table.add(Path(fabric).name, engine, str(why))
            continue
        table.add(Path(fabric).name, engine, *cells(result, ours))
        if engine == "geolash":
            ours = result
    return ours is not None and bool(ours.audit["ok"])


def main() -> int:
    parser = parser_for(__doc__, limit=180, row="'FABRIC ENGINE'")
    parser.add_argument("fabrics", metavar="FABRIC", nargs="*", default=FABRICS,
                        help="a file, or a spec for geolash generate")
    parser.add_argument("--lmc", type=int, choices=range(8), default=0, metavar="N")
    parser.add_argument("--repeat", type=int, default=1, metavar="N",
                        help="take the best of N, for runs under 2 s")
    options = parser.parse_args()

    print_machine()
    table = Table(["Fabric", "Engine", "Result"],
                  ["Seconds", "CPU s", "MiB", "VLs", "Stretch", "Load / bound", "Bisection",
                   "Shift"])
    try:
        safe = [compare(table, fabric, options) for fabric in options.fabrics]
    except (NoResult, SimulatorError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if all(safe) else 1


if __name__ == "__main__":
    sys.exit(main())
