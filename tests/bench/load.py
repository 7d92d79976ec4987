"""Many busy sessions and many clients: `python -m tests.bench.load [--seconds N]`.

Each session is a real process with a pid file and a transcript. It calls tools in a loop, and asks
for a permission at every tenth call. A change is timed from the write to its arrival at each client
that keeps up. The others stop reading for a while, again and again, and reconnect when dropped.

A tenth of the sessions run on a machine that is linked by SSH. Meanwhile prompts go to a real
Claude Code on each machine in turn. At the end, each archive must hold all of its transcripts.

Twenty minutes write about 1 GB of transcripts. The index holds their tool inputs, so it has to
grow: `hub.db` is what must stay flat.
"""

import argparse
import contextlib
import gc
import itertools
import re
import selectors
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.bench.clients import Client
from tests.bench.measure import MIB, report, scratch_hub
from tests.bench.senders import two_machines
from tests.rig.archives import kept
from tests.rig.hub import eventually
from tests.rig.stand_ins import StandIn, assistant, stamp, tool_call, tool_result, user

STALL_SECONDS = 15
SETTLE_SECONDS = 120
SEND_SECONDS = 5
LINKED = " on the linked machine"
_STEP = re.compile(r"step (\d+)")


@dataclass
class Outcome:
    lines: int = 0
    seconds: float = 0
    # By kind of change: how many arrivals took each whole number of milliseconds.
    latencies: dict = field(default_factory=lambda: defaultdict(Counter))
    # Each second: the daemon's resident bytes, its descriptors, and the size of hub.db.
    samples: list = field(default_factory=list)
    index_bytes: int = 0
    cpu_seconds: float = 0
    starved_seconds: float = 0
    never_arrived: int = 0
    gaps: int = 0
    wrong_states: int = 0
    dropped_healthy: int = 0
    dropped_stalled: int = 0
    # The seconds until each send was answered, on this machine and on the linked one.
    sends: tuple = ()
    wrong_prompts: list = field(default_factory=list)
    wrong_copies: int = 0
    archive_seconds: float = 0
    # The archives' size, as a share of the transcripts'.
    archive_share: float = 0


class Load:
    def __init__(self, hub, agents, clients):
        self.hub, self.agents, self.clients = hub, agents, clients
        self.outcome = Outcome()
        self.places = {agent.uuid: "" if agent.hub is hub else LINKED for agent in agents}
        self.selector = selectors.DefaultSelector()
        # By session and kind: what the change's Agent must have reached, and when it was made.
        self.pending = defaultdict(deque)
        # The first client parses everything. It lists (frame number, kind, time of the change).
        self.witness, self.carried = clients[0], []
        self.timed = dict.fromkeys((client for client in clients if not client.stalls), 0)
        self.early = {client: deque() for client in self.timed}
        self.parsing_all = False
        for client in self.timed:
            self.selector.register(client.socket, selectors.EVENT_READ, client)

    def script(self, agent, first):
        """Write one line at each turn of the generator."""
        for step in itertools.count(first):
            id, asks = f"toolu_{agent.pid}_{step}", step % 10 == 0
            self.pending[agent.uuid, "activity"].append((step, time.perf_counter()))
            yield agent.append(tool_call("Bash", {"command": f"make step {step}"}, id))
            if asks:
                self.change(agent, "waiting", "permission prompt")
            yield agent.append({"type": "attachment", "attachment": {"type": "reminder"}})
            yield agent.append({"type": "call-started", "toolUseId": id, "timestamp": stamp()})
            if asks:
                self.change(agent, "busy")
            yield agent.append(tool_result("built\n" * 20, id))

    def change(self, agent, *status):
        self.pending[agent.uuid, "lifecycle"].append((time.time() - 0.002, time.perf_counter()))
        agent.status(*status)

    def run(self, seconds, rate):
        daemon = psutil.Process(self.hub.process.pid)
        scripts = [self.script(agent, n % 10 + 1) for n, agent in enumerate(self.agents)]
        for number, script in enumerate(scripts):  # so that they don't all call at one moment
            self.outcome.lines += sum(1 for _ in itertools.islice(script, number % 4))
            self.pump(0)
        turns, outcome = itertools.cycle(scripts), self.outcome
        start, cpu, stalled = time.perf_counter(), sum(daemon.cpu_times()[:2]), True
        starved = _starved_seconds(daemon.pid)
        while (elapsed := time.perf_counter() - start) < seconds:
            for _ in range(min(int(elapsed * rate) - outcome.lines, 50)):
                next(next(turns))
                outcome.lines += 1
            if elapsed >= len(outcome.samples):
                size = _size(self.hub.home, "hub.db")
                outcome.samples.append((daemon.memory_info().rss, daemon.num_fds(), size))
            if stalled != (elapsed % (STALL_SECONDS + 2) < STALL_SECONDS):
                self.stall(stalled := not stalled)
            self.pump(0.002)
        outcome.seconds, outcome.cpu_seconds = elapsed, sum(daemon.cpu_times()[:2]) - cpu
        outcome.starved_seconds = _starved_seconds(daemon.pid) - starved
        if stalled:
            self.stall(False)

    def stall(self, stalled):
        for client in self.clients:
            if client.stalls and stalled:
                self.selector.unregister(client.socket)
            elif client.stalls:
                self.selector.register(client.socket, selectors.EVENT_READ, client)

    def pump(self, timeout):
        for key, _ in self.selector.select(timeout):
            client = key.data
            frames = client.receive()
            now = time.perf_counter()
            if frames is None:
                self.selector.unregister(client.socket)
                client.socket.close()
                client.drops += 1
                client.connect()
                self.selector.register(client.socket, selectors.EVENT_READ, client)
                continue
            if client is self.witness:
                for number, agent in client.parse(frames):
                    self.note(number, agent)
            elif self.parsing_all:
                client.parse(frames)
            if client in self.timed:
                self.early[client].append((client.number, now))
                self.time_arrivals(client)

    def note(self, number, agent):
        """A change has arrived with the first Agent that shows it, or something later."""
        step = _STEP.search(agent["activity"] or "")
        reached = {"lifecycle": agent["since"], "activity": int(step[1]) if step else 0}
        for kind, value in reached.items():
            waiting = self.pending[agent["sdk_uuid"], kind]
            while waiting and (waiting[0][0] <= value or agent["lifecycle"] == "idle"):
                place = self.places[agent["sdk_uuid"]]
                self.carried.append((number, kind + place, waiting.popleft()[1]))

    def time_arrivals(self, client):
        """Match what a client received with the changes, as far as the witness has read."""
        receipts, place = self.early[client], self.timed[client]
        while receipts and receipts[0][0] <= self.witness.number:
            number, at = receipts.popleft()
            while place < len(self.carried) and self.carried[place][0] <= number:
                _, kind, made_at = self.carried[place]
                self.outcome.latencies[kind][int((at - made_at) * 1000) + 1] += 1
                place += 1
        self.timed[client] = place

    def loaded(self, agents):
        """Leave out the agents that take the prompts, whose last change most clients skipped."""
        return {agent["sdk_uuid"]: agent for agent in agents if agent["sdk_uuid"] in self.places}

    def finish(self):
        """End every turn, and wait for each client to hold what the daemon holds."""
        self.parsing_all = True
        for agent in self.agents:
            agent.append(assistant(f"Finished {agent.pid}")).status("idle")
            self.pump(0)
        expected = {(agent.uuid, "idle", f"Finished {agent.pid}") for agent in self.agents}
        outcome, deadline = self.outcome, time.monotonic() + SETTLE_SECONDS
        outcome.wrong_states = len(self.clients)
        while outcome.wrong_states and time.monotonic() < deadline:
            until = time.monotonic() + 0.3
            while time.monotonic() < until:
                self.pump(0.01)
            listed = self.hub.get("/api/presence/agents")["agents"]
            state = self.loaded(listed)
            if {(uuid, a["lifecycle"], a["last_reply"]) for uuid, a in state.items()} == expected:
                held = (self.loaded(client.agents.values()) for client in self.clients)
                outcome.wrong_states = sum(each != state for each in held)
        for client in self.timed:
            self.time_arrivals(client)
        outcome.never_arrived = sum(map(len, self.pending.values()))
        outcome.gaps = sum(client.gaps for client in self.clients)
        outcome.dropped_healthy = sum(client.drops for client in self.timed)
        outcome.dropped_stalled = sum(client.drops for client in self.clients if client.stalls)
        outcome.index_bytes = _size(self.hub.home, "index.db")


def _starved_seconds(pid):
    """Time in which the event loop was ready to run and had no core. Much of it voids a timing."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9


def _size(folder, name):
    return sum(path.stat().st_size for path in (folder / name, folder / f"{name}-wal"))


def _send_until(done, senders):
    """Each gets at least one prompt."""
    for number, sender in enumerate(itertools.cycle(senders)):
        sender.write()
        if done.wait(SEND_SECONDS) and number:
            return


def _check_archives(hubs, agents, outcome):
    began = time.perf_counter()
    for hub in hubs:
        hub.wait_archived(600)
    outcome.archive_seconds = time.perf_counter() - began
    for agent in agents:
        outcome.wrong_copies += kept(agent.hub, agent.uuid) != [agent.transcript.read_bytes()]
    packed = sum(hub.get("/api/health")["archive"]["bytes"] for hub in hubs)
    outcome.archive_share = packed / sum(agent.transcript.stat().st_size for agent in agents)


def run(hub, *, seconds, sessions, rate, clients):
    """Start the hub and put it under load. Every tenth client stalls."""
    with contextlib.ExitStack() as stack:
        far, senders = stack.enter_context(two_machines(hub))
        agents = []
        for number in range(sessions):
            agents.append(StandIn(far if number % 10 == 1 else hub))
            stack.callback(agents[-1].kill)
            agents[-1].append(user("Build it")).status("busy")
        hub.wait_indexed()
        eventually(lambda: sum(a["lifecycle"] == "working" for a in hub.sessions()) == sessions)
        streams = [Client(hub, stalls=number % 10 == 9) for number in range(clients)]
        stack.callback(lambda: [client.socket.close() for client in streams])
        load = Load(hub, agents, streams)
        stack.callback(load.selector.close)
        while not load.witness.agents:
            load.pump(1)
        done, outcome = threading.Event(), load.outcome
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(_send_until, done, senders)
            try:
                load.run(seconds, rate)
            finally:
                done.set()
            while not sending.done():
                load.pump(0.01)
            sending.result()
        load.finish()
        _check_archives((hub, far), agents, outcome)
        outcome.sends = tuple(sender.seconds for sender in senders)
        outcome.wrong_prompts = [fault for sender in senders for fault in sender.faults()]
        outcome.wrong_prompts += (text for sender in senders for text in sender.not_sent)
        return outcome


def _percentile(histogram, share):
    left = histogram.total() * share
    for milliseconds in sorted(histogram):
        if (left := left - histogram[milliseconds]) <= 0:
            return milliseconds
    return float("inf")


def _growth(samples, column):
    """Compare the last quarter with the second, which leaves the first for caches to fill."""
    values = [sample[column] for sample in samples]
    quarter = max(len(values) // 4, 1)
    return statistics.median(values[-quarter:]) - statistics.median(values[quarter : 2 * quarter])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=1200)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--rate", type=int, default=2000, help="lines a second, in all")
    parser.add_argument("--clients", type=int, default=100)
    options = parser.parse_args()
    if options.seconds < 4 or options.sessions < 2 or min(options.rate, options.clients) < 1:
        parser.error("it takes at least 4 seconds, two sessions, a line a second and a client")
    gc.disable()  # a collection in here would count as the daemon's latency
    with scratch_hub() as hub:
        outcome = run(hub, **vars(options))
        tracebacks = hub.log.read_text().count("Traceback")
    samples, rate = outcome.samples, outcome.lines / outcome.seconds
    met = [
        report("Lines written a second", rate, ""),
        report("Short of the rate asked for", max(100 - 100 * rate / options.rate, 0), "%", 2),
        report("The daemon's CPU", 100 * outcome.cpu_seconds / outcome.seconds, "%"),
        report("Its wait for a free core", 100 * outcome.starved_seconds / outcome.seconds, "%"),
    ]
    for kind in ("lifecycle", "activity", f"lifecycle{LINKED}", f"activity{LINKED}"):
        times = outcome.latencies[kind]
        report(f"Change of {kind} to client, median", _percentile(times, 0.5), "ms")
        slowest, target = _percentile(times, 0.99), None if LINKED in kind else 100
        met.append(report(f"Change of {kind} to client, 99%", slowest, "ms", target))
    for place, seconds in zip(("", LINKED), outcome.sends, strict=True):
        report(
            f"A send{place} is answered, median of {len(seconds)}", statistics.median(seconds), "s"
        )
    met += [
        report("Changes that never arrived", outcome.never_arrived, "", 0),
        report("Prompts lost, doubled or not sent", len(outcome.wrong_prompts), "", 0),
        report("Transcripts that differ from their archived copy", outcome.wrong_copies, "", 0),
        report("The index and the archive have caught up after", outcome.archive_seconds, "s"),
        report("The archive's size, of the transcripts'", 100 * outcome.archive_share, "%"),
        report("Gaps in a stream", outcome.gaps, "", 0),
        report("Clients that did not end on the daemon's state", outcome.wrong_states, "", 0),
        report("Drops of clients that kept up", outcome.dropped_healthy, "", 0),
        report("Drops of clients that stalled", outcome.dropped_stalled, ""),
        report("Resident at the end", samples[-1][0] / MIB, "MiB"),
        report("Growth of resident memory", _growth(samples, 0) / MIB, "MiB", 4),
        report("Growth of open descriptors", _growth(samples, 1), "", 4),
        report("Growth of hub.db and its log", _growth(samples, 2) / MIB, "MiB", 1),
        report("index.db for each line written", outcome.index_bytes / outcome.lines, "B"),
        report("Tracebacks in the daemon's log", tracebacks, "", 0),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
