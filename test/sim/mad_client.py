"""A client that asks the simulated switches and the SA directly, and prints JSON.

The stock tools take a process for each query, which is too slow for all pairs.
Run it through Simulator.run(), which preloads the simulated adapter.
"""

import ctypes
import json
import os
import random
import struct
import sys

GET, SET, DELETE = 0x01, 0x02, 0x15
NODE_DESCRIPTION, NODE_INFO, SWITCH_INFO, PORT_INFO = 0x10, 0x11, 0x12, 0x15
SL2VL, VL_ARBITRATION, LFT, MFT = 0x17, 0x18, 0x19, 0x1B
PATH_RECORD, MEMBER_RECORD = 0x35, 0x38
DIRECTED_ROUTE, SA = 0x81, 0x03
MAD_SIZE = 256
TIMEOUT_MS = 60_000
SWITCH = 2
FIRST_MLID = 0xC000
LEAST_MTU, LEAST_RATE = 0x81, 0x82  # So that switches may join too.


class Port:
    def __init__(self):
        self.umad = ctypes.CDLL("libibumad.so.3")
        self.fd = self.umad.umad_open_port(None, 0)
        self.agents = {kind: self.umad.umad_register(self.fd, kind, version, 0, None)
                       for kind, version in ((DIRECTED_ROUTE, 1), (SA, 2))}
        self.header_size = self.umad.umad_size()
        self.transaction = 0
        self.sm_lid = struct.unpack_from(">H", self.get([], PORT_INFO), 18)[0]

    def exchange(self, kind, method, attribute, modifier, hops, body):
        """The answer, or None if there is none or it reports an error."""
        self.transaction += 1
        mad = struct.pack(">4BH2BQH2xI", 1, kind, 2 if kind == SA else 1, method, 0, 0, hops,
                          self.transaction, attribute, modifier) + body
        buffer = ctypes.create_string_buffer(bytes(self.header_size) + mad,
                                             self.header_size + MAD_SIZE + 64)
        address = (self.sm_lid, 1, 0, ctypes.c_uint(0x80010000)) if kind == SA else (0xFFFF, 0, 0, 0)
        self.umad.umad_set_addr(buffer, *address)
        self.umad.umad_send(self.fd, self.agents[kind], buffer, MAD_SIZE, TIMEOUT_MS, 0)
        length = ctypes.c_int(MAD_SIZE)
        if self.umad.umad_recv(self.fd, buffer, ctypes.byref(length), TIMEOUT_MS) < 0:
            sys.exit("no answer")
        answer = buffer.raw[self.header_size:]
        failed = self.umad.umad_status(buffer) or struct.unpack_from(">H", answer, 4)[0] & 0x7FFF
        return None if failed else answer

    def get(self, route, attribute, modifier=0):
        body = bytes(8) + b"\xff" * 4 + bytes(28 + 64) + bytes([0, *route])
        return self.exchange(DIRECTED_ROUTE, GET, attribute, modifier, len(route), body)[64:128]

    def ask_sa(self, method, attribute, fields, record):
        body = bytes(24) + struct.pack(">Q", sum(1 << bit for bit in fields)) + record
        answer = self.exchange(SA, method, attribute, 0, 0, body)
        return answer and answer[56:]

    def path_sl(self, slid, dlid, sl=None, pkey=0xFFFF):
        fields = [4, 5, 13] + [15] * (sl is not None)
        record = bytes(40) + struct.pack(">HH6xHH", dlid, slid, pkey, sl or 0)
        answer = self.ask_sa(GET, PATH_RECORD, fields, record)
        return answer and answer[53] & 15


def nibbles(data):
    return [half for byte in data for half in divmod(byte, 16)]


def read_link_port(port, route, number, in_ports):
    """None if the link is down."""
    info = port.get(route, PORT_INFO, number)
    if info[32] & 15 == 1:
        return None
    return {
        "vls": min(15, 1 << (info[43] >> 4) - 1),
        "sl2vl": [nibbles(port.get(route, SL2VL, source << 8 | number)[:8]) for source in in_ports],
        "low": list(port.get(route, VL_ARBITRATION, 1 << 16 | number)[:2 * info[40]]),
        "high": list(port.get(route, VL_ARBITRATION, 3 << 16 | number)[:2 * info[39]]),
    }


def read_switch(port, route, n_ports):
    top = struct.unpack_from(">H", port.get(route, SWITCH_INFO), 6)[0]
    blocks = [struct.unpack(">32H", port.get(route, MFT, position << 28))
              for position in range(n_ports // 16 + 1)]
    masks = [sum(mask << 16 * position for position, mask in enumerate(row)) for row in zip(*blocks)]
    return {
        "lft": [out for block in range(top // 64 + 1) for out in port.get(route, LFT, block)],
        "mft": {FIRST_MLID + offset: [number for number in range(n_ports + 1) if mask >> number & 1]
                for offset, mask in enumerate(masks) if mask},
        "ports": {},
    }


def read_end(port, route, node, switch, number):
    info = port.get(route, PORT_INFO, 0 if node[2] == SWITCH else node[36])
    lid = struct.unpack_from(">H", info, 16)[0]
    return {"name": name_at(port, route), "switch": switch, "port": number,
            "lids": list(range(lid, lid + (1 << (info[34] & 7)))),
            "node_guid": int.from_bytes(node[12:20], "big"),
            "guid": int.from_bytes(node[20:28], "big")}


def name_at(port, route):
    return port.get(route, NODE_DESCRIPTION).rstrip(b"\0").decode(errors="replace")


def read_fabric(port):
    """Switches by name, and ports with LIDs.  The client must sit on a switch."""
    switches, ends = {}, []
    queue = [(name_at(port, []), [])]
    for name, route in queue:
        node = port.get(route, NODE_INFO)
        switches[name] = read_switch(port, route, node[3])
        ends.append(read_end(port, route, node, name, 0))
        for number in range(1, node[3] + 1):
            link = read_link_port(port, route, number, range(node[3] + 1))
            if not link:
                continue
            switches[name]["ports"][number] = link
            onward = [*route, number]
            peer = port.get(onward, NODE_INFO)
            if peer[2] != SWITCH:
                ends.append(read_end(port, onward, peer, name, number))
                continue
            link["peer"] = (name_at(port, onward), peer[36])
            if all(link["peer"][0] != known for known, _ in queue):
                queue.append((link["peer"][0], onward))
    return {"switches": switches, "ends": ends}


def read_sls(port, lids, **wishes):
    return [[port.path_sl(slid, dlid, **wishes) for dlid in lids] for slid in lids]


def change_membership(port, group, guids, sl, leave):
    """Joins or leaves on behalf of the ports; returns the group's MLID."""
    fields = [0, 1, 16] if leave else [0, 1, 2, 4, 5, 6, 7, 8, 9, 12, 13, 16]
    for guid in guids:
        record = struct.pack(">QQQQI2xBxHBxIB", 0xFF12 << 48, group, 0xFE80 << 48, guid, 1,
                             LEAST_MTU, 0xFFFF, LEAST_RATE, sl << 28, 0x21)
        answer = port.ask_sa(DELETE if leave else SET, MEMBER_RECORD, fields, record)
        if not answer:
            sys.exit(f"the SA refused port {guid:#x}")
    return struct.unpack_from(">H", answer, 36)[0]


def query_until(port, stop_file, top_lid):
    """Asks about any LIDs, assigned or not; returns how many paths there were."""
    dice = random.Random(top_lid)
    found = 0
    while not os.path.exists(stop_file):
        slid, dlid = dice.randint(1, top_lid), dice.randint(1, top_lid)
        found += port.path_sl(slid, dlid, sl=dice.choice([None, None, 1])) is not None
    return found


def count_missing_paths(port, stop_file, lids):
    """Asks about pairs of `lids` all the while; returns how often, and how often in vain."""
    dice, answers = random.Random(1), []
    while not os.path.exists(stop_file):
        answers.append(port.path_sl(*dice.sample(lids, 2)))
    return len(answers), answers.count(None)


def blank_first_block(port):
    """Of the nearest switch's forwarding table, behind the subnet manager's back."""
    body = bytes(8) + b"\xff" * 4 + bytes(28) + b"\xff" * 64 + bytes([0, 1])
    return bool(port.exchange(DIRECTED_ROUTE, SET, LFT, 0, 1, body))


if __name__ == "__main__":
    task = {"fabric": read_fabric, "sls": read_sls, "membership": change_membership,
            "query": query_until, "missing": count_missing_paths, "blank": blank_first_block}[sys.argv[1]]
    print(json.dumps(task(Port(), **json.loads(sys.argv[2]))))
