"""Seven agents against two: `python -m tests.bench.agents`.

Each agent's session is written by hand in that agent's shape, and is held by a sleeping process.
"""

import contextlib
import json
import re
import statistics
import subprocess
import sys
import time
import uuid
from functools import partial

from tests.bench.measure import report, resident_mib, scratch_hub
from tests.bench.presence import time_to_event
from tests.rig import gemini_logs, opencode_database
from tests.rig.copilot_stand_in import CopilotSession
from tests.rig.stand_ins import StandIn, assistant, stamp

WRITES = 60
# "As soon as Claude's" allows for the noise between two medians.
NOISE_MS = 3
SETTLE_SECONDS = 5


def append(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def announce(process, agent, session):
    """Write the record that the agent's hook would."""
    process.record(session, agent=agent, sdk_uuid=session, cwd=str(process.cwd))


def rename(process, name):
    """Put a process with the agent's name in its place, which the hub ties to the next write."""
    process.kill()
    process.process = subprocess.Popen([name, "7200"], executable="sleep", cwd=process.cwd)
    time.sleep(1)  # the OS gives a process's start only roughly


def claude(hub, process):
    process.status("idle")
    return lambda text: process.append(assistant(text))


def copilot(hub, process):
    session = CopilotSession(hub, process.pid)
    return lambda text: session.write("assistant.message", content=text)


def opencode(hub, process):
    rename(process, "opencode")
    database = opencode_database.Database(hub.user_home)
    database.session("ses_1", hub.project)
    database.prompt("ses_1", "Hello")
    return lambda text: database.reply("ses_1", opencode_database.text(text))


def gemini(hub, process):
    log = gemini_logs.Log(hub.user_home, hub.project)
    announce(process, "gemini", gemini_logs.SESSION)
    return lambda text: log.add(gemini_logs.reply(text, text))


def qwen(hub, process):
    key = re.sub("[^A-Za-z0-9]", "-", str(hub.project))
    path = hub.user_home / ".qwen/projects" / key / "chats" / f"{process.uuid}.jsonl"
    announce(process, "qwen", process.uuid)

    def write(text):
        head = {"uuid": text, "sessionId": process.uuid, "cwd": str(hub.project)}
        message = {"role": "model", "parts": [{"text": text}]}
        append(path, head | {"type": "assistant", "timestamp": stamp(), "message": message})

    return write


def pi(hub, process):
    key = f"-{str(hub.project).replace('/', '-')}--"
    path = hub.user_home / ".pi/agent/sessions" / key / f"2026-01-01_{process.uuid}.jsonl"
    append(path, {"type": "session", "version": 3, "id": process.uuid, "cwd": str(hub.project)})
    rename(process, "pi")

    def write(text):
        content = [{"type": "text", "text": text}]
        message = {"role": "assistant", "content": content, "stopReason": "stop"}
        append(path, {"type": "message", "id": text, "timestamp": stamp(), "message": message})

    return write


@contextlib.contextmanager
def hub_with(*agents):
    """Yield a hub that has Codex's folder and a session of each agent, and each one's writer."""
    with scratch_hub() as hub, contextlib.ExitStack() as stack:
        (hub.user_home / ".codex/sessions").mkdir(parents=True)
        writers = {}
        for agent in agents:
            process = StandIn(hub)
            stack.callback(process.kill)
            writers[agent.__name__] = agent(hub, process)
            writers[agent.__name__]("First")
        hub.start()
        for name in writers:
            hub.wait_agent(agent=name, last_reply="First")
        hub.wait_indexed()
        time.sleep(SETTLE_SECONDS)
        yield hub, writers


def write_to_event(hub, writers):
    """The agents take turns, so that a slow moment of the machine counts against all alike."""
    stream, times = hub.stream(), {name: [] for name in writers}
    for _ in range(WRITES):
        for name, write in writers.items():
            text = uuid.uuid4().hex
            shows = partial(lambda text, agent: agent["last_reply"] == text, text)
            times[name].append(time_to_event(stream, partial(write, text), shows))
    return {name: statistics.median(each) for name, each in times.items()}


def main():
    with hub_with(claude) as (hub, _):
        two = resident_mib(hub.process.pid)
    with hub_with(claude, copilot, opencode, gemini, qwen, pi) as (hub, writers):
        seven = resident_mib(hub.process.pid)
        times = write_to_event(hub, writers)
    report("Resident with two agents", two, "MiB")
    met = [report("More with all seven", seven - two, "MiB", 5)]
    target = round(times["claude"] + NOISE_MS, 1)
    met += [report(f"Write to SSE: {name}", ms, "ms", target) for name, ms in times.items()]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
