"""Runs ibsim, OpenSM and InfiniBand clients in a private directory.

    with Simulator(Path("torus.net"), plugin_dir=Path("build/.libs")) as sim:
        opensm = sim.start_opensm({"lmc": 2})
        sim.command('Unlink "S4"[2]')
        print(opensm.sweep())
        print(sim.run("saquery", "PR", "--slid", "4", "--dlid", "8").stdout)

Every program runs with libumad2sim preloaded, so it sees the simulated adapter
and no real one, and every file that OpenSM reads or writes is in the directory.
"""

from __future__ import annotations

import gzip
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Settings = Mapping[str, object]

SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
OPENSM = os.environ.get("GEOLASH_OPENSM") or "opensm"  # That the plugin was built for.
PROMPT = "sim> "
SUBNET_UP = "SUBNET UP"
NOT_ROUTED = "No routing engine able to successfully configure"
STANDBY = "Entering STANDBY state"


class SimulatorError(Exception):
    """A program is missing, died, refused a command or did not answer in time."""


def find_umad2sim() -> Path | None:
    places = ("lib/*/umad2sim", "lib*/umad2sim", "local/lib*/umad2sim")
    found = (path for place in places for path in Path("/usr").glob(f"{place}/libumad2sim.so"))
    return next(found, None)


def missing_programs(*others: str) -> list[str]:
    """What a simulation needs, `others` included, that is not installed."""
    names = ("ibsim", OPENSM, "setpriv", *others)
    missing = [name for name in names if not shutil.which(name, path=SEARCH_PATH)]
    return missing if find_umad2sim() else [*missing, "libumad2sim.so"]


def command_line(arguments: Sequence[str | Path], variables: Mapping[str, str]) -> list[str]:
    """Gives `variables` to the program alone, and ends it if its starter is killed."""
    program = shutil.which(arguments[0], path=SEARCH_PATH)
    if not program:
        raise SimulatorError(f"{arguments[0]} is not installed")
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return ["setpriv", "--pdeathsig", "KILL", "env", *assignments,
            os.path.abspath(program), *map(str, arguments[1:])]


class GrowingFile:
    """The text of a file that another process appends to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = ""
        self._size = 0
        path.write_bytes(b"")

    def read(self) -> str:
        with self.path.open("rb") as file:
            file.seek(self._size)
            added = file.read()
        self._size += len(added)
        self._text += added.decode(errors="replace")
        return self._text


class Daemon:
    """A running program, with all that it prints in `output`."""

    def __init__(self, arguments: Sequence[str | Path], variables: Mapping[str, str],
                 directory: Path, timeout: float) -> None:
        self.name = Path(arguments[0]).name
        self.timeout = timeout
        self.output = GrowingFile(directory / f"{self.name}.out")
        with self.output.path.open("ab") as output:
            self.process = subprocess.Popen(
                command_line(arguments, variables), cwd=directory, text=True,
                stdin=subprocess.PIPE, stdout=output, stderr=output)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + self.timeout
        pause = 0.001
        while not condition():
            if self.process.poll() is not None and not condition():
                raise self._error(f"exited with status {self.process.returncode} before {what}")
            if time.monotonic() > deadline:
                raise self._error(f"took over {self.timeout:g} s for {what}")
            time.sleep(pause)
            pause = min(1.3 * pause, 0.03)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()

    def last_words(self) -> str:
        return self.output.read()[-4000:]

    def _error(self, problem: str) -> SimulatorError:
        return SimulatorError(f"{self.name} {problem}:\n{self.last_words()}")


class OpenSM(Daemon):
    """One subnet manager.  Its cache, dumps and log are in `directory`."""

    def __init__(self, simulator: Simulator, directory: Path, settings: Settings,
                 arguments: Sequence[str | Path], variables: Mapping[str, str]) -> None:
        self.simulator = simulator
        self.directory = directory
        self.settings: dict[str, object] = {
            "event_plugin_name": "geolash",
            "routing_engine": "geolash,no_fallback",
            "sweep_interval": 0,  # Only sweep() starts a sweep.
            "sweep_on_trap": False,
            "transaction_timeout": 5000,  # For a busy machine.
            "long_transaction_timeout": 5000,
            "force_log_flush": True,
            "log_file": directory / "opensm.log",
            "dump_files_dir": directory,
            "partition_config_file": directory / "partitions.conf",
            "qos_policy_file": directory / "qos-policy.conf",
            "prefix_routes_file": directory / "prefix-routes.conf",
            "per_module_logging_file": directory / "per-module-logging.conf",
            "torus_config": directory / "torus-2QoS.conf",
        }
        self.configure(settings)
        self._log = GrowingFile(directory / "opensm.log")
        private = {"OSM_CACHE_DIR": str(directory), "OSM_TMP_DIR": str(directory)}
        super().__init__([OPENSM, "-F", directory / "opensm.conf", *arguments],
                         {**private, **variables}, directory, simulator.timeout)

    def configure(self, settings: Settings) -> None:
        """Changes opensm.conf, which each sweep rereads.  None removes a key."""
        self.settings.update(settings)
        lines = (f"{key} {str(value).upper() if isinstance(value, bool) else value}\n"
                 for key, value in self.settings.items() if value is not None)
        draft = self.directory / "opensm.conf.new"
        draft.write_text("".join(lines), encoding="utf-8")
        draft.replace(self.directory / "opensm.conf")

    def log(self) -> str:
        return self._log.read()

    def wait_for_log(self, text: str, start: int = 0) -> str:
        """Returns the log from offset `start`, once that holds `text`."""
        self.wait_until(lambda: text in self.log()[start:], f"logging '{text}'")
        return self.log()[start:]

    def wait_up(self, start: int = 0) -> str:
        """The same for the end of a sweep; raises if no engine could route."""
        self.wait_until(lambda: re.search(f"{SUBNET_UP}|{NOT_ROUTED}", self.log()[start:]),
                        "a sweep")
        if SUBNET_UP not in self.log()[start:]:
            raise self._error("could not route the fabric")
        return self.log()[start:]

    def request_sweep(self) -> int:
        """Starts a heavy sweep and returns the log's length before it."""
        start = len(self.log())
        self._signal(signal.SIGHUP)
        return start

    def sweep(self) -> str:
        """Runs a heavy sweep and returns what it logged."""
        return self.wait_up(self.request_sweep())

    def stop(self) -> None:
        """Shuts down in order; raises unless the exit status is 0."""
        self._signal(signal.SIGTERM)
        self.wait_until(lambda: self.process.poll() == 0, "a clean exit")

    def kill(self) -> None:
        """kill -9.  Frees the port for another subnet manager."""
        self.end()
        self.simulator.detach(self.process.pid)

    def last_words(self) -> str:
        return f"{super().last_words()}\n{self.log()[-4000:]}"

    def _signal(self, number: signal.Signals) -> None:
        """Unless a signal interrupts its sleep, OpenSM acts on it only 10 s later."""
        status = Path(f"/proc/{self.process.pid}/status")
        self.wait_until(lambda: self.process.poll() is None and "State:\tS" in status.read_text(),
                        "going idle")
        self.process.send_signal(number)


class Simulator:
    """One simulated fabric, from the text of an ibsim net file or the path of one.

    `plugin_dir` holds libgeolash.so, unless that is installed.  `timeout` bounds
    each single wait, in seconds.  Use it in a `with` statement, or call close().
    """

    def __init__(self, fabric: str | Path, plugin_dir: Path | None = None,
                 timeout: float = 120) -> None:
        if missing := missing_programs():
            raise SimulatorError(f"not installed: {', '.join(missing)}")
        net = fabric.encode() if isinstance(fabric, str) else fabric.read_bytes()
        if net.startswith(b"\x1f\x8b"):
            net = gzip.decompress(net)
        self.plugin_dir = plugin_dir
        self.timeout = timeout
        self.settings: Settings = {}  # These two are for every OpenSM that starts here.
        self.variables: Mapping[str, str] = {}
        self.directory = Path(tempfile.mkdtemp(prefix="geolash-sim-"))
        self._daemons: list[Daemon] = []
        try:
            self._start_ibsim(net)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Simulator:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every process that it started and removes the directory."""
        while self._daemons:
            self._daemons.pop().end()
        shutil.rmtree(self.directory, ignore_errors=True)

    def command(self, line: str) -> str:
        """Runs a console command, such as 'Unlink "S4"[2]', and returns the answer."""
        console = self._ibsim.output
        start = len(console.read())
        print(line, file=self._ibsim.process.stdin, flush=True)
        self._ibsim.wait_until(lambda: PROMPT in console.read()[start:], f"'{line}'")
        answer = console.read()[start:].partition(PROMPT)[0]
        if re.search(r"^(# (?!Net status)|command ')", answer, re.MULTILINE):
            raise SimulatorError(f"ibsim refused '{line}': {answer.strip()}")
        return answer

    def commands(self, lines: Sequence[str]) -> None:
        """Runs many at once, and ignores the answers."""
        console = self._ibsim.output
        start = len(console.read())
        print(*lines, sep="\n", file=self._ibsim.process.stdin, flush=True)
        self._ibsim.wait_until(lambda: console.read().count(PROMPT, start) >= len(lines), "commands")

    def detach(self, pid: int) -> None:
        """Frees the client slot that a killed process left behind."""
        for client in re.findall(rf"Client (\d+): pid {pid} ", self.command("Attached")):
            self.command(f"X {client}")

    def client_variables(self, host: str | None = None) -> dict[str, str]:
        """The environment of a program on the node `host` (default: the file's first)."""
        variables = {"IBSIM_SOCKNAME": self.directory.name, "LD_PRELOAD": str(find_umad2sim())}
        if host:
            variables["SIM_HOST"] = host
        if self.plugin_dir:
            variables["LD_LIBRARY_PATH"] = str(self.plugin_dir.resolve())
        return variables

    def run(self, *arguments: str | Path, host: str | None = None, check: bool = True,
            variables: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        """Runs a client such as saquery to its end and captures what it prints."""
        line = command_line(arguments, {**self.client_variables(host), **(variables or {})})
        result = subprocess.run(line, cwd=self.directory, stdin=subprocess.DEVNULL,
                                capture_output=True, encoding="utf-8", errors="replace",
                                timeout=self.timeout, check=False)
        if check and result.returncode != 0:
            raise SimulatorError(f"{arguments[0]} exited with status {result.returncode}:\n"
                                 f"{result.stdout[-2000:]}{result.stderr[-2000:]}")
        return result

    def opensm_directory(self, name: str = "opensm") -> Path:
        """Where start_opensm() runs, and finds partitions.conf and qos-policy.conf."""
        directory = self.directory / name
        directory.mkdir(exist_ok=True)
        return directory

    def start_opensm(self, settings: Settings | None = None, *, name: str = "opensm",
                     host: str | None = None, arguments: Sequence[str | Path] = (),
                     variables: Mapping[str, str] | None = None, wait: bool = True) -> OpenSM:
        """Starts OpenSM with geolash and, if `wait`, waits for the subnet to come up.

        `settings` adds to opensm.conf or overrides it.  A later start under the same
        `name` finds the same cache directory, and begins a new log.
        """
        opensm = OpenSM(self, self.opensm_directory(name), {**self.settings, **(settings or {})},
                        arguments,
                        {**self.client_variables(host), **self.variables, **(variables or {})})
        self._daemons.append(opensm)
        if wait:
            opensm.wait_up()
        return opensm

    def _start_ibsim(self, net: bytes) -> None:
        (self.directory / "fabric.net").write_bytes(net)
        port_counts = re.findall(rb"^\W*[A-Za-z]+\s+(\d+)\s", net, re.MULTILINE)
        nodes = len(port_counts) + 16
        ports = sum(map(int, port_counts)) + 2 * nodes
        limits = ["-N", str(nodes), "-S", str(nodes), "-P", str(ports), "-L", "49152"]
        self._ibsim = Daemon(["ibsim", "-s", *limits, "fabric.net"],
                             {"IBSIM_SOCKNAME": self.directory.name},
                             self.directory, self.timeout)
        self._daemons.append(self._ibsim)
        self._ibsim.wait_until(lambda: PROMPT in self._ibsim.output.read(), "its prompt")
        self.command("#")  # The first prompt comes before the sockets are open.
