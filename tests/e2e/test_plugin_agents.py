"""The real OpenCode and pi after `setup`, from `run` to their death."""

import json
import os
import signal

import pytest

from tests.rig.hub import eventually
from tests.rig.launching import Project, terminal_of
from tests.rig.real_agents import AgentRig
from tests.rig.searching import check_output_is_found

pytestmark = pytest.mark.usefixtures("own_tmux")


def script(*steps):
    said = (f"say {s}" if isinstance(s, str) else f"tool {s[0]} {json.dumps(s[1])}" for s in steps)
    return "SCRIPT: " + " ;; ".join(said)


class Session:
    """An agent that the hub has started on a prompt that writes a file, and a task for it."""

    def __init__(self, hub, name, write):
        hub.configure(reclaim_grace_seconds=0)
        hub.cli("setup", "--yes", "--agent", name)
        self.hub, self.project = hub.start(), Project(hub)
        self.task = self.project.board.create()
        self.id = self.project.start(agent=name, prompt=script(write, "written"))["session_id"]
        agent = self.wait(lifecycle="idle", last_reply="written", doubt=None, used_tokens=1200)
        self.terminal = terminal_of(agent)
        assert agent["context_pct"] is None and {"send", "stop", "jump"} <= set(agent["can"])
        changes = hub.get(f"/api/sessions/{self.id}/changes")
        assert "new.txt" in [file["path"] for file in changes["files"]]
        assert "new.txt" in json.dumps(hub.get(f"/api/cognition/trace/{self.id}"))

    def wait(self, **fields):
        return self.hub.wait_agent(120, session_id=self.id, **fields)

    def act(self, action, **body):
        return self.hub.post(f"/api/sessions/{self.id}/{action}", body or None)

    def send(self, text):
        assert self.act("send", text=text)["delivery"] in ("delivered", "queued")

    def request(self):
        def answerable():
            return [q for q in self.hub.get("/api/questions")["questions"] if q["answerable"]]

        return eventually(answerable, 60, self.terminal.screen)[0]

    def answer(self, **reply):
        self.hub.post(f"/api/questions/{self.request()['id']}", reply)

    def interrupt_a_turn(self):
        self.send(f"SCRIPT: until {self.hub.root}/never say late")
        self.wait(lifecycle="working")
        assert self.act("interrupt")["lifecycle"] == "idle"
        self.wait(reason="You interrupted its last turn")

    def stop_resume_and_die(self, move_tool):
        """It takes the task over MCP once resumed, and is killed while the hub is down."""
        assert self.act("stop")["lifecycle"] == "ended"
        self.act("resume")
        self.wait(lifecycle="idle", doubt=None)
        move = {"task_id": self.task, "to": "in_progress", "force": True, "reason": "To hold it"}
        self.send(script((move_tool, move), "claimed"))
        agent = self.wait(lifecycle="idle", last_reply="claimed", task=self.task)
        self.project.git.commit()
        self.hub.stop()
        os.kill(agent["pid"], signal.SIGKILL)
        self.hub.start()
        self.wait(lifecycle="dead")
        eventually(lambda: self.project.board.task(self.task)["status"] == "icebox")


def test_pi(unstarted_hub):
    with AgentRig("pi", unstarted_hub):
        session = Session(unstarted_hub, "pi", ("write", {"path": "new.txt", "content": "x"}))
        session.hub.stop()
        session.terminal.prompt(script("unwatched"))
        session.terminal.wait_for("\n unwatched")
        session.hub.start()
        session.wait(lifecycle="idle", last_reply="unwatched")
        check_output_is_found(session.hub, session.id)
        session.interrupt_a_turn()
        session.stop_resume_and_die("mcp__agent_hub__cos_task_move")


def test_opencode(unstarted_hub):
    def touch(name):
        return "bash", {"command": f"touch {name}", "description": "Make a file"}

    hub, options = unstarted_hub, [{"label": each, "description": each} for each in "AB"]
    question = {"question": "Which?", "header": "Choice", "options": options, "multiple": True}
    with AgentRig("opencode", hub):
        session = Session(hub, "opencode", ("write", {"filePath": "new.txt", "content": "x"}))
        asking = ("question", {"questions": [question]})
        session.send(script(touch("no"), touch("one"), touch("two"), asking, "answered"))
        request = session.request()
        assert request["summary"] == "bash: touch no" and "touch *" in request["always"]
        hub.restart()
        assert session.request()["id"] == request["id"]
        session.answer(allow=False, message="Take another name")
        session.answer(allow=True, always=True)
        session.answer(allow=True, answers={"Which?": ["B", "neither"]})
        session.wait(lifecycle="idle", last_reply="answered")
        assert [(hub.project / name).exists() for name in ("no", "one", "two")] == [0, 1, 1]
        chat = json.dumps(hub.get(f"/api/cognition/chat/{session.id}"))
        assert "Take another name" in chat and '"answer": "B, neither"' in chat
        check_output_is_found(hub, session.id)

        # A prompt from the hub must not take the session out of plan mode.
        session.terminal.keys("Tab")
        session.terminal.prompt(script("planned"))
        session.wait(lifecycle="idle", last_reply="planned")
        session.send(script(("write", {"filePath": "early.txt", "content": "x"}), "tried"))
        session.wait(lifecycle="idle", last_reply="tried")
        assert not (hub.project / "early.txt").exists()

        session.interrupt_a_turn()
        session.stop_resume_and_die("agent-hub_cos_task_move")
