"""Fabrics cabled as sites do it, which `geolash generate` does not make."""

import itertools
import random
from collections.abc import Callable

FIRST_SWITCH, FIRST_HOST = 0x200000, 0x100000


class Site:
    """Nodes and their cables.  `roots` has the GUIDs of the top switches."""

    def __init__(self) -> None:
        self.peers: dict[int, list[tuple[int, int]]] = {}  # By GUID: each port's far end.
        self.roots: list[int] = []
        self._switch_guids = itertools.count(FIRST_SWITCH)
        self._host_guids = itertools.count(FIRST_HOST, 2)  # The port has the next one.

    def cable(self, a: int, b: int, count: int = 1) -> None:
        here, there = self.peers.setdefault(a, []), self.peers.setdefault(b, [])
        for _ in range(count):
            here.append((b, len(there) + 1))
            there.append((a, len(here)))

    def switch(self, hosts: int = 0) -> int:
        guid = next(self._switch_guids)
        for _ in range(hosts):
            self.cable(guid, next(self._host_guids))
        return guid

    def tree(self, hosts_by_leaf: list[int], n_spines: int, *, trunk: int = 1,
             hosts_by_spine: int = 0) -> list[int]:
        """Adds two levels, and returns the upper."""
        leaves = [self.switch(hosts) for hosts in hosts_by_leaf]
        spines = [self.switch(hosts_by_spine) for _ in range(n_spines)]
        for leaf, spine in itertools.product(leaves, spines):
            self.cable(leaf, spine, trunk)
        self.roots += spines
        return spines

    def net(self) -> str:
        """The fabric as an ibsim net file."""
        lines = []
        for guid, peers in sorted(self.peers.items(), key=lambda node: node[0] < FIRST_SWITCH):
            key, kind = ("switchguid", "Switch") if guid >= FIRST_SWITCH else ("caguid", "Hca")
            lines += ["", f"{key}={guid:#x}", f'{kind}\t{len(peers)} "N{guid:x}"']
            lines += [f'[{port}]\t"N{peer:x}"[{far_port}]\t# lid 0 4xSDR'
                      for port, (peer, far_port) in enumerate(peers, 1)]
        return "\n".join(lines) + "\n"


def racks() -> Site:
    """A tree with doubled uplinks, whose racks are unevenly full: up to 2:1."""
    site, draw = Site(), random.Random(1)
    site.tree([draw.randint(6, 16) for _ in range(12)], 4, trunk=2)
    return site


def storage() -> Site:
    """A 2:1 tree with servers on its spines."""
    site = Site()
    site.tree([12] * 12, 6, hosts_by_spine=2)
    return site


def islands() -> Site:
    """Full trees whose spines are cabled to each other: a dragonfly+."""
    site = Site()
    groups = [site.tree([6] * 6, 6) for _ in range(5)]
    for twins in zip(*groups):
        for a, b in itertools.combinations(twins, 2):
            site.cable(a, b)
    return site


SITES: dict[str, Callable[[], Site]] = {
    f"site:{make.__name__}": make for make in (racks, storage, islands)}
