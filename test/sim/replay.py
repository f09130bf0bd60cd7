"""Follows a fabric through the packets on its wire, and judges every state on the way.

It knows only what the packets say, and shares no code with geolash.  From a Set until its
answer, a table may hold the old values or the new.
"""

import collections
import struct

from readback import has_cycle
from wire import LFT, MFT, NODE_INFO, PORT_INFO, SL2VL

SWITCH, ACTIVE, DOWN, NO_PORT, DROP = 2, 4, 1, 255, 15
CREDIT_LOOP, CIRCLE, CUT_OFF, STORM = (
    "credit loop", "circling packet", "route cut off", "multicast ring")


class Replay:
    def __init__(self):
        self.switches = set()
        self.peer, self.state = {}, {}  # By (node, port).
        self.owner = {}  # By LID: the switch and port that it is behind.
        self.held = {LFT: {}, SL2VL: {}, MFT: {}}
        self.open = {}  # By transaction: the Sets on their way.
        self.window = []  # Those since the wire was last quiet.

    def play(self, packets, sls=(0, 9), as_one=False):
        """Returns the flaws found.  `sls` are used by all, or map pairs of LIDs to theirs.

        With `as_one`, all forwarding blocks are on their way at the same time.
        """
        self.sls, flaws = sls, set()
        self.first = dict(self.held[LFT])
        for packet in packets:
            if packet.kind == "set":
                self.open[packet.transaction] = packet
            elif packet.kind != "get":
                request = self.open.pop(packet.transaction, None)
                if packet.kind == "answer":
                    self.hear(packet, request)
            if not self.open and not as_one:
                flaws |= self.close_window()
        self.window += [packet for packet in self.open.values() if packet.attribute in self.held]
        self.open.clear()
        return flaws | self.close_window()

    def hear(self, answer, request):
        node, data = answer.node, answer.data
        if answer.attribute == NODE_INFO:
            if data[2] == SWITCH:
                self.switches.add(node)
            if answer.came_from:
                ends = (answer.came_from, answer.by_port), (node, data[36])
                self.peer.update((ends, ends[::-1]))
        elif answer.attribute == PORT_INFO:
            self.hear_port(node, answer.modifier & 0xFF if node in self.switches else data[28], data)
            if request:
                self.window.append(request)
        elif request and request.attribute in self.held:
            self.window.append(request)
        elif answer.attribute in self.held:
            self.held[answer.attribute][node, answer.modifier] = data

    def hear_port(self, node, port, data):
        self.state[node, port] = data[32] & 15
        base = struct.unpack_from(">H", data, 16)[0]
        place = self.peer.get((node, port)) if node not in self.switches else (node, 0)
        if base and place and (port == 0 or node not in self.switches):
            self.owner.update(dict.fromkeys(range(base, base + (1 << (data[34] & 7))), place))

    def close_window(self):
        if not self.window:
            return set()
        self.sent = {attribute: collections.defaultdict(list) for attribute in self.held}
        tables = [packet for packet in self.window if packet.attribute in self.held]
        for packet in tables:
            self.sent[packet.attribute][packet.node, packet.modifier].append(packet.data)
        self.live = {end: far for end, far in self.peer.items()
                     if self.state.get(end) == self.state.get(far) == ACTIVE}
        self.links = {end: far for end, far in self.live.items()
                      if {end[0], far[0]} <= self.switches}
        flaws = self.judge() if self.links and any(map(self.matters, self.window)) else set()
        for packet in tables:
            self.held[packet.attribute][packet.node, packet.modifier] = packet.data
        self.window = []
        return flaws

    def matters(self, packet):
        if packet.attribute == PORT_INFO:
            return packet.data[32] & 15 == ACTIVE
        return (self.held[packet.attribute].get((packet.node, packet.modifier)) != packet.data
                and (packet.attribute != SL2VL or (packet.node, packet.modifier & 0xFF) in self.links))

    def versions(self, attribute, node, modifier, empty):
        return [self.held[attribute].get((node, modifier), empty),
                *self.sent[attribute].get((node, modifier), ())]

    def judge(self):
        self.flaws, self.waits = set(), set()
        self.senders = [(sw, 0) for sw in self.switches] + [
            end for end in self.live if end[0] in self.switches and end not in self.links]
        empty = bytes([NO_PORT] * 64)
        for lid in self.owner:
            ports = {sw: [block[lid % 64] for block in self.versions(LFT, sw, lid // 64, empty)]
                     for sw in self.switches}
            self.check_arrivals(lid, ports, {sw: [self.first.get((sw, lid // 64), empty)[lid % 64]]
                                             for sw in self.switches})
            self.follow(ports, [(*sender, sl) for sender in self.senders
                                for sl in self.sls_between(sender, lid)])
        for ports in self.groups():
            members = [end for end in self.senders if end[1] in ports[end[0]]]
            self.check_rings(ports)
            self.follow(ports, [(*member, 0) for member in members])
        return self.flaws | ({CREDIT_LOOP} if has_cycle(self.waits) else set())

    def sls_between(self, sender, lid):
        if not isinstance(self.sls, dict):
            return self.sls
        own = next(own for own, place in self.owner.items() if place == (sender[0], 0))
        return [self.sls.get((own, lid), 0)]

    def check_arrivals(self, lid, ports, first):
        """A route counts as working if it did when these packets began, and still does."""
        def arrives(sw, tables, known):
            if known.get(sw, False) is None:
                known[CIRCLE] = True
            if sw not in known:
                known[sw] = None
                known[sw] = all([arrives(self.links[sw, port][0], tables, known)
                                 if (sw, port) in self.links else (sw, port) == self.owner[lid]
                                 for port in tables[sw]])
            return bool(known[sw])

        held, at_first, before, during = {sw: ports[sw][:1] for sw in ports}, {}, {}, {}
        if [sw for sw in self.switches if not arrives(sw, ports, during)
                and arrives(sw, held, before) and arrives(sw, first, at_first)]:
            self.flaws.add(CUT_OFF)
        if CIRCLE in during:
            self.flaws.add(CIRCLE)

    def vls(self, sw, came_in, out, sl):
        """A table that nobody has set or read is taken to have one VL."""
        tables = self.versions(SL2VL, sw, came_in << 8 | out, None)
        return {table[sl // 2] >> (0 if sl % 2 else 4) & 15 if table else 0
                for table in tables} - {DROP}

    def follow(self, ports, senders):
        queue, seen = [(sw, came_in, sl, None) for sw, came_in, sl in senders], set()
        for sw, came_in, sl, holder in queue:
            for out in set(ports[sw]) - {came_in}:
                for vl in self.vls(sw, came_in, out, sl) if (sw, out) in self.links else ():
                    if holder:
                        self.waits.add((holder, (sw, out, vl)))
                    if (sw, out, vl, sl) not in seen:
                        seen.add((sw, out, vl, sl))
                        queue.append((*self.links[sw, out], sl, (sw, out, vl)))

    def groups(self):
        groups = collections.defaultdict(lambda: collections.defaultdict(set))
        for sw, modifier in self.held[MFT].keys() | self.sent[MFT].keys():
            for block in self.versions(MFT, sw, modifier, bytes(64)):
                for offset, mask in enumerate(struct.unpack(">32H", block)):
                    if mask:
                        groups[modifier & 0x1FF, offset][sw].update(
                            16 * (modifier >> 28) + bit for bit in range(16) if mask >> bit & 1)
        return groups.values()

    def check_rings(self, ports):
        hops = {(sw, out) for sw, outs in ports.items() for out in outs if (sw, out) in self.links}
        if has_cycle({(hop, (self.links[hop][0], out)) for hop in hops
                      for out in ports.get(self.links[hop][0], ()) if out != self.links[hop][1]}):
            self.flaws.add(STORM)
