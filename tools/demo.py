"""Routes a simulated fabric with geolash in OpenSM, and shows the result."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from played import Rings, Watch
from simulator import Settings, Simulator, SimulatorError

TOPOLOGIES = Path(__file__).resolve().parents[1] / "sim-topologies"
LAST_LID = 49151
USUAL_LMC = 2
MOST_SECONDS_TO_LEARN = 90
OWN_FABRIC = "torus-6x6"
STOCK_LASH: Settings = {"event_plugin_name": None, "routing_engine": "lash,no_fallback",
                        "qos": True, "do_mesh_analysis": True}
PER_PAIR = {"event_plugin_options": "geolash.sls=16"}


class DemoError(Exception):
    """The input cannot be shown."""


def parse_arguments() -> argparse.Namespace:
    names = ", ".join(sorted(path.stem for path in TOPOLOGIES.glob("*.net")))
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("fabric", metavar="FABRIC", nargs="?",
                        help=f"a file, such as ibnetdiscover's output, or one of: {names}")
    parser.add_argument("--between", nargs=2, metavar=("SRC", "DST"),
                        help="two ports by description or GUID (default: two distant hosts)")
    parser.add_argument("--lmc", type=int, choices=range(8), metavar="N",
                        help=f"give each host 2^N LIDs (default: {USUAL_LMC}, if they fit)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def read_fabric(build: Path, fabric: str) -> str:
    """The fabric as a net file, in the one layout that the functions below expect."""
    sample = TOPOLOGIES / f"{Path(fabric).name.removesuffix('.net')}.net"
    is_sample = "/" not in fabric and not Path(fabric).exists() and sample.exists()
    result = subprocess.run([build / "tools/ibsim_net", sample if is_sample else fabric],
                            capture_output=True, encoding="utf-8", errors="replace", check=False)
    if result.returncode != 0:
        raise DemoError(result.stderr.strip())
    return result.stdout


def hosts_by_distance(net: str) -> list[str]:
    """The GUIDs of the host ports, nearest to the first switch first."""
    ports = dict(re.findall(r'^Switch \d+ "(\w+)".*\n((?:\[.*\n)*)', net, re.MULTILINE))
    if not ports:
        raise DemoError("the fabric has no switch, so there is nothing to route")
    aggregators = set(re.findall(r'^devid=0xcf09\n.*\nCa \d+ "(\w+)"', net, re.MULTILINE))
    queue = [next(iter(ports))]
    seen = set(queue)
    hosts = []
    for switch in queue:
        for peer, guid in re.findall(r'"(\w+)"\[\d+\](?:\((\w+)\))?', ports[switch]):
            if peer in aggregators:
                continue
            if guid:
                hosts.append(f"0x{guid:0>16}")
            elif peer not in seen:
                seen.add(peer)
                queue.append(peer)
    if len(seen) < len(ports):
        print(f"No cable leads from the first switch to {len(ports) - len(seen)} others; "
              "OpenSM will not find them.")
    return hosts


def choose_lmc(wanted: int | None, n_hosts: int, n_switches: int) -> int:
    """OpenSM aligns each range of LIDs, so at worst a switch takes up a whole one."""
    most = (LAST_LID // (n_hosts + n_switches)).bit_length() - 1
    if wanted is not None and wanted > most:
        raise DemoError(f"--lmc {wanted} may need over {LAST_LID} LIDs here; give at most {most}")
    return min(USUAL_LMC, most) if wanted is None else wanted


def send_on_sl0(sim: Simulator, build: Path) -> str:
    """Moves packets through the tables that the switches hold."""
    result = sim.run(build / "geolash", "simulate", "--live", "--sl", "0", "--json", check=False)
    if result.returncode > 1:
        raise SimulatorError(result.stderr.strip() or result.stdout.strip())
    report = json.loads(result.stdout)
    if report["deadlocked"]:
        return f"DEADLOCK, in a ring of {len(report['ring'])} full buffers"
    return f"every packet arrived, at {report['throughput']:.0%} of the link rate"


def show_pair_sls(sim: Simulator, hosts: list[str]) -> None:
    sample = [f"fe80::{int(guid, 16) >> 16:x}:{guid[-4:]}" for guid in hosts[::len(hosts) // 6]]
    for source in sample:
        records = (sim.run("saquery", "PR", "--sgid", source, "--dgid", target).stdout
                   for target in sample)
        sls = (int(re.findall(r"\bsl\.+(\w+)", record)[0], 16) for record in records)
        print(f"SLs of {source} with {len(sample)} hosts:", *sls)


def compare_with_lash(build: Path, net: str, hosts: list[str]) -> None:
    with Simulator(net, plugin_dir=build / ".libs") as sim:
        print("== Hosts that ignore the SA and send on SL 0, as UCX and NCCL do\n")
        for name, settings in (("OpenSM's lash", STOCK_LASH), ("geolash", None)):
            opensm = sim.start_opensm(settings)
            print(f"{name}: {send_on_sl0(sim, build)}", flush=True)
            opensm.stop()
    with Simulator(net, plugin_dir=build / ".libs") as sim:
        print("\n== With geolash.sls=16, for sites whose clients all ask the SA, "
              "each pair has an SL\n")
        sim.start_opensm(PER_PAIR)
        show_pair_sls(sim, hosts)
    print()


def learn_rings(build: Path) -> None:
    print("== geolash watch --learn: 4 rings of 8 hosts on a fat tree, of which nobody tells it.\n"
          "   No data flows: the traffic, and the counters that it leaves, are simulated.\n", flush=True)
    net = subprocess.check_output([build / "geolash", "generate", "clos:8x4,hosts=4"], text=True)
    with Simulator(net, plugin_dir=build / ".libs") as sim:
        opensm = sim.start_opensm({"event_plugin_options": "geolash.traffic=traffic", "sweep_interval": 10})
        rings = Rings(opensm, 8, seed=1)
        watch = Watch(opensm, build / "geolash", "--learn")
        shown, last = 0, 0.0
        try:
            for second in range(MOST_SECONDS_TO_LEARN):
                watch.next_round()
                lessons = watch.events("learn")
                for lesson in lessons[shown:]:
                    print(f"{second:3} s  watch: {lesson['message']}")
                speed = rings.play_a_second()
                if speed != last:
                    print(f"{second:3} s  the rings run at {speed:.0%} of the link rate", flush=True)
                shown, last = len(lessons), speed
                if speed == 1:
                    break
        finally:
            watch.end()
    print()


def show(arguments: argparse.Namespace) -> int:
    build = arguments.build.resolve()
    fabric = arguments.fabric or OWN_FABRIC
    net = read_fabric(build, fabric)
    hosts = hosts_by_distance(net)
    lmc = choose_lmc(arguments.lmc, len(re.findall(r"^\[\d+\]\(", net, re.MULTILINE)),
                     net.count("\nSwitch "))

    if not arguments.fabric:
        compare_with_lash(build, net, hosts)
        learn_rings(build)
    print(f"Starting ibsim, and OpenSM with geolash and LMC {lmc}, on {fabric}", flush=True)
    with Simulator(net, plugin_dir=build / ".libs", timeout=1800) as sim:
        opensm = sim.start_opensm({"lmc": lmc})
        print("\n== OpenSM's log\n")
        print(*re.findall(r"-> (geolash: .*|SUBNET UP)", opensm.log()), sep="\n")
        if not arguments.between and len(hosts) < 2:
            print("\nThe fabric has no two hosts to show paths between.")
            return 0
        ends = arguments.between or [hosts[0], hosts[-1]]
        print("\n== Paths and SLs, as the SA and the switches give them\n")
        paths = sim.run(build / "geolash", "paths", "--live", "--", *ends, check=False)
        print(paths.stdout, end="", flush=True)
        if paths.returncode != 0:
            print(paths.stderr, end="", file=sys.stderr)
            return paths.returncode
        status = sim.run(build / "geolash", "status", opensm.directory, check=False)
        print(f"\n== geolash status\n\n{status.stdout}", end="")
        return status.returncode


def main() -> int:
    try:
        return show(parse_arguments())
    except (DemoError, SimulatorError) as error:
        print(f"scripts/demo: {error}", file=sys.stderr)
        return 2 if isinstance(error, DemoError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
