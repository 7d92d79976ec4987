"""SIGKILLs of the daemon in the middle of its writes: `python -m tests.bench.crashes [--kills N]`.

While it runs, threads create and move tasks, answer questions, annotate the ledger and append
prompts to index. What the daemon acknowledged must be there once. What it did not may be there once
or not at all, but never in part. Every fifth kill hits the start-up, where it repairs the last one.
"""

import argparse
import contextlib
import http.client
import itertools
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measure import report, scratch_hub
from tests.rig.hub import COMMAND, eventually
from tests.rig.questions import answered
from tests.rig.stand_ins import StandIn, user

LONGEST_LIFE = 0.6


class Tasks:
    def __init__(self, hub):
        self.hub, self.project = hub, str(hub.project)
        self.numbers = itertools.count()
        self.created, self.moved = {}, set()

    def write(self):
        title = f"Task number {next(self.numbers)}"
        id = self.hub.post("/api/board/create", {"title": title}, project=self.project)["id"]
        self.created[title] = id
        self.hub.post("/api/board/move", {"task_id": id, "to": "archive"}, project=self.project)
        self.moved.add(id)

    def acknowledged(self):
        return len(self.created) + len(self.moved)

    def faults(self):
        tasks = self.hub.get("/api/board/list", project=self.project)["tasks"]
        ids = {task["title"]: task["id"] for task in tasks}
        for title, id in self.created.items():
            if ids.get(title) != id:
                yield f"{title} was created as {id}, and is now {ids.get(title)}"
        yield from _doubled("task", (task["title"] for task in tasks))
        yield from _doubled("task id", self.created.values())
        if len(files := list((self.hub.project / "docs/tasks").glob("*.md"))) != len(tasks):
            yield f"{len(files)} files hold {len(tasks)} tasks"
        for task in tasks:
            id, archived = task["id"], task["status"] == "archive"
            events = self.hub.get(f"/api/board/task/{id}/history", project=self.project)["events"]
            if id in self.moved and not archived:
                yield f"the move of {id} is lost"
            if [event["type"] for event in events] != ["created", *["status"] * archived]:
                yield f"{id} is in {task['status']}, and its history is {events}"


class Decisions:
    def __init__(self, hub, agent):
        self.hub, self.agent = hub, agent
        self.questions, self.sections, self.announced = [], {}, []

    def write(self):
        asked = [f"Question {len(self.questions) + n}?" for n in (1, 2)]
        self.agent.append(*answered(*((question, "Scope", "Yes") for question in asked)))
        self.questions += asked
        id, section = f"E{len(self.questions)}", f"part_{len(self.questions)}"
        body = {"entries": [{"id": id, "section": section}]}
        self.hub.post(f"/api/ledger/{self.agent.uuid}/annotate", body)
        self.sections[id] = section

    def acknowledged(self):
        return len(self.announced) + len(self.sections)

    def hear(self, stream):
        rounds = (event for event in stream.of("ledger") if event["change"] == "round")
        self.announced += ((e["id"], e["question"]) for each in rounds for e in each["entries"])

    def faults(self):
        entries = self.hub.get(f"/api/ledger/{self.agent.uuid}")["entries"]
        expected = [(f"E{n}", question) for n, question in enumerate(self.questions, 1)]
        found = [(entry["id"], entry["question"]) for entry in entries]
        for want, have in itertools.zip_longest(expected, found):
            if want != have:
                yield f"the ledger has {have} in the place of {want}"
        for entry in entries:
            if self.sections.get(entry["id"], entry["section"]) != entry["section"]:
                yield f"the annotation of {entry['id']} is lost"
        yield from _doubled("announcement", self.announced)
        yield from (f"{each} was announced, and is gone" for each in {*self.announced} - {*found})


class Prompts:
    def __init__(self, hub, agent):
        self.hub, self.agent, self.count = hub, agent, 0

    def write(self):
        self.agent.append(*(user(f"needle{self.count + n}q") for n in range(3)))
        self.count += 3
        self.hub.get("/api/search", q=f"needle{self.count - 1}q")
        time.sleep(0.02)

    def acknowledged(self):
        return self.count

    def faults(self):
        chat = self.hub.get(f"/api/cognition/chat/{self.agent.uuid}", limit=1)["session"]
        if chat["prompts"] != self.count:
            yield f"{self.count} prompts are counted as {chat['prompts']}"
        for number in range(self.count):
            if len(hits := self.hub.get("/api/search", q=f"needle{number}q")["hits"]) != 1:
                yield f"needle{number}q has {len(hits)} hits"


def _doubled(what, items):
    return (f"{what} {item} is there {n} times" for item, n in Counter(items).items() if n > 1)


def _write_until(killing, writer):
    try:
        while True:
            writer.write()
    except (OSError, http.client.HTTPException):
        if not killing.is_set():
            raise


def _kill_while_starting(hub, seconds):
    with hub.log.open("a") as log:
        command = [COMMAND, "serve", "--port", "0"]
        daemon = subprocess.Popen(command, env=hub.env, cwd=hub.root, stdout=log, stderr=log)
    time.sleep(seconds)
    daemon.kill()
    daemon.wait()


def _kill_while_writing(hub, writers, seconds):
    """Return the stream of what the daemon announced in this life."""
    stream, killing = hub.stream(), threading.Event()
    with ThreadPoolExecutor(len(writers)) as pool:
        writing = [pool.submit(_write_until, killing, writer) for writer in writers]
        try:
            time.sleep(seconds)
        finally:
            killing.set()
            hub.kill()
    for each in writing:
        each.result()
    return stream


def run(hub, kills, seed=1):
    """Return how many writes of each kind were acknowledged, and every fault found."""
    chance = random.Random(seed)
    with contextlib.ExitStack() as stack:
        asking, talking = StandIn(hub), StandIn(hub)
        stack.callback(asking.kill)
        stack.callback(talking.kill)
        asking.append(user("Ask me")).status("busy")
        talking.status("busy")
        decisions = Decisions(hub, asking)
        writers = {"task": Tasks(hub), "ledger": decisions, "index": Prompts(hub, talking)}
        start_seconds = 0
        for kill in range(kills):
            if kill % 5 == 4:  # the first half of a start is spent on imports
                _kill_while_starting(hub, start_seconds * chance.uniform(0.6, 1.1))
                continue
            started = time.monotonic()
            hub.start()
            start_seconds = time.monotonic() - started
            if kill == 0:
                eventually(lambda: len(hub.sessions()) == 2)
                hub.post("/api/projects", {"path": str(hub.project)})
                ids = {agent["sdk_uuid"]: agent["session_id"] for agent in hub.sessions()}
            if kill % 5 != 3:  # a first write spends its time on imports, where a kill finds little
                for writer in writers.values():
                    writer.write()
            life = chance.uniform(0, LONGEST_LIFE)
            decisions.hear(_kill_while_writing(hub, list(writers.values()), life))
        hub.start().wait_indexed()
        faults = [fault for writer in writers.values() for fault in writer.faults()]
        if (now := {agent["sdk_uuid"]: agent["session_id"] for agent in hub.sessions()}) != ids:
            faults.append(f"the sessions were {ids}, and are {now}")
        if problems := hub.get("/api/health")["problems"]:
            faults.append(f"health reports {problems}")
        return {kind: writer.acknowledged() for kind, writer in writers.items()}, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("it takes at least one kill")
    with scratch_hub() as hub:
        writes, faults = run(hub, options.kills, options.seed)
        tracebacks = hub.log.read_text().count("Traceback")
    for fault in faults[:20]:
        print(fault)
    for kind, count in writes.items():
        report(f"Writes checked after {options.kills} kills: {kind}", count, "")
    met = [
        report("Writes lost, doubled or half done", len(faults), "", 0),
        report("Tracebacks in the daemon's log", tracebacks, "", 0),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
