"""The packets between a simulated OpenSM and its fabric, as tools/tap.c sees them."""

from __future__ import annotations

import mmap
import struct
from pathlib import Path
from typing import NamedTuple

from simulator import GrowingFile, find_umad2sim

NODE_INFO, SWITCH_INFO, PORT_INFO, SL2VL, VL_ARBITRATION, LFT, MFT = (
    0x11, 0x12, 0x15, 0x17, 0x18, 0x19, 0x1B)
COUNTERS_CLASS_INFO, COUNTERS, WIDE_COUNTERS = 0x10001, 0x10012, 0x1001D
METHODS = {"get": 1, "set": 2, None: -1}
ANY = -1
ORDERS = struct.Struct("7q")
PATCH, MOST_PATCHES = struct.Struct("6q"), 64
BULK, HUNG = struct.Struct("q"), struct.Struct("64s")
BULK_AT = ORDERS.size + MOST_PATCHES * PATCH.size
REFUSED, KILLS, LOST, TAKEN_BUT_REFUSED = range(4)
AS_IBSIM, SETS_MANY_TURNS, IGNORES_IN_PORT = range(3)


class Packet(NamedTuple):
    time: float  # As time.time().
    kind: str  # "get", "set", "answer" or "failure".
    transaction: int
    node: int
    came_from: int  # The node before on the route, and its port.
    by_port: int
    attribute: int
    modifier: int
    data: bytes


def sets(packets: list[Packet], *attributes: int) -> list[Packet]:
    return [packet for packet in packets if packet.kind == "set" and packet.attribute in attributes]


class Wire:
    """For every OpenSM or client that runs in `directory` with `variables`."""

    def __init__(self, directory: Path, build: Path) -> None:
        tap = build.resolve() / "tools/.libs/libtap.so"
        self.variables = {"LD_PRELOAD": f"{tap} {find_umad2sim()}"}
        self._log = GrowingFile(directory / "wire.log")
        self._taken = self._patches = 0
        with (directory / "tap.orders").open("w+b") as file:
            file.truncate(BULK_AT + BULK.size + HUNG.size)
            self._orders = mmap.mmap(file.fileno(), 0)

    def take(self) -> list[Packet]:
        """The packets since the last call."""
        text = self._log.read()
        start, self._taken = self._taken, text.rfind("\n") + 1
        packets = []
        for line in text[start:self._taken].splitlines():
            time, kind, *numbers, data = line.split()
            transaction, node, before, port, attribute, modifier = (int(n, 16) for n in numbers)
            packets.append(Packet(float(time), kind, transaction, node, before, port, attribute,
                                  modifier, bytes.fromhex(data)))
        return packets

    def refuse(self, method: str | None, attribute: int, count: int = 1 << 60, *,
               modifier: int = ANY, node: int = ANY, skip: int = 0, fate: int = REFUSED) -> None:
        """Has `count` matching packets meet `fate`, after `skip`."""
        ORDERS.pack_into(self._orders, 0, METHODS[method], attribute, modifier, node, skip, count, fate)

    def refuse_nothing(self) -> None:
        self.refuse(None, ANY, 0)

    def refusals_left(self) -> int:
        return int(ORDERS.unpack_from(self._orders)[5])

    def patch(self, attribute: int, offset: int, mask: int, value: int, *,
              modifier: int = ANY, node: int = ANY) -> None:
        """From now on, matching answers have `value` in the `mask` bits of that byte of data."""
        PATCH.pack_into(self._orders, ORDERS.size + self._patches * PATCH.size,
                        attribute, modifier, node, offset, mask, value)
        self._patches += 1

    def play_sl2vl(self, how: int) -> None:
        """Sets what switches make of a Set of an SL2VL table."""
        BULK.pack_into(self._orders, BULK_AT, how)

    def hang(self, text: str) -> None:
        """Blocks the opening of paths that hold `text`, if any, as a dead mount does."""
        HUNG.pack_into(self._orders, BULK_AT + BULK.size, text.encode())
