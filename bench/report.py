"""Runs every benchmark on its usual fabrics, and prints the tables that the manual shows."""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BENCHMARKS = ["engines", "jobs", "recovery", "scale"]
PAGES = ["README.md", "doc/benchmarks.md"]
TABLE = re.compile(r"^(\|.*\n)(?:\|.*\n)+", re.MULTILINE)
MACHINE = re.compile(r"\d+ cores of .*")


def run(name: str) -> str | None:
    """Passes on what the benchmark prints, and returns it unless the benchmark failed."""
    start, lines = time.monotonic(), []
    with subprocess.Popen([sys.executable, "-B", SOURCE / f"bench/{name}.py"],
                          stdout=subprocess.PIPE, encoding="utf-8") as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    print(f"\n{name}: {'FAILED after ' if process.returncode else ''}"
          f"{time.monotonic() - start:.0f} s\n", flush=True)
    return None if process.returncode else "".join(lines)


def updated(page: str, printed: str) -> str:
    """A printed table replaces the one that has the same headings."""
    tables = {table[1]: table[0] for table in TABLE.finditer(printed)}
    page = TABLE.sub(lambda old: tables.get(old[1], old[0]), page)
    return MACHINE.sub(lambda _: printed.partition("\n")[0], page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true",
                        help=f"put the tables into {' and '.join(PAGES)}")
    parser.add_argument("--skip", action="append", choices=BENCHMARKS, default=[],
                        help="leave out a benchmark; may be repeated")
    options = parser.parse_args()

    outputs = [run(name) for name in BENCHMARKS if name not in options.skip]
    for printed in filter(None, outputs) if options.write else ():
        for page in (SOURCE / name for name in PAGES):
            page.write_text(updated(page.read_text(encoding="utf-8"), printed), encoding="utf-8")
    return 0 if all(outputs) else 1


if __name__ == "__main__":
    sys.exit(main())
