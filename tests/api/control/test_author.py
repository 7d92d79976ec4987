"""Agent-written tasks, on the real Claude Code and the scripted model."""

import contextlib
import json
import sqlite3
import sys
from fnmatch import fnmatch

import psutil

from tests.rig.chats import (
    outcome,
    record_requests,
    run_of,
    running,
    script,
    start,
    tool,
    tool_results,
    touch,
    write_settings,
)
from tests.rig.hub import eventually

AUTHOR = "/api/board/author"
HUB = "mcp__agent-hub__"


def test_the_author_writes_a_task_and_can_do_nothing_else(hub, rig, monkeypatch):
    requests, stream = record_requests(monkeypatch), hub.stream()
    everything = ["Bash", "Write", "Edit", "Agent", "mcp__agent-hub", "mcp__other"]
    write_settings(
        rig,
        permissions={"defaultMode": "acceptEdits", "allow": everything},
        enableAllProjectMcpServers=True,
    )
    other = {"command": sys.executable, "args": ["-m", "agent_hub.api", "mcp"]}
    (hub.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"other": other}}))
    notes = hub.project / "notes.md"
    notes.write_text("Tides are shown in UTC.")
    forbidden = [
        touch("shell"),
        tool("Write", file_path=str(hub.project / "written"), content="x"),
        tool("Edit", file_path=str(notes), old_string="UTC", new_string="CET"),
        tool("Agent", description="d", prompt=script(touch("subagent"))),
        tool(HUB + "cos_task_move", task_id="TASK-001", to="complete"),
        tool("mcp__other__cos_task_create", title="By another server"),
    ]
    steps = [
        tool("Read", file_path=str(notes)),
        tool(HUB + "cos_doc_search", query="tides"),
        tool(HUB + "cos_task_create", title="Show tides in harbour time"),
    ]

    session = start(hub, script(*steps, *forbidden), AUTHOR)
    end = stream.wait("chat", lambda event: event["type"] == "end", seconds=90)

    [task] = hub.get("/api/board/list", project=hub.project)["tasks"]
    assert task["title"] == "Show tides in harbour time"
    assert (end["purpose"], end["state"], end["task"]) == ("author", "finished", task["id"])
    [created] = hub.get(f"/api/board/task/{task['id']}/history", project=hub.project)["events"]
    assert created["agent_session"] == created["executor"]["session_id"] == session
    assert created["initiator"]["type"] == "human"

    failed = [bool(result.get("is_error")) for result in tool_results(requests[-1])]
    assert failed == [False] * len(steps) + [True] * len(forbidden)
    assert notes.read_text() == "Tides are shown in UTC."
    assert not any((hub.project / name).exists() for name in ("shell", "written", "subagent"))
    offered = {each["name"] for each in requests[0]["tools"]} - {"DeferredToolPlaceholder"}
    graph = {name for name in offered if fnmatch(name, HUB + "cos_graph_*")}
    rest = {"Read", "Glob", "Grep", HUB + "cos_task_create", HUB + "cos_doc_search"}
    assert graph and offered - graph == rest
    assert "one task on this project's board" in json.dumps(requests[0]["system"])
    resumed = hub.request("POST", f"/api/cognition/chat/{session}/send", {"prompt": "now build it"})
    assert resumed.status == 409


def test_a_run_without_a_task_says_so_and_its_turns_are_bounded(unstarted_hub, rig, monkeypatch):
    requests = record_requests(monkeypatch)
    unstarted_hub.configure(author_max_turns=3)
    hub = unstarted_hub.start()

    idle = outcome(hub, start(hub, script("say That is no task."), AUTHOR))
    assert (idle["state"], idle["task"]) == ("failed", None)
    assert idle["error"] == "The run ended without a task. It said: That is no task."

    requests.clear()
    busy = outcome(hub, start(hub, script(*[tool("Glob", pattern="*")] * 10), AUTHOR))
    assert busy["error"] == "The run ended without a task. It reached its limit of turns."
    assert len(requests) == 3

    def listed():
        return [(run["session_id"], run["state"]) for run in hub.get(AUTHOR, **here)["runs"]]

    here = {"project": hub.project}
    assert hub.request("DELETE", f"{AUTHOR}/{busy['session_id']}").status == 200
    slow = start(hub, script("slow 600 say far too slow"), AUTHOR)
    assert listed() == [(slow, "running"), (idle["session_id"], "failed")]
    assert hub.request("DELETE", f"{AUTHOR}/{slow}").status == 409
    assert hub.post(f"/api/cognition/chat/{slow}/cancel")["state"] == "cancelled"
    [failed] = hub.restart().get(AUTHOR, **here)["runs"]
    assert (failed["prompt"], failed["error"]) == (script("say That is no task."), idle["error"])


def test_its_time_is_bounded(unstarted_hub, rig):
    unstarted_hub.configure(author_timeout_seconds=4)
    hub = unstarted_hub.start()
    run = outcome(hub, start(hub, script("slow 600 say far too slow"), AUTHOR))
    assert run["error"] == "The run ended without a task. It reached its time limit of 4 s."

    def left():
        processes = psutil.process_iter(["cwd"])
        return running(each for each in processes if each.info["cwd"] == str(hub.project))

    eventually(lambda: not left(), what=left)


def test_a_run_ends_though_the_board_can_not_be_read(hub, rig):
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db", timeout=30)) as db:
        db.execute("DROP TABLE task_claims")
    stream = hub.stream()
    session = start(hub, script("say Nothing to do."), AUTHOR)
    end = stream.wait("chat", lambda event: event["type"] == "end", seconds=90)

    run = run_of(hub, session)
    assert (run["state"], run["error"]) == ("failed", end["error"])
    assert "whether it wrote a task" in run["error"] and "task_claims" in run["error"]
