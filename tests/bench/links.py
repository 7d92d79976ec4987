"""One link of each kind against its targets: `python -m tests.bench.links [--only ssh|nats]`.

The hubs, a real sshd and a real nats-server with the shipped config and TLS all run on this
machine, so the network adds nothing.
"""

import argparse
import contextlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.bench.measure import SETTLE_SECONDS, median_ms, percentile, report, scratch_hub
from tests.bench.presence import time_to_event
from tests.rig.fleet import join, member_hub, wait_member
from tests.rig.hub import Hub
from tests.rig.linked import add_machine, far_hub
from tests.rig.nats import FleetServer
from tests.rig.stand_ins import StandIn


class Linked(NamedTuple):
    """`near` shows `far`. `relays` gives the pids that carry the link at each end, if any do."""

    near: Hub
    far: Hub
    relays: Callable[[], tuple[list[int], list[int]]]
    # What can go wrong: its name, how to cause it, and how to mend it.
    losses: list[tuple[str, Callable, Callable]]


@contextlib.contextmanager
def over_ssh():
    def relays():
        below = psutil.Process(near.process.pid).children(recursive=True)
        ssh = [each.pid for each in below if each.name() == "ssh"]
        return ssh, [each.pid for each in far.sshd.connections()]

    with scratch_hub() as near, far_hub(near) as far:
        add_machine(near.start(), far.start())
        killed = ("sshd is killed", far.sshd.kill, far.sshd.start)
        stalled = ("the network stalls", far.sshd.stall, far.sshd.resume)
        yield Linked(near, far, relays, [killed, stalled])


@contextlib.contextmanager
def over_nats():
    with (
        scratch_hub() as near,
        FleetServer(near.root, ["desk"], ["box"]) as server,
        member_hub(near.root, "box") as far,
    ):
        join(near.start(), server.start(), "desk")
        join(far.start(), server, "box", share="control")
        wait_member(near, "box", reachable=True, access="control")
        killed = ("the server is killed", server.kill, server.start)
        yield Linked(near, far, lambda: ([], []), [killed])


LINKS = {"ssh": over_ssh, "nats": over_nats}


def change_to_event(stream, agents, runs):
    """Time the same changes of each agent. They take turns, so they share any load."""
    times = [[] for _ in agents]
    for said, lifecycle in [("busy", "working"), ("waiting", "waiting")] * (runs // 2):
        for agent, own in zip(agents, times, strict=True):
            wanted = (agent.uuid, lifecycle)
            own.append(
                time_to_event(
                    stream,
                    lambda agent=agent, said=said: agent.status(said),
                    lambda it, wanted=wanted: (it["sdk_uuid"], it["lifecycle"]) == wanted,
                )
            )
    return times


def idle_percents(groups, seconds):
    """Give the CPU that each group of pids uses in the same time."""

    def spent(pids):
        threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        return {path: int(path.read_text().split()[0]) for path in threads}

    before = [spent(pids) for pids in groups]
    time.sleep(seconds)
    return [
        sum(ns - start.get(path, 0) for path, ns in spent(pids).items()) / seconds / 1e7
        for pids, start in zip(groups, before, strict=True)
    ]


def seconds_until(hub, act, *, reachable):
    stream = hub.stream()
    start = time.perf_counter()
    act()
    at = stream.index("machine", lambda it: it["reachable"] is reachable, seconds=90)
    return stream.times[at] - start


def measure_idle(links, seconds):
    """A hub with no link runs at the same time, and its share is taken off."""
    with scratch_hub() as alone:
        groups = [[alone.start().process.pid]]
        for near, far, relays, _ in links.values():
            here, there = relays()
            groups += [[near.process.pid, *here], [far.process.pid, *there]]
        time.sleep(SETTLE_SECONDS)
        base, *ends = idle_percents(groups, seconds)
    report("Idle hub with no link", base, "%")
    names = [
        f"An idle {kind} link adds CPU {end}"
        for kind in links
        for end in ("to the hub that watches", "to the other hub")
    ]
    return [report(name, used - base, "%", 0.05) for name, used in zip(names, ends, strict=True)]


def measure_changes(near, far, runs):
    agents = [StandIn(hub).status("idle") for hub in (near, far)]
    try:
        ids = [near.wait_agent(sdk_uuid=agent.uuid)["session_id"] for agent in agents]
        local, remote = change_to_event(near.stream(), agents, runs)
        reads = [median_ms(lambda id=id: near.get(f"/api/sessions/{id}/prompts")) for id in ids]
    finally:
        for agent in agents:
            agent.kill()
    report("Local change to the local stream, median", statistics.median(local), "ms")
    later = statistics.median(remote) - statistics.median(local)
    met = report("A remote change comes later by, median", later, "ms", 5)
    report("  at the 95th percentile", percentile(remote, 0.95) - percentile(local, 0.95), "ms")
    report("A request to the other hub takes longer by, median", reads[1] - reads[0], "ms")
    return [met]


def measure_losses(link):
    met, process = [], psutil.Process(link.far.process.pid)
    for what, lose, mend in [
        *link.losses,
        ("the other hub hangs", process.suspend, process.resume),
    ]:
        lost = seconds_until(link.near, lose, reachable=False)
        met.append(report(f"Unreachable after {what}", lost, "s", 5))
        back = seconds_until(link.near, mend, reachable=True)
        report("  reachable after that is mended", back, "s")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=LINKS)
    parser.add_argument("--idle", type=float, default=60, help="Seconds to measure idle CPU.")
    parser.add_argument("--changes", type=int, default=100, help="Of each agent.")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        kinds = [options.only] if options.only else LINKS
        links = {kind: stack.enter_context(LINKS[kind]()) for kind in kinds}
        met = measure_idle(links, options.idle)
        for kind, link in links.items():
            print(f"\nOver {kind}")
            met += measure_changes(link.near, link.far, options.changes)
            met += measure_losses(link)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
