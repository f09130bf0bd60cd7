"""Routes a simulated fabric with geolash in OpenSM, and shows the result."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from simulator import Simulator, SimulatorError

TOPOLOGIES = Path(__file__).resolve().parents[1] / "sim-topologies"
LAST_LID = 49151
USUAL_LMC = 2


class DemoError(Exception):
    """The input cannot be shown."""


def parse_arguments() -> argparse.Namespace:
    names = ", ".join(sorted(path.stem for path in TOPOLOGIES.glob("*.net")))
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("fabric", metavar="FABRIC", nargs="?", default="torus-6x6",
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
    queue = [next(iter(ports))]
    seen = set(queue)
    hosts = []
    for switch in queue:
        for peer, guid in re.findall(r'"(\w+)"\[\d+\](?:\((\w+)\))?', ports[switch]):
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


def show(arguments: argparse.Namespace) -> int:
    build = arguments.build.resolve()
    net = read_fabric(build, arguments.fabric)
    hosts = hosts_by_distance(net)
    lmc = choose_lmc(arguments.lmc, len(hosts), net.count("\nSwitch "))

    print(f"Starting ibsim, and OpenSM with geolash and LMC {lmc}, on {arguments.fabric}",
          flush=True)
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
