"""An SSH link against its targets: `python -m tests.bench.links [--idle SECONDS]`.

Both hubs and a real sshd run on this machine, so the network adds nothing.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import psutil

from tests.bench.measure import median_ms, percentile, report, scratch_hub
from tests.bench.presence import time_to_event
from tests.rig.linked import add_machine, far_hub, wait_machine
from tests.rig.stand_ins import StandIn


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


def measure_idle(near, far, alone, seconds):
    """A third hub with no link runs at the same time, and its share is taken off."""
    time.sleep(10)  # until the hubs have settled
    ssh = [each.pid for each in psutil.Process(near.process.pid).children(recursive=True)]
    sshd = [each.pid for each in far.sshd.connections()]
    groups = [[alone.process.pid], [near.process.pid, *ssh], [far.process.pid, *sshd]]
    base, here, there = idle_percents(groups, seconds)
    report("Idle hub with no link", base, "% CPU")
    return [
        report("An idle link adds here, with ssh", here - base, "% CPU", 0.05),
        report("An idle link adds there, with sshd", there - base, "% CPU", 0.05),
    ]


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


def measure_losses(near, far):
    met, sshd, process = [], far.sshd, psutil.Process(far.process.pid)
    for what, lose, mend in [
        ("sshd is killed", sshd.kill, sshd.start),
        ("the network stalls", sshd.stall, sshd.resume),
        ("the other hub hangs", process.suspend, process.resume),
    ]:
        lost = seconds_until(near, lose, reachable=False)
        met.append(report(f"Unreachable after {what}", lost, "s", 5))
        report("  reachable after that is mended", seconds_until(near, mend, reachable=True), "s")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idle", type=float, default=60, help="Seconds to measure idle CPU.")
    parser.add_argument("--changes", type=int, default=100)
    options = parser.parse_args()
    with scratch_hub() as near, far_hub(near) as far:
        near.start()
        add_machine(near, far.start())
        wait_machine(near, True)
        with scratch_hub() as alone:
            met = measure_idle(near, far, alone.start(), options.idle)
        met += measure_changes(near, far, options.changes)
        met += measure_losses(near, far)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
