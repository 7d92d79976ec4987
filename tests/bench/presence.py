"""Presence against its targets: `python -m tests.bench.presence [--history DIR]`.

DIR is a Claude folder that `tests/rig/make_history.py` wrote. It is only read.
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys
import threading
import time

from tests.bench.measure import (
    RESIDENT_MIB,
    SETTLE_SECONDS,
    cpu_percent,
    median_ms,
    percentile,
    report,
    resident_mib,
    scratch_hub,
)
from tests.rig.hub import COMMAND
from tests.rig.stand_ins import StandIn, assistant, user

IDLE_SECONDS = 60


def time_to_event(stream, act, matches):
    time.sleep(random.uniform(0.03, 0.06))  # so that writes fall anywhere in the watcher's step
    position, start = len(stream.events), time.perf_counter()
    act()
    return (stream.times[stream.index("agent", matches, position)] - start) * 1000


def write_to_event(stream, agent, runs=100):
    times = []
    for said, lifecycle in [("busy", "working"), ("waiting", "waiting")] * (runs // 2):
        times.append(
            time_to_event(
                stream,
                lambda said=said: agent.status(said),
                lambda a, state=lifecycle: (a["pid"], a["lifecycle"]) == (agent.pid, state),
            )
        )
    return times


def death_to_event(stream, hub, agent):
    hub.wait_agent(pid=agent.status("busy").pid)
    return time_to_event(
        stream, agent.process.kill, lambda a: (a["pid"], a["lifecycle"]) == (agent.pid, "dead")
    )


@contextlib.contextmanager
def writing_without_pause(agent):
    stop = threading.Event()

    def write():
        while not stop.wait(0.002):
            agent.append(assistant("More", stop=None))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def start_to_answer(hub, agent):
    hub.stop()
    start = time.perf_counter()
    assert [a["pid"] for a in hub.start().get("/api/presence/agents")["agents"]] == [agent.pid]
    return time.perf_counter() - start


def measure(hub, new_agent):
    agent = new_agent().append(user("Go")).status("idle")
    met = [report("Start to live agents answered, first run", start_to_answer(hub, agent), "s", 1)]
    hub.wait_indexed(seconds=600)
    starts = [start_to_answer(hub, agent) for _ in range(5)]
    met.append(report("The same, restarted (median)", statistics.median(starts), "s", 1))

    def status():
        subprocess.run([COMMAND, "status"], env=hub.env, check=True, stdout=subprocess.DEVNULL)

    met.append(report("`agent-hub status`, whole process (median)", median_ms(status), "ms", 80))
    stream = hub.stream()
    times = write_to_event(stream, agent)
    met.append(report("File write to SSE event (median)", statistics.median(times), "ms", 3))
    report("  99th percentile", percentile(times, 0.99), "ms")
    with writing_without_pause(new_agent().status("busy")):
        times = write_to_event(stream, agent)
    met.append(
        report("  while files are written without pause", statistics.median(times), "ms", 25)
    )
    times = [death_to_event(stream, hub, new_agent()) for _ in range(30)]
    met.append(report("Process death to SSE event (median)", statistics.median(times), "ms", 10))

    pid = hub.process.pid
    time.sleep(SETTLE_SECONDS)
    met.append(report("Idle CPU, agents and a client", cpu_percent(pid, IDLE_SECONDS), "%", 0.03))
    met.append(report("Resident afterwards", resident_mib(pid), "MiB", RESIDENT_MIB))
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history")
    history = parser.parse_args().history
    with scratch_hub() as hub, contextlib.ExitStack() as agents:
        if history:
            hub.configure(agent_dirs={"claude": [os.path.abspath(history)]})

        def new_agent():
            agent = StandIn(hub)
            agents.callback(agent.kill)
            return agent

        return measure(hub, new_agent)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
