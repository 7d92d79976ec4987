"""SIGKILLs of the daemon in the middle of its writes: `python -m tests.bench.crashes [--kills N]`.

While it runs, threads create and move tasks, answer questions, annotate the ledger, append prompts
to index, send prompts to the real Claude Code, and rewrite and delete archived chats. Tasks and
prompts also go through it to a machine that is linked by SSH. What the daemon acknowledged must be
there once. What it did not may be there once or not at all, but never in part. Every fifth kill
hits the start-up, where it repairs the last one, and another fifth takes the linked hub too.
"""

import argparse
import contextlib
import http.client
import itertools
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measure import report, scratch_hub
from tests.bench.senders import MACHINE, two_machines
from tests.rig.archives import kept, listed, versions
from tests.rig.hub import COMMAND, eventually
from tests.rig.linked import wait_machine
from tests.rig.questions import answered
from tests.rig.stand_ins import StandIn, user
from tests.rig.transcripts import Script

# Long enough for a whole send, so that a kill may hit any part of one.
LONGEST_LIFE = 1.5


class Tasks:
    def __init__(self, hub, folder, machine=None):
        self.hub, self.folder, self.place = hub, folder, {"project": folder, "machine": machine}
        self.numbers = itertools.count()
        self.created, self.moved = {}, set()

    def write(self):
        title = f"Task number {next(self.numbers)}"
        id = self.hub.post("/api/board/create", {"title": title}, **self.place)["id"]
        self.created[title] = id
        self.hub.post("/api/board/move", {"task_id": id, "to": "archive"}, **self.place)
        self.moved.add(id)

    def acknowledged(self):
        return len(self.created) + len(self.moved)

    def faults(self):
        tasks = self.hub.get("/api/board/list", **self.place)["tasks"]
        ids = {task["title"]: task["id"] for task in tasks}
        for title, id in self.created.items():
            if ids.get(title) != id:
                yield f"{title} was created as {id}, and is now {ids.get(title)}"
        yield from _doubled("task", (task["title"] for task in tasks))
        yield from _doubled("task id", self.created.values())
        if len(files := list((self.folder / "docs/tasks").glob("*.md"))) != len(tasks):
            yield f"{len(files)} files hold {len(tasks)} tasks"
        for task in tasks:
            id, archived = task["id"], task["status"] == "archive"
            events = self.hub.get(f"/api/board/task/{id}/history", **self.place)["events"]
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
        if kept(self.hub, self.agent.uuid) != [self.agent.transcript.read_bytes()]:
            yield "the archive's copy of the prompts is not their transcript"


class ArchivedChats:
    """Each chat grows, is rewritten, is cut short and is deleted, once the archive has it."""

    def __init__(self, hub, at_once=4):
        self.hub, self.chance, self.steps = hub, random.Random(1), itertools.count()
        self.open = [self._new() for _ in range(at_once)]
        # By chat: each content that the archive was seen to hold.
        self.held, self.deleted = defaultdict(list), set()

    def _new(self):
        return Script.under(self.hub.claude_dir, str(self.hub.project))

    def write(self):
        for script in self.open:
            script.turn("Go on", self.chance.randbytes(self.chance.randrange(100, 20_000)).hex())
        for script in self.open:
            self._wait_for_copy(script.sdk_uuid, script.path.read_bytes())
        step = next(self.steps)
        place = step % len(self.open)
        script, data = self.open[place], self.open[place].path.read_bytes()
        if step % 3 == 0:
            script.path.write_bytes(data.replace(b"Go on", b"Go further"))
        elif step % 3 == 1:
            os.truncate(script.path, data.index(b"\n") + 1)
        else:
            script.path.unlink()
            self.deleted.add(script.sdk_uuid)
            self.open[place] = self._new()

    def _wait_for_copy(self, name, data):
        eventually(lambda: [each["size"] for each in versions(self.hub, name)][-1:] == [len(data)])
        self.held[name].append(data)

    def acknowledged(self):
        return sum(map(len, self.held.values()))

    def faults(self):
        for name, contents in self.held.items():
            now = kept(self.hub, name)
            for data in contents:
                if not any(version.startswith(data) for version in now):
                    yield f"the archive held {len(data)} bytes of {name}, and has lost them"
            yield from _doubled(f"a version of {name} with the hash", map(hash, now))
        archived = {name for name, is_archived in listed(self.hub).items() if is_archived}
        if archived != self.deleted:
            yield f"{self.deleted} were deleted, and {archived} are listed as archived"


def _doubled(what, items):
    return (f"{what} {item} is there {n} times" for item, n in Counter(items).items() if n > 1)


def _write_until(killing, writer):
    try:
        while True:
            writer.write()
    except (OSError, http.client.HTTPException, AssertionError):  # the last is an error answer
        if not killing.is_set():
            raise


def _kill_while_starting(hub, seconds):
    with hub.log.open("a") as log:
        command = [COMMAND, "serve", "--port", "0"]
        daemon = subprocess.Popen(command, env=hub.env, cwd=hub.root, stdout=log, stderr=log)
    time.sleep(seconds)
    daemon.kill()
    daemon.wait()


def _kill_while_writing(hub, writers, seconds, also=None):
    """Return the stream of what the daemon announced in this life."""
    stream, killing = hub.stream(), threading.Event()
    with ThreadPoolExecutor(len(writers)) as pool:
        writing = [pool.submit(_write_until, killing, writer) for writer in writers]
        try:
            time.sleep(seconds)
        finally:
            killing.set()
            if also:
                also.kill()
            hub.kill()
    for each in writing:
        each.result()
    return stream


def _ids(hub):
    return {agent["sdk_uuid"]: agent["session_id"] for agent in hub.sessions()}


def run(hub, kills, seed=1):
    """Return the acknowledged writes of each kind, the prompts left unsent, and every fault."""
    chance = random.Random(seed)
    with contextlib.ExitStack() as stack:
        far, senders = stack.enter_context(two_machines(hub))
        asking, talking = StandIn(hub), StandIn(hub)
        stack.callback(asking.kill)
        stack.callback(talking.kill)
        asking.append(user("Ask me")).status("busy")
        talking.status("busy")
        decisions = Decisions(hub, asking)
        writers = {
            "task": Tasks(hub, hub.project),
            "ledger": decisions,
            "index": Prompts(hub, talking),
            "archive": ArchivedChats(hub),
            "task on the linked machine": Tasks(hub, far.project, MACHINE),
            "send": senders[0],
            "send to the linked machine": senders[1],
        }
        eventually(lambda: len(hub.sessions()) == 4, what=hub.sessions)
        for each in (hub, far):
            each.post("/api/projects", {"path": str(each.project)})
        ids, start_seconds = _ids(hub), 0
        hub.stop()
        for kill in range(kills):
            if kill % 5 == 4:  # the first half of a start is spent on imports
                _kill_while_starting(hub, start_seconds * chance.uniform(0.6, 1.1))
                continue
            started = time.monotonic()
            hub.start()
            start_seconds = time.monotonic() - started
            wait_machine(hub, True)
            if kill % 5 != 3:  # a first write spends its time on imports, where a kill finds little
                with ThreadPoolExecutor(len(writers)) as pool:
                    list(pool.map(lambda writer: writer.write(), writers.values()))
            life, also = chance.uniform(0, LONGEST_LIFE), far if kill % 5 == 1 else None
            decisions.hear(_kill_while_writing(hub, list(writers.values()), life, also))
            if also:
                far.start()
        hub.start().wait_indexed()
        wait_machine(hub, True)
        hub.wait_archived()
        faults = [fault for writer in writers.values() for fault in writer.faults()]
        if (now := _ids(hub)) != ids:
            faults.append(f"the sessions were {ids}, and are {now}")
        for each in (hub, far):
            if problems := each.get("/api/health")["problems"]:
                faults.append(f"health reports {problems}")
        writes = {kind: writer.acknowledged() for kind, writer in writers.items()}
        return writes, sum(len(sender.not_sent) for sender in senders), faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("it takes at least one kill")
    with scratch_hub() as hub:
        writes, not_sent, faults = run(hub, options.kills, options.seed)
        tracebacks = hub.log.read_text().count("Traceback")
    for fault in faults[:20]:
        print(fault)
    for kind, count in writes.items():
        report(f"Checked after {options.kills} kills: {kind}", count, "")
    report("Prompts that a kill left for the user to send again", not_sent, "")
    met = [
        report("Writes lost, doubled or half done", len(faults), "", 0),
        report("Tracebacks in the daemon's log", tracebacks, "", 0),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
