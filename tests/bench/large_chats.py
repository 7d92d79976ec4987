"""Presence while very large chats are read: `python -m tests.bench.large_chats [--mib 1024]`."""

import argparse
import contextlib
import json
import statistics
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.bench.measure import MIB, percentile, report, scratch_hub
from tests.bench.presence import write_to_event
from tests.rig.stand_ins import StandIn, assistant, tool_call, tool_result, user
from tests.rig.transcripts import Script

OUTPUT = 'A line of "output", as a tool prints it.\n'


def fill(script, size):
    """Write turns of about 20 KB until the file has this size."""
    while not script.path.exists() or script.path.stat().st_size < size:
        call = f"toolu_{uuid.uuid4().hex}"
        script.prompt("Look at the next file")
        script.call("Read", {"file_path": "/code/app/main.py"}, call)
        script.result(OUTPUT * 450, call)
        script.reply("It reads well.")


def timed_page(hub, name):
    start = time.perf_counter()
    answer = hub.request("GET", f"/api/cognition/chat/{name}")
    assert answer.status == 200 and answer.json["messages"], answer.body[:300]
    return time.perf_counter() - start, answer


def long_line(hub, new_agent):
    agent = new_agent().append(user("Go")).status("busy")
    hub.wait_agent(pid=agent.pid)
    content = OUTPUT * (60_000_000 // (len(OUTPUT) + 3))
    call = tool_call("Write", {"file_path": "/code/big.txt", "content": content}, uuid="big")
    line = json.dumps(call).encode() + b"\n"
    yield
    with agent.transcript.open("ab") as file:
        file.write(line)
    agent.append(tool_result(), assistant("Written"))
    hub.wait_agent(pid=agent.pid, last_reply="Written")
    seconds, answer = timed_page(hub, agent.uuid)
    yield report("  its page", seconds, "s", 3)
    yield report("  the size of its page", len(answer.body) / MIB, "MiB", 1)
    [cut] = (message["uuid"] for message in answer.json["messages"] if message["clipped"])
    whole = hub.request("GET", f"/api/cognition/chat/{agent.uuid}/block", message=cut)
    assert len(whole.body) > len(content)


def long_file(hub, size):
    script = Script.under(hub.root / "elsewhere")
    fill(script, size)
    target = hub.claude_dir / "projects" / script.path.parent.name
    yield
    script.path.parent.rename(target)
    yield report(
        "  its newest page, before it is indexed", timed_page(hub, script.sdk_uuid)[0], "s", 2
    )
    hub.wait_indexed(600)
    yield report("  its newest page, afterwards", timed_page(hub, script.sdk_uuid)[0], "s", 0.2)


def many_subagents(hub, new_agent):
    agent = new_agent()
    script = Script(hub.root / "elsewhere" / agent.transcript.name, str(agent.cwd))
    script.prompt("Delegate")
    for number in range(500):
        script.call("Agent", {"description": "Look"}, f"toolu_{number}")
        fill(script.subagent(f"a{number}", toolUseId=f"toolu_{number}"), 20_000)
    yield
    for path in (script.path.with_suffix(""), script.path):
        path.rename(agent.transcript.with_name(path.name))
    agent.status("busy")
    yield report("  its page, before it is indexed", timed_page(hub, agent.uuid)[0], "s", 1.5)
    hub.wait_agent(pid=agent.pid, subagents=500)
    hub.wait_indexed()
    seconds, answer = timed_page(hub, agent.uuid)
    assert len(answer.json["subagents"]) == 500
    yield report("  its page, afterwards", seconds, "s", 0.2)


def measure(name, hub, stream, probe, case):
    """Time presence through a case, which is set up until its first `yield`."""
    print(name, flush=True)
    next(case)
    daemon, done = psutil.Process(hub.process.pid), threading.Event()
    times, resident = [], []
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(list, case)
        outcome.add_done_callback(lambda _: done.set())
        while not done.is_set():
            times += write_to_event(stream, probe, runs=2)
            resident.append(daemon.memory_info().rss / MIB)
    report("  file write to SSE event (median)", statistics.median(times), "ms")
    return [
        *outcome.result(),
        report("  the same, 95th percentile", percentile(times, 0.95), "ms", 50),
        report("  the same, slowest", max(times), "ms"),
        report("  the daemon's resident memory, at most", max(resident), "MiB", 130),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="the size of the long transcript")
    mib = parser.parse_args().mib
    with scratch_hub() as hub, contextlib.ExitStack() as agents:

        def new_agent():
            agent = StandIn(hub)
            agents.callback(agent.kill)
            return agent

        probe = new_agent().append(user("Go")).status("idle")
        stream = hub.start().stream()
        quiet = write_to_event(stream, probe, runs=40)
        report("File write to SSE event, at rest (median)", statistics.median(quiet), "ms")
        report("  the same, 95th percentile", percentile(quiet, 0.95), "ms")
        cases = {
            "A line of 60 MB": long_line(hub, new_agent),
            "A session with 500 subagents": many_subagents(hub, new_agent),
            f"A transcript of {mib} MiB": long_file(hub, mib * MIB),
        }
        met = [measure(name, hub, stream, probe, case) for name, case in cases.items()]
        return all(map(all, met))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
