"""Usage: count_tests.py DIR

Prints "N passed, N failed" for the test cases of the suites that `make check`
ran under DIR.  A skipped case counts as failed, and so does a suite that failed
without naming a case, or ran none.  Exits 1 unless all is well.
"""

import re
import sys
from pathlib import Path


def cases_in(log: str) -> tuple[int, int]:
    """How many ran and how many of them failed, by the summary of Check, unittest or the soak."""
    if check := re.search(r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)$", log, re.M):
        return int(check[1]), int(check[2]) + int(check[3])
    if unittest := re.search(r"^Ran (\d+) tests? in .*\n\n(.*)", log, re.M):
        return int(unittest[1]), sum(map(int, re.findall(r"=(\d+)", unittest[2])))
    if soak := re.search(r"^seeds \d+ to \d+: .*, (\d+) failed", log, re.M):
        return 1, min(int(soak[1]), 1)
    return 0, 0


def count_suite(result: Path) -> tuple[int, int]:
    ran, failed = cases_in(result.with_suffix(".log").read_text(errors="replace"))
    if not ran or ":test-result: PASS" not in result.read_text():
        failed = max(failed, 1)
    if failed:
        print(f"failed or skipped: {result.with_suffix('.log')}", file=sys.stderr)
    return max(ran - failed, 0), failed


def main() -> int:
    counts = [count_suite(result) for result in sorted(Path(sys.argv[1]).rglob("*.trs"))]
    passed = sum(count for count, _ in counts)
    failed = sum(count for _, count in counts)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
