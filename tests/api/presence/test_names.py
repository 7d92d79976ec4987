"""Naming a session by its title, branch or task, waiting for several, and completion."""

import json
import shlex
import subprocess

import pytest

from agent_hub.api.client import segment
from tests.rig.board import Board
from tests.rig.hub import COMMAND
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, user

TITLE = "Fix {the} 100% a/b $(touch x)"


@pytest.fixture
def session(hub, stand_in):
    Repository.create(hub.project).commit({"README.md": "A project.\n"})

    def start(title, branch=None, status="idle", uuid=None, cwd=None):
        if branch:
            cwd = hub.root / branch
            subprocess.run(["git", "worktree", "add", "-qb", branch, cwd], cwd=hub.project)
        agent = stand_in(cwd=cwd)
        agent.uuid = uuid or agent.uuid
        agent.append(user("go"), assistant("done")).status(status, name=title)
        agent.id = hub.wait_agent(sdk_uuid=agent.uuid, title=title)["session_id"]
        return agent

    return start


def end(hub, agent):
    agent.kill()
    hub.wait_agent(session_id=agent.id, lifecycle="dead")


def refusal(hub, *words):
    done = hub.cli(*words, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def test_every_name_is_shown_and_is_taken_by_every_command(hub, session):
    agent, _, board = session(TITLE, "fix/tides"), session("Other"), Board(hub)
    task = board.create()
    board.move(task, "in_progress", by=agent.id)
    hub.wait_agent(session_id=agent.id, task=task, branch="fix/tides")
    [row] = [line for line in hub.cli("status").stdout.splitlines() if agent.id in line]
    assert all(name in row for name in (TITLE, "fix/tides", task))

    for name in (TITLE, TITLE.upper(), "fix/tides", task.lower(), agent.id[-6:], agent.uuid[-8:]):
        assert hub.get(f"/api/sessions/{segment(name)}")["session_id"] == agent.id
    for name in ("Fix", "tides", agent.id[-3:] + " ", " "):
        assert hub.request("GET", f"/api/sessions/{segment(name)}").status == 404
    for command in (["show"], ["diff"], ["wait"], ["forget", "--dry-run"]):
        assert agent.id in hub.cli(*command, "fix/tides", "--json").stdout
    assert agent.id in hub.cli("search", "done", "--session", task, "--json").stdout
    assert agent.id in refusal(hub, "jump", TITLE)
    assert hub.cli("ledger", "show", "fix/tides", "--json").stdout == "[]\n"
    for route in ("cognition/trace", "ledger"):
        assert hub.get(f"/api/{route}/{task}")["session_id"] == agent.id

    (hub.project / "fix" / "tides").mkdir(parents=True)
    assert "is a folder" in refusal(hub, "forget", "fix/tides")
    end(hub, agent)
    assert agent.id in hub.cli("diff", task, "--json").stdout
    assert hub.get("/api/sessions/fix%2Ftides/merge")
    assert "No live session fits" in refusal(hub, "send", TITLE, "Hello")


def test_a_name_that_may_mean_another_session_is_refused(hub, session):
    first, second = session("Twin"), session("Twin")
    for command in ("stop", "merge", "forget", "show"):
        said = refusal(hub, command, "twin")
        assert first.id in said and second.id in said
    end(hub, first)
    assert hub.get("/api/sessions/twin")["session_id"] == second.id
    assert hub.get("/api/sessions/twin/prompts") == {"prompts": []}
    assert first.id in refusal(hub, "forget", "twin")

    (elsewhere := hub.root / "elsewhere").mkdir()
    end(hub, meant := session("Twin", cwd=elsewhere))
    for command in (["stop"], ["merge"], ["send", "--"]):
        said = refusal(hub, *command, "twin", *["Hello"] * (command[0] == "send"))
        assert meant.id in said and second.id in said and first.id not in said

    by_id = session("By id", uuid="facade00-0000-4000-8000-000000000001")
    by_title = session("facade")
    assert hub.get("/api/sessions/facade")["session_id"] == by_id.id
    for command in ("stop", "forget"):
        said = refusal(hub, command, "facade")
        assert by_id.id in said and by_title.id in said
    session(by_id.id)
    forgotten = json.loads(hub.cli("forget", by_id.id, "--dry-run", "--json").stdout)
    assert forgotten["session_ids"] == [by_id.id]
    assert second.process.poll() is None


def test_wait_takes_several_sessions_for_any_or_all(hub, session):
    quick, slow = session("quick"), session("slow", status="busy")
    first = hub.cli("wait", "slow", "quick", "--any", "--json").stdout
    assert json.loads(first)["session_id"] == quick.id
    late = hub.cli("wait", "slow", "quick", "--timeout", 0.2, check=False)
    assert late.returncode == 4 and f"{slow.id} is still working" in late.stderr
    assert f"{quick.id} is idle" in late.stdout

    command = [COMMAND, "wait", "slow", "quick", quick.id]
    with subprocess.Popen(command, env=hub.env, stdout=subprocess.PIPE, text=True) as both:
        slow.status("idle", name="slow")
        assert [line.split()[0] for line in both.stdout] == [slow.id, quick.id]
    assert both.returncode == 0
    end(hub, slow)
    assert hub.cli("wait", "slow", "quick", check=False).returncode == 5
    assert hub.cli("wait", "slow", "quick", "--any").stdout.startswith(quick.id)


def completed(hub, line):
    """Give what bash offers at the end of the line."""
    words = line.split(" ")
    script = f"""
        eval "$(_AGENT_HUB_COMPLETE=bash_source agent-hub)"
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _agent_hub_completion agent-hub
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], env=hub.env, cwd=hub.project, capture_output=True, text=True
    )
    assert not done.stderr
    return set(done.stdout.split())


def test_completion_offers_only_plain_names_of_one_session(hub, session):
    odd, plain, gone = session(TITLE, "fix/tides"), session("plain"), session("gone")
    twin, task = session("twin"), Board(hub).create()
    end(hub, gone)
    assert completed(hub, "agent-hub stop ") == {
        *(odd.id, plain.id, twin.id),
        *("fix/tides", "plain", "twin"),
    }
    assert completed(hub, "agent-hub resume g") == {"gone"}
    assert completed(hub, "agent-hub run --task ") == {task}
    hub.stop()
    assert completed(hub, "agent-hub stop ") == set()
