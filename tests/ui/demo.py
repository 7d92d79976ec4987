"""A hub with a dozen agents, their chats and a board, all made up.

    python -m tests.ui.demo                         serve it and print its link
    python -m tests.ui.demo docs/screenshot.png     retake the README's picture

The two agents that ask something are the real Claude Code on the scripted model. The others are
sleeping processes with files in Claude Code's formats.
"""

import contextlib
import json
import random
import signal
import sys
import time

from playwright.sync_api import expect

from tests.bench.measure import scratch_hub
from tests.rig.real_claude import Rig
from tests.rig.repository import Repository
from tests.rig.stand_ins import StandIn, assistant, tool_call, tool_result, user
from tests.ui import demo_story as story
from tests.ui.browser import Visitor, chromium

OPUS, SONNET, HAIKU = "claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"
PAST = ("busy", "idle", "busy", "waiting")


class Demo:
    def __init__(self, hub, rig):
        self.hub, self.rig, self.stand_ins = hub, rig, []
        self._random, self._now = random.Random(7), time.time()
        self.repositories = {}
        for name in ("tides", "billing", "handbook"):
            repository = Repository.create(hub.user_home / "code" / name, hub.env)
            repository.commit(story.FILES, "Start")
            self.repositories[name] = repository
        self.project = str(self.repositories["tides"].path)

    def seed(self):
        self.featured = self.agent("tides", "Show tide times in harbour time", "busy", 2, hours=2.8)
        story.write(self.featured, self._now - 1500, OPUS)
        self._others()
        self._board()
        self._collide()
        self._askers()
        self.hub.wait_indexed()

    def agent(self, project, title, status, minutes, hours=2.0):
        """Start an agent that has been in `status` for `minutes`, after `hours` of other work."""
        agent = StandIn(self.hub, cwd=self.repositories[project].path)
        self.stand_ins.append(agent)
        at, since = self._now - hours * 3600, self._now - minutes * 60
        past = []
        while at < since - 300:
            past.append((PAST[len(past) % len(PAST)], at))
            at += self._random.uniform(*((500, 1500) if len(past) % 2 else (200, 800)))
        past = past[:-1] if past and past[-1][0] == status else past
        for each, at in (*past, (status, since)):
            waiting_for = "permission prompt" if each == "waiting" else None
            agent.status(each, waiting_for, name=title, statusUpdatedAt=int(at * 1000))
            lifecycle = "working" if each == "busy" else each
            found = self.hub.wait_agent(sdk_uuid=agent.uuid, lifecycle=lifecycle)
        agent.id = found["session_id"]
        return agent.append({"type": "custom-title", "customTitle": title})

    def _busy(self, project, title, minutes, hours, model, used, tool, arguments):
        agent = self.agent(project, title, "busy", minutes, hours)
        usage = {"input_tokens": used, "output_tokens": 900}
        at = self._now - minutes * 60
        return agent.append(user(title, at), tool_call(tool, arguments, model=model, usage=usage))

    def _done(self, project, title, minutes, hours, model, used, reply, seen=True):
        agent = self.agent(project, title, "idle", minutes, hours)
        usage, at = {"input_tokens": used, "output_tokens": 2100}, self._now - minutes * 60
        agent.append(user(title, at - 400), assistant(reply, at=at, model=model, usage=usage))
        self.hub.wait_agent(sdk_uuid=agent.uuid, last_reply=reply)
        if seen:
            self.hub.post(f"/api/sessions/{agent.id}/seen")
        return agent

    def _others(self):
        busy, done = self._busy, self._done
        self.tester = busy(
            *("tides", "Fix the flaky forecast test", 11, 1.6, SONNET, 158_000),
            *("Bash", {"command": "pytest tests/test_forecast.py --count 50"}),
        )
        busy(
            *("billing", "Move invoices to the new tax API", 24, 2.9, OPUS, 184_000),
            *("Grep", {"pattern": "legacy_tax_rate"}),
        )
        busy(
            *("handbook", "Check every link in the handbook", 6, 0.7, HAIKU, 31_000),
            *("Read", {"file_path": "docs/on-call.md"}),
        )
        self.rival = done(
            *("tides", "Cache station lookups", 9, 2.2, SONNET, 74_000),
            "Lookups are cached for an hour, and all 212 tests pass.",
            seen=False,
        )
        done(
            *("billing", "Review the refund flow", 47, 2.6, OPUS, 52_000),
            "Two findings, both about rounding partial refunds. Details are above.",
        )
        done(
            *("handbook", "Draft the 2.4 release notes", 83, 2.9, SONNET, 23_000),
            "The draft is in docs/releases/2.4.md.",
        )
        other = StandIn(self.hub, cwd=self.repositories["billing"].path)
        self.stand_ins.append(other)
        stamps = {"last_prompt_at": int(time.time()), "model": "gpt-5"}
        other.record("ses-aider-20260914-091500-7c3e", **stamps)
        self.victim = busy(
            *("tides", "Import the 1990s archive", 35, 1.9, SONNET, 99_000),
            *("Bash", {"command": "python -m tides.importer 1990..1999"}),
        )
        done("billing", "Bump the lock file", 20, 0.6, HAIKU, 9000, "Bumped 14 packages.").exit()

    def _board(self):
        def post(action, **body):
            return self.hub.post(f"/api/board/{action}", body, project=self.project)

        for fields, owner, path in story.TASKS:
            credit = {"agent_session": getattr(self, owner).id} if owner else {}
            task = post("create", **fields, **credit)
            for status in path:
                post("move", task_id=task["id"], to=status, force=not owner, **credit)
        credit = {"agent_session": self.featured.id}
        post("log", task_id="TASK-001", summary="The table used the server's zone", **credit)
        repository = self.repositories["tides"]
        repository.write("tides/table.py", story.AFTER)
        repository.write("tests/test_table.py", story.TEST)
        repository.git("add", "tides", "tests")
        repository.git("commit", "--message", "Format tide times in the harbour's zone")
        report = {"sha": repository.head(), **credit}
        self.hub.post("/api/git/commit", report, project=self.project)
        self.victim.kill()

    def _collide(self):
        path = self.repositories["tides"].write("tides/harbours.py", "ZONES = {}\n")
        edit = {"file_path": str(path), "old_string": "[]", "new_string": "{}"}
        for agent in (self.rival, self.tester):
            agent.append(tool_call("Edit", edit, id="edit", model=SONNET), tool_result(id="edit"))
        reply, command = "Lookups are cached, and all 212 tests pass.", "pytest -k forecast"
        self.rival.append(assistant(reply, model=SONNET, usage={"input_tokens": 74_000}))
        usage = {"input_tokens": 158_000}
        self.tester.append(tool_call("Bash", {"command": command}, "t", model=SONNET, usage=usage))

    def _askers(self):
        self.hub.cli("hooks", "install", "--answer")
        settings = self.rig.home / ".claude.json"
        known = json.loads(settings.read_text())
        for repository in self.repositories.values():
            known["projects"][str(repository.path)] = {"hasTrustDialogAccepted": True}
        settings.write_text(json.dumps(known))
        for project, title, model, tokens, tool, arguments in story.ASKERS:
            folder = self.repositories[project].path
            script = f"SCRIPT: tokens {tokens} tool {tool} {json.dumps(arguments)}"
            self.rig.interactive("--name", title, "--model", model, cwd=folder).prompt(script)
            self.hub.wait_agent(title=title, lifecycle="waiting", seconds=90)


@contextlib.contextmanager
def demo():
    with scratch_hub() as hub, Rig(hub.root) as rig:
        rig.env |= hub.env
        hub.env |= rig.env
        made = Demo(hub.start(), rig)
        try:
            made.seed()
            yield made
        finally:
            for agent in made.stand_ins:
                agent.kill()


def main(picture=None):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), demo() as made:
        if picture is None:
            print(f"{made.hub.url}/?token={made.hub.token}", flush=True)
            signal.pause()
        with chromium() as browser:
            size = {"width": 1440, "height": 960}
            page = Visitor(browser, made.hub, size, device_scale_factor=2).open()
            expect(page.locator(".question .primary:not([aria-disabled=true])")).to_have_count(2)
            page.screenshot(path=picture, animations="disabled")


if __name__ == "__main__":
    main(*sys.argv[1:])
