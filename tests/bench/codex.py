"""The cost of a hook, and how quickly Codex shows: `python -m tests.bench.codex`."""

import json
import resource
import statistics
import subprocess
import sys
import time

from tests.bench.measure import median_ms, report, resident_mib, scratch_hub
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.rig.rollouts import Rollout, T, call, event, output, prompt, reply, started
from tests.rig.stand_ins import stamp


def cpu_ms(command, data=b"", runs=20):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    for _ in range(runs):
        subprocess.run(command, input=data, check=True)
    return (spent() - before) * 1000 / runs


def hooks(hub):
    payload = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    report("CPU of a bare Python", cpu_ms([sys.executable, "-EP", "-c", ""]), "ms")
    for agent in ("claude", "codex"):
        command = [sys.executable, "-EP", "-m", f"agent_hub.watchers.{agent}.hook", hub.root]
        report(f"CPU of {agent}'s hook", cpu_ms(command, json.dumps(payload).encode()), "ms")


def presence(hub, codex):
    stream, writes, deaths = hub.stream(), [], []

    def delay(action, **fields):
        seen, start = len(stream.events), time.perf_counter()
        action()
        at = stream.index("agent", lambda agent: fields.items() <= agent.items(), seen)
        return (stream.times[at] - start) * 1000

    def append(path, text):
        with path.open("a") as file:
            file.write(json.dumps(reply(text) | {"timestamp": stamp()}) + "\n")

    for _ in range(5):
        process = codex.headless("slow: 200")
        hub.wait_agent(sdk_uuid=process.thread_id, lifecycle="working", title="slow: 200")
        [path] = codex.folder.glob(f"sessions/*/*/*/*{process.thread_id}.jsonl")
        time.sleep(0.5)  # Codex and the watcher come to rest
        for text in "abcde":
            writes.append(delay(lambda: append(path, text), last_reply=text))  # noqa: B023
        deaths.append(delay(process.kill, lifecycle="dead"))
    return [
        report("Rollout line to SSE event, median", statistics.median(writes), "ms", 25),
        report("SIGKILL of Codex to SSE event, median", statistics.median(deaths), "ms"),
    ]


def reading(hub, codex):
    rollout = Rollout(codex.folder)
    for turn in range(1000):
        rollout.append(started(T + turn), prompt("Go on"), call("exec_command", {}, f"c{turn}"))
        rollout.append(output("x" * 10_000, f"c{turn}"), reply("Done"), event("task_complete"))
    eventually(lambda: hub.request("GET", f"/api/sessions/{rollout.id}").status == 200)
    hub.wait_indexed()

    def page():
        hub.get(f"/api/cognition/chat/{rollout.id}", limit=50)

    report("First page of a 10 MB thread, with the SDK's start", median_ms(page, 1), "ms")
    report("The same page again", median_ms(page, 10), "ms")
    changed = median_ms(lambda: (rollout.append(reply("More")), page()), 5)
    report("The newest page after an append", changed, "ms")
    report("Resident with the reader and its app-server", resident_mib(hub.process.pid), "MiB")


def main():
    with scratch_hub() as hub, CodexRig(hub.user_home, hub.project) as codex:
        hooks(hub)
        met = presence(hub.start(), codex)
        reading(hub, codex)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
