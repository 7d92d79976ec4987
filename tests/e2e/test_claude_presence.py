"""The real Claude Code binary, with nothing installed in it, through each thing that it can do."""

import itertools
import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.rig.chats import running, running_below
from tests.rig.hub import eventually
from tests.rig.real_claude import claude_binary

ENDLESS = "until /never slow 20 say " + "word " * 200
ASK = {
    "questions": [
        {
            "question": "Which database?",
            "header": "Storage",
            "multiSelect": False,
            "options": [
                {"label": "SQLite", "description": "A file"},
                {"label": "Postgres", "description": "A server"},
            ],
        }
    ]
}


class Watched:
    """One terminal, and every state that the stream announced for it."""

    def __init__(self, hub, rig):
        self.hub, self.stream, self.terminal = hub, hub.stream(), rig.interactive()
        self.id = hub.wait_agent(pid=self.terminal.pid, lifecycle="idle")["session_id"]

    def script(self, *steps):
        self.terminal.prompt("SCRIPT: " + " ;; ".join(steps))

    def becomes(self, lifecycle, **fields):
        return self.hub.wait_agent(session_id=self.id, lifecycle=lifecycle, **fields)

    def states(self):
        seen = [a["lifecycle"] for a in self.stream.of("agent") if a["session_id"] == self.id]
        return tuple(state for state, _ in itertools.groupby(seen))

    def announced(self, *expected):
        eventually(lambda: self.states() == expected, what=self.states)


@pytest.fixture
def claude(hub, rig):
    return Watched(hub, rig)


def test_a_permission_is_asked_approved_and_the_turn_stays_unseen(claude, hub):
    fresh = claude.becomes("idle", unseen=False, has_transcript=False, project=str(hub.project))
    assert fresh["terminal"]["pane"].startswith("%")
    command = "touch x; while [ ! -e go ]; do sleep 0.1; done"
    claude.script(f"tool Bash {json.dumps({'command': command})}", "tokens 50000 say All done")
    claude.becomes("waiting", waiting_for="permission", activity=f"Bash: {command}")
    claude.terminal.choose("Do you want to proceed")
    claude.becomes("working", activity=f"Bash: {command}")
    (hub.project / "go").touch()
    done = claude.becomes("idle", unseen=True, last_reply="All done", used_tokens=50_000)
    assert (done["model"], done["context_pct"]) == ("claude-opus-5-6", 5.0)
    assert json.loads(hub.cli("jump", "--json").stdout)["session_id"] == claude.id
    claude.becomes("idle", unseen=False)


def test_esc_denies_a_permission_and_interrupts_a_reply(claude):
    claude.script('tool Bash {"command": "touch x"}')
    claude.becomes("waiting")
    claude.terminal.choose("Do you want to proceed", "Escape")
    claude.becomes("idle", reason="You interrupted its last turn", unseen=False)
    claude.script(ENDLESS)
    claude.becomes("working")
    claude.terminal.wait_for("↓")  # the count of tokens that have come
    claude.terminal.keys("Escape")
    claude.becomes("idle", unseen=False)


def test_a_question_and_a_dialog(claude):
    claude.script(f"tool AskUserQuestion {json.dumps(ASK)}", "say Noted")
    claude.becomes("waiting", waiting_for="question", activity="Which database?", group="needs_you")
    claude.terminal.choose("enter to select")
    claude.becomes("idle", last_reply="Noted")
    claude.terminal.prompt("/model")
    claude.becomes("waiting", waiting_for="dialog", group="idle")


@pytest.mark.parametrize("code", [401, 429])
def test_an_api_error_is_failed_until_the_next_turn(claude, code):
    claude.script(f"error {code}")
    assert claude.becomes("failed")["activity"]
    claude.script("say Better")
    claude.becomes("idle", last_reply="Better")


def test_a_background_subagent_keeps_it_working_with_no_blip(claude, hub):
    prompt = f"SCRIPT: until {hub.root}/go say a b c"
    agent = {"description": "Look", "prompt": prompt, "run_in_background": True}
    claude.script(f"tool Agent {json.dumps(agent)}", "say Launched", "slow 1 say Got it")
    claude.becomes("working", subagents=1, last_reply="Launched")
    (hub.root / "go").touch()
    claude.becomes("idle", subagents=0, last_reply="Got it")
    claude.announced("idle", "working", "idle")


def test_a_background_shell_is_idle_with_a_count(claude):
    claude.script('tool Bash {"command": "sleep 600", "run_in_background": true}', "say Started")
    claude.becomes("idle", background_tasks=1, last_reply="Started")

    def sleeping():
        below = running_below(claude.terminal.pid, "sleep 600")
        return [process for process in below if process.name() == "sleep"]

    eventually(sleeping)[0].terminate()
    claude.becomes("idle", background_tasks=0)


def test_compact_then_clear_then_exit(claude, hub):
    claude.script("tokens 50000 say First")
    claude.becomes("idle", used_tokens=50_000)
    claude.terminal.prompt("/compact")
    claude.terminal.wait_for("Compacted")
    eventually(lambda: claude.becomes("idle")["used_tokens"] != 50_000)

    claude.terminal.prompt("/clear")
    assert "/clear" in claude.becomes("ended")["reason"]
    [successor] = hub.get("/api/presence/agents")["agents"]
    assert (successor["pid"], successor["last_reply"]) == (claude.terminal.pid, None)

    claude.id = successor["session_id"]
    claude.becomes("idle")
    claude.terminal.prompt("/exit")
    # The successor is busy for its first 10 ms, which the hub may or may not catch.
    expected = [("idle", "ended"), ("working", "idle", "ended")]
    eventually(lambda: claude.states() in expected, what=claude.states)


def test_killed_then_resumed_then_terminated(claude, hub, rig):
    claude.script("say First")
    uuid = claude.becomes("idle", last_reply="First")["sdk_uuid"]
    claude.script('tool Bash {"command": "touch x"}')
    claude.becomes("waiting")
    os.kill(claude.terminal.pid, signal.SIGKILL)
    claude.becomes("dead")
    assert hub.get("/api/presence/agents")["agents"] == []

    resumed = rig.interactive("--resume", uuid)
    claude.becomes("idle", pid=resumed.pid)
    assert len(hub.sessions()) == 1
    os.kill(resumed.pid, signal.SIGTERM)
    claude.becomes("ended")
    assert hub.restart().get(f"/api/sessions/{uuid}")["lifecycle"] == "ended"


def test_a_headless_run_ends_and_never_flashes_dead(hub, rig):
    stream = hub.stream()
    with rig.headless(f"SCRIPT: until {hub.root}/go say one two") as run:
        stream.wait("agent", lambda agent: agent["lifecycle"] == "working", seconds=90)
        (hub.root / "go").touch()
        assert run.stdout.read().strip() == "one two"
    last = {"pid": run.pid, "lifecycle": "ended", "last_reply": "one two"}
    stream.wait("agent", lambda agent: last.items() <= agent.items())
    assert "dead" not in {agent["lifecycle"] for agent in stream.of("agent")}


def test_three_terminals_agree_with_claude_codes_own_list(unstarted_hub, rig):
    working, waiting, killed = rig.interactive(), rig.interactive(), rig.interactive()
    working.prompt(f"SCRIPT: {ENDLESS}")
    waiting.prompt('SCRIPT: tool Bash {"command": "touch x"}')
    for terminal, words in ((working, '"busy"'), (waiting, '"waiting"'), (killed, '"idle"')):
        path = rig.config / "sessions" / f"{terminal.pid}.json"
        eventually(lambda: path.exists() and words in path.read_text())  # noqa: B023
    process = psutil.Process(killed.pid)
    process.kill()
    eventually(lambda: not running([process]))  # tmux may leave it a zombie
    hub = unstarted_hub.start()
    assert [(agent["pid"], agent["lifecycle"]) for agent in hub.sessions()] == [
        (waiting.pid, "waiting"),
        (working.pid, "working"),
        (killed.pid, "dead"),
    ]
    theirs = subprocess.check_output([claude_binary(), "agents", "--json"], env=rig.env, timeout=60)
    statuses = {agent["pid"]: agent["status"] for agent in json.loads(theirs)}
    assert (statuses[waiting.pid], statuses[working.pid]) == ("waiting", "busy")
