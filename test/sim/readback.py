"""What the simulated switches hold and the SA answers, judged without geolash's code."""

import collections
import graphlib
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

CLIENT = Path(__file__).with_name("mad_client.py")


def ask(sim, task, **arguments):
    return json.loads(sim.run(sys.executable, "-IS", CLIENT, task, json.dumps(arguments)).stdout)


def by_number(mapping):
    return {int(key): value for key, value in mapping.items()}


def has_cycle(waits):
    graph = collections.defaultdict(list)
    for holder, wanted in waits:
        graph[holder].append(wanted)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        return True
    return False


class Readback:
    """One moment of a fabric.  A hop is (switch, in port, out port)."""

    def __init__(self, sim):
        self.sim = sim
        fabric = ask(sim, "fabric")
        self.switches, self.ends = fabric["switches"], fabric["ends"]
        for switch in self.switches.values():
            switch["ports"], switch["mft"] = by_number(switch["ports"]), by_number(switch["mft"])
        self.owner = {lid: end for end in self.ends for lid in end["lids"]}
        self.hosts = sorted((end for end in self.ends if end["port"]), key=lambda end: end["guid"])
        self._sls = None

    def end(self, name):
        return next(end for end in self.ends if end["name"] == name)

    def ask_sls(self, lids=None, **wishes):
        """The SA's SL for each pair of LIDs, or None where it has no path."""
        lids = lids or sorted(self.owner)
        rows = ask(self.sim, "sls", lids=lids, **wishes)
        return dict(zip(itertools.product(lids, lids), itertools.chain(*rows)))

    @property
    def sls(self):
        """Asked at first use, so use it before the fabric changes."""
        self._sls = self._sls or self.ask_sls()
        return self._sls

    def tables(self):
        return {(name, lid): switch["lft"][lid]
                for name, switch in self.switches.items() for lid in self.owner}

    def link(self, switch, port):
        return self.switches[switch]["ports"].get(port, {})

    def links(self):
        return [link for switch in self.switches.values() for link in switch["ports"].values()]

    def path(self, slid, dlid):
        source, target = self.owner[slid], self.owner[dlid]
        at, came_in, hops = source["switch"], source["port"], []
        while len(hops) <= len(self.switches):
            out = self.switches[at]["lft"][dlid]
            hops.append((at, came_in, out))
            if (at, out) == (target["switch"], target["port"]):
                return hops
            if "peer" not in self.link(at, out):
                break
            at, came_in = self.link(at, out)["peer"]
        raise AssertionError(f"LID {slid} does not reach LID {dlid}: {hops}")

    def lane(self, hop, sl):
        switch, came_in, out = hop
        link = self.link(switch, out)
        vl = link["sl2vl"][came_in][sl]
        assert vl < link["vls"], f"{hop} takes SL {sl} to VL {vl}, which the link lacks"
        assert any(link[table][i] == vl and link[table][i + 1] for table in ("low", "high")
                   for i in range(0, len(link[table]), 2)), f"{hop} never serves VL {vl}"
        return switch, out, vl

    def unicast_waits(self, sls):
        """Requests and their replies, which travel on the request's SL."""
        flows = {flow for (a, b), sl in sls.items() for flow in ((a, b, sl), (b, a, sl))}
        turns, waits = set(), set()
        for slid, dlid, sl in flows:
            assert sl is not None, f"the SA has no path between LIDs {slid} and {dlid}"
            # What a port sends to itself never leaves it.
            hops = [hop for hop in self.path(slid, dlid) if hop[2] not in (0, hop[1])]
            turns.update((hop, onward, sl) for hop, onward in zip(hops, hops[1:] + [None]))
        for hop, onward, sl in turns:
            waits.add((self.lane(hop, sl), onward and self.lane(onward, sl)))
        return waits

    def waits_on_sls(self, sls):
        """If everyone uses all of them."""
        paths = (self.path(end["lids"][0], lid)[:-1] for end in self.ends for lid in self.owner)
        turns = {turn for hops in paths for turn in zip(hops, hops[1:])}
        return {(self.lane(hop, sl), self.lane(onward, sl)) for hop, onward in turns for sl in sls}

    def flood(self, mlid, sender):
        """The hops of one multicast packet, each with the hop before it."""
        queue, hops = [(sender["switch"], sender["port"], None)], []
        for at, came_in, before in queue:
            assert len(queue) <= len(self.switches), f"MLID {mlid:#x} runs in a circle"
            for out in set(self.switches[at]["mft"].get(mlid, ())) - {came_in}:
                hops.append((before, (at, came_in, out)))
                if "peer" in self.link(at, out):
                    queue.append((*self.link(at, out)["peer"], (at, came_in, out)))
        return hops

    def receivers(self, mlid, sender):
        exits = {(at, out) for _, (at, _, out) in self.flood(mlid, sender)}
        return {end["name"] for end in self.ends if (end["switch"], end["port"]) in exits}

    def multicast_waits(self, mlid, sl):
        members = [end for end in self.ends
                   if end["port"] in self.switches[end["switch"]]["mft"].get(mlid, ())]
        return {(self.lane(before, sl), self.lane(hop, sl)) for member in members
                for before, hop in self.flood(mlid, member) if before and hop[2]}

    def fixed_sl(self, sl):
        return dict.fromkeys(itertools.product(self.owner, self.owner), sl)

    def vls_between_switches(self, sls):
        return {vl for (switch, out, vl), _ in self.unicast_waits(sls)
                if "peer" in self.link(switch, out)}

    def distances(self, start):
        found, queue = {start: 0}, [start]
        for at in queue:
            for link in self.switches[at]["ports"].values():
                if "peer" in link and link["peer"][0] not in found:
                    found[link["peer"][0]] = found[at] + 1
                    queue.append(link["peer"][0])
        return found

    def longest_detour(self):
        """Between hosts, in hops."""
        distances = {name: self.distances(name) for name in self.switches}
        return max(len(self.path(a["lids"][0], lid)) - 1 - distances[a["switch"]][b["switch"]]
                   for a in self.hosts for b in self.hosts for lid in b["lids"])

    def ibdmchk_finds_loop(self, dumps, sls=None):
        """A second opinion, from OpenSM's dumps and the SLs and SL2VL tables read back."""
        sls = sls or self.sls
        (dumps / "psl").write_text("".join(
            f"0x{end['node_guid']:016x} {dlid} {sls[end['lids'][0], dlid]}\n"
            for end in self.ends for dlid in self.owner))
        (dumps / "slvl").write_text("".join(
            f"0x{self.end(name)['node_guid']:016x} {came_in} {out} "
            + " ".join(f"0x{even:x}{odd:x}" for even, odd in zip(vls[::2], vls[1::2])) + "\n"
            for name, switch in self.switches.items() for out, link in switch["ports"].items()
            for came_in, vls in enumerate(link["sl2vl"])))
        # It crashes after its verdict, so its status says nothing.
        said = subprocess.run(
            "ulimit -c 0; exec ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs"
            " -c psl -d slvl", shell=True, cwd=dumps, capture_output=True, text=True,
            timeout=self.sim.timeout, check=False).stdout
        scanned = re.search(r"Scanned:(\d+) CA to CA paths", said)
        verdict = re.search(r"-I- no credit loops found|(-E- credit loops in routing)", said)
        assert verdict and scanned, said
        assert int(scanned[1]) >= len(self.hosts) * (len(self.hosts) - 1), said
        return bool(verdict[1])
