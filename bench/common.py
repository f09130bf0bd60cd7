"""What the benchmarks share.  They run from the top of the build tree."""

import argparse
import ctypes
import json
import math
import mmap
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from simulator import SimulatorError

BUILD = Path.cwd()
GEOLASH = BUILD / "geolash"


class NoResult(Exception):
    """A run gave no figures; the text says why, in a few words."""


def parser_for(description: str | None, limit: int, row: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", metavar="REGEX", type=pattern, default="",
                        help=f"run only the rows whose {row} matches")
    parser.add_argument("--limit", metavar="SECONDS", type=float, default=limit,
                        help=f"give up on a run after this long (default: {limit})")
    return parser


def run_comparison(description: str | None, limit: int, fabrics: list[str], kinds: str,
                   compare: Callable[[argparse.Namespace], None]) -> int:
    """The exit status of a benchmark that races engines on the fabrics of its command line."""
    parser = parser_for(description, limit, row="'FABRIC ENGINE'")
    parser.add_argument("fabrics", metavar="FABRIC", nargs="*", default=fabrics, help=kinds)
    options = parser.parse_args()

    print_machine()
    try:
        compare(options)
    except (NoResult, SimulatorError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(text) from error


def output_of(*command: str | Path, limit: float | None = None) -> str:
    try:
        result = subprocess.run(command, capture_output=True, encoding="utf-8",
                                errors="replace", timeout=limit, check=False)
    except subprocess.TimeoutExpired as error:
        raise NoResult(f"over {limit:g} s") from error
    if result.returncode != 0:
        raise NoResult(result.stderr.strip() or f"exit status {result.returncode}")
    return result.stdout


def report_of(*arguments: str | Path) -> dict[str, Any]:
    """What `geolash` finds, even if it is a bad verdict."""
    result = subprocess.run([GEOLASH, *arguments, "--json"], capture_output=True,
                            encoding="utf-8", check=False)
    if result.returncode not in (0, 1):
        raise NoResult(f"geolash {arguments[0]} failed: {result.stdout}{result.stderr}")
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def floor_seconds(report: dict[str, Any]) -> float:
    """The time to fill new memory with a byte for each entry and each pair of switches."""
    size = report["switches"] * (report["lids"] + report["switches"])

    def fill() -> float:
        with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            start = time.perf_counter()
            ctypes.memset(address, 1, size)
            return time.perf_counter() - start

    return min(fill() for _ in range(9))


def figure(value: float) -> str:
    """Three significant digits, and no exponent."""
    decimals = 2 - math.floor(math.log10(value)) if value > 0 else 0
    return f"{value:,.{max(decimals, 0)}f}"


def print_machine() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}")


class Table:
    """A Markdown table that is printed as it grows."""

    def __init__(self, labels: Sequence[str], figures: Sequence[str]) -> None:
        self.width = len(labels) + len(figures)
        print()
        self.add(*labels, *figures)
        print("|" + "---|" * len(labels) + "--:|" * len(figures))

    def add(self, *cells: str) -> None:
        texts = [" ".join(cell.replace("|", r"\|").split()) for cell in cells]
        print("|", " | ".join(texts + [""] * (self.width - len(texts))), "|", flush=True)
