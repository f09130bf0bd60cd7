"""The base of the command's tests.  They run from the top of the build tree."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

GEOLASH = Path(os.environ.get("GEOLASH", "geolash")).resolve()
UNPACKED = Path("unpacked").resolve()  # By scripts/unpack.
SAMPLES = Path(__file__).resolve().parents[1] / "fuzz" / "seeds"
FINE, UNSAFE, BAD_INPUT = 0, 1, 2


def net(cables, hosts=()):
    """An ibsim file of (switch, port, switch, port) cables.  Hosts take port 1."""
    ports = {name: {1: (f"H{name}", 1, [])} for name in hosts}
    for a, a_port, b, b_port, *extra in cables:
        ports.setdefault(a, {})[a_port] = (b, b_port, extra)
        ports.setdefault(b, {})[b_port] = (a, a_port, extra)
    text = ""
    for name, links in sorted(ports.items()):
        text += f'Switch 9 "{name}"\n'
        for port, (peer, peer_port, extra) in links.items():
            text += f'[{port}] "{peer}"[{peer_port}] {" ".join(extra)}\n'
    return text + "".join(f'Hca 1 "H{name}"\n[1] "{name}"[1]\n' for name in hosts)


def ends_of(cable):
    return {(cable[side]["name"], cable[side]["port"]) for side in ("from", "to")}


def tables_in(directory):
    """{(switch GUID, LID): port} from opensm-lfts.dump."""
    tables = {}
    for words in map(str.split, (directory / "opensm-lfts.dump").read_text().splitlines()):
        if words[0] == "Unicast":
            guid = int(words[words.index("guid") + 1], 16)
        elif words[0].startswith("0x"):
            tables[guid, int(words[0], 16)] = int(words[1])
    return tables


class CliTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="geolash-cli-")
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def launch(self, arguments, **how):
        return subprocess.run([GEOLASH, *map(str, arguments)], cwd=self.directory, timeout=300,
                              capture_output=True, encoding="utf-8", check=False, **how)

    def geolash(self, *arguments, status=FINE, **how):
        result = self.launch(arguments, **how)
        self.assertEqual(result.returncode, status, result.stdout[-2000:] + result.stderr)
        return result

    def text(self, *arguments, **how):
        return self.geolash(*arguments, **how).stdout

    def json(self, *arguments, **how):
        return json.loads(self.text(*arguments, "--json", **how))

    def refusal(self, *arguments, **how):
        result = self.geolash(*arguments, status=BAD_INPUT, **how)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def write(self, name, content):
        path = self.directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def generate(self, spec):
        self.geolash("generate", spec, "-o", self.directory / "fabric.net")
        return self.directory / "fabric.net"

    def assert_has(self, report, **values):
        self.assertEqual({key: report.get(key) for key in values}, values)
