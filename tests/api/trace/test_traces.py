import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from agent_hub.daemon.core.text import one_line
from tests.rig import chats
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.rig.stand_ins import assistant, tool_call, tool_result, user

SAMPLE = Path(__file__).parents[2] / "samples" / "coding-os"
SAMPLE_ID = "ses-claude-20260914-091500-7c3e"


def trace(hub, id, **query):
    return hub.get(f"/api/cognition/trace/{id}", **query)


def labels(hub, id):
    """Leave out how long a call took, which shows only on a slow machine."""
    steps = trace(hub, id)["steps"]
    return [re.sub(r"( after|: done in) \d+ (s|min)$", "", step["label"]) for step in steps]


def write_events(path, *kinds):
    path.parent.mkdir(parents=True, exist_ok=True)
    for kind in kinds:
        with path.open("a") as file:
            file.write(json.dumps({"ts": time.time(), "kind": kind}) + "\n")


def test_the_real_claude_code_leaves_plain_steps_with_no_hooks(hub, rig):
    (rig.project / "src").mkdir()
    reads = []
    for name in "ab":
        (rig.project / "src" / name).write_text("tide\n")
        reads.append(chats.tool("Read", file_path=f"src/{name}"))
    failing = chats.tool("Bash", command="touch x; false")
    asking = chats.tool("AskUserQuestion", questions=[chats.DATABASE])
    claude = rig.interactive()
    claude.prompt(chats.script(*reads, failing, asking, "say All done"))
    claude.wait_for("Do you want to proceed")
    session_id = hub.wait_agent(pid=claude.pid, waiting_for="permission")["session_id"]
    eventually(lambda: labels(hub, session_id)[-1:] == ["Asking to run touch x; false"])
    claude.choose("Do you want to proceed")
    claude.choose("1. SQLite")
    eventually(lambda: labels(hub, session_id)[-1] == "Replied: All done")

    live = trace(hub, session_id)
    _, read, ran, asked, _ = (step["label"] for step in live["steps"])
    assert (read, asked) == ("Read 2 files in src/", "Asked which database; you chose SQLite")
    assert ran.startswith("Ran touch x; false: failed")
    assert [call["waited_seconds"] > 0 for call in live["calls"]] == [False, False, True, True]
    messages = hub.get(f"/api/cognition/chat/{session_id}")["messages"]
    assert {step["uuid"] for step in live["steps"]} <= {message["uuid"] for message in messages}

    claude.prompt("/exit")
    ended = hub.wait_agent(session_id=session_id, lifecycle="ended")
    assert trace(hub.restart(), ended["sdk_uuid"])["steps"][:5] == live["steps"]


def test_real_hooks_double_no_step_and_stand_in_for_a_deleted_transcript(hub, rig):
    hub.configure(archive=False)
    hub.restart()
    hub.cli("hooks", "install", "--agent", "claude")
    gate = hub.root / "gate"
    script = chats.script(chats.tool("Bash", command="echo tide"), f"until {gate} say Done")
    claude = rig.headless(script, "--allowedTools", "Bash")
    session_id = hub.wait_agent(pid=claude.pid)["session_id"]

    def kinds():
        return {event["kind"] for event in trace(hub, session_id, raw=1)["events"]}

    # `claude -p` does not wait for hooks that still run when it exits.
    eventually(lambda: kinds() >= {"session_init", "prompt", "tool_start", "tool_done"}, 90)
    gate.touch()
    claude.communicate(timeout=120)
    eventually(lambda: "session_end" in kinds())
    assert labels(hub, session_id) == [
        "Started the session",
        f"You said: {one_line(script, 120)}",
        "Ran echo tide",
        "Replied: Done",
        "Ended the session",
    ]
    shutil.rmtree(rig.config / "projects")
    assert labels(hub, session_id)[1:-1] == ["You sent a prompt", "Ran echo tide"]


def test_the_real_claude_codes_blocked_stopped_and_background_calls_read_as_they_went(hub, rig):
    chats.write_settings(rig, permissions={"deny": ["Bash(curl:*)"]})
    claude = rig.interactive()
    slow = chats.tool("Bash", command="touch began; sleep 200")
    claude.prompt(chats.script(chats.tool("Bash", command="curl localhost"), slow))
    claude.choose("Do you want to proceed")
    eventually((rig.project / "began").exists)
    claude.keys("Escape")
    session_id = hub.wait_agent(pid=claude.pid)["session_id"]
    eventually(lambda: labels(hub, session_id)[-1] == "You interrupted it")
    assert labels(hub, session_id)[1:3] == [
        "Tried to run curl localhost; it was not allowed",
        "Began to run touch began; sleep 200; it was stopped",
    ]
    assert [bool(call["waits"]) for call in trace(hub, session_id)["calls"]] == [False, True]
    shown = hub.cli("show", session_id).stdout
    assert ("not allowed" in shown, "stopped" in shown, "refused" in shown) == (True, True, False)

    task = chats.script(chats.touch("inner"))
    delegating = chats.tool("Agent", description="Mend", prompt=task, run_in_background=True)
    claude.prompt(chats.script(delegating, "say Started"))
    hub.wait_agent(session_id=session_id, waiting_for="permission")

    def subagent():
        return trace(hub, session_id)["calls"][-1]

    eventually(lambda: subagent()["name"] == "Agent" and subagent()["waited_seconds"] > 2)
    assert subagent()["status"] == "running"
    claude.choose("Do you want to proceed")
    eventually(lambda: subagent()["status"] == "ok")
    call = subagent()
    assert call["waited_seconds"] > 2
    whole = call["ended_at"] - call["called_at"]
    assert call["seconds"] + call["waited_seconds"] == pytest.approx(whole, abs=0.01)


@pytest.mark.parametrize("where", ["terminal", "hub chat"])
def test_an_answer_from_the_hub_counts_as_the_users(hub, rig, where):
    write = chats.tool("Write", file_path=str(rig.project / "c"), content="tide")
    script = chats.script(chats.touch("a"), chats.touch("b"), write, "say Done")
    if where == "terminal":
        hub.cli("hooks", "install", "--agent", "claude", "--answer")
        rig.interactive().prompt(script)
    else:
        chats.start(hub.restart(), script)
    answered = set()
    for reply in ({"allow": False, "message": "Not that"}, {"allow": True}, {"allow": True}):
        [item] = eventually(
            lambda: [q for q in chats.questions(hub) if q["id"] not in answered], 90
        )
        answered.add(chats.answer(hub, item, **reply)["id"])
    session_id = item["session_id"]
    eventually(lambda: "Replied: Done" in labels(hub, session_id))
    assert labels(hub, session_id)[-4:-1] == [
        "Asked to run touch a; you refused",
        "Ran touch b",
        "Wrote c",
    ]
    assert all(call["waits"] for call in trace(hub, session_id)["calls"])


def test_the_real_codex_gets_the_same_steps(unstarted_hub):
    hub = unstarted_hub
    with CodexRig(hub.user_home, hub.project, env=hub.env) as codex:
        thread = codex.run("run: false")
    assert labels(hub.start(), thread)[1:] == ["Ran false: failed", "Replied: done"]


def test_a_followed_session_gives_what_a_fresh_reading_gives(hub, stand_in):
    agent = stand_in().status("idle").append(user("Fix it", uuid="first"), assistant("Done"))
    hub.wait_agent(sdk_uuid=agent.uuid, has_transcript=True)
    assert labels(hub, agent.uuid) == ["You said: Fix it", "Replied: Done"]

    agent.append(user("More", uuid="more"))
    for number in range(150):  # past one page
        path = {"file_path": str(hub.project / f"src/{number}.py")}
        agent.append(tool_call("Edit", path, f"c{number}"), tool_result(id=f"c{number}"))
    followed = trace(hub, agent.uuid)
    assert followed["steps"][-1]["label"] == "Edited 150 files in src/"
    assert trace(hub.restart(), agent.uuid) == followed

    before_more = next(
        record["parentUuid"]
        for record in map(json.loads, agent.transcript.read_text().splitlines())
        if record["uuid"] == "more"
    )
    agent.append(user("Rather this", parentUuid=before_more), assistant("Fine"))
    assert labels(hub, agent.uuid)[2:] == [
        "You went back to this point",
        "You said: Rather this",
        "Replied: Fine",
    ]


def test_a_subagents_edits_count_among_the_files(hub, stand_in):
    agent = stand_in().status("busy").append(user("Fix it"))
    agent.append(tool_call("Agent", {"description": "Mend the docs"}, uuid="delegating"))
    write = tool_call("Write", {"file_path": str(hub.project / "a.md"), "content": ""}, "w")
    side = {"isSidechain": True, "sessionId": agent.uuid, "agentId": "a1"}
    file = agent.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"
    file.parent.mkdir(parents=True)
    file.with_suffix(".meta.json").write_text(json.dumps({"toolUseId": "call"}))
    records = enumerate([user("Mend"), write, tool_result(id="w")])
    file.write_text("".join(json.dumps(r | side | {"uuid": f"s{n}"}) + "\n" for n, r in records))
    hub.wait_agent(sdk_uuid=agent.uuid, has_transcript=True)

    [changed] = eventually(lambda: trace(hub, agent.uuid)["files"])
    assert changed == {"path": "a.md", "edits": 1, "uuid": "delegating"}
    assert labels(hub, agent.uuid)[-1] == 'Delegating "Mend the docs"'


def test_a_coding_os_trace_is_read_with_no_transcript(hub):
    shutil.copytree(SAMPLE, hub.project, dirs_exist_ok=True)
    hub.post("/api/projects", {"path": str(hub.project)})
    eventually(lambda: hub.request("GET", f"/api/sessions/{SAMPLE_ID}").status == 200)
    found = trace(hub, SAMPLE_ID)
    assert [(step["label"], step["phase"]) for step in found["steps"]] == [
        ("Started the session", "setup"),
        ("Planned its roles: debugger, implementer, reviewer", "plan"),
        ("Took up a role: debugger", "execute"),
        ("Finished a task: TASK-007", "close"),
    ]
    assert "transcript" in found["notes"][0]
    lines = (hub.project / f".coding-os/claude/traces/{SAMPLE_ID}.jsonl").read_text().splitlines()
    assert trace(hub, SAMPLE_ID, raw=1)["events"] == list(map(json.loads, lines))
    assert trace(hub, SAMPLE_ID, raw=1, limit=1)["events"] == [json.loads(lines[-1])]
    assert hub.request("GET", "/api/cognition/trace/..%2Ftoken").status == 404


def test_a_growing_trace_is_announced_in_few_notices_wherever_it_lies(hub, stand_in):
    hub.post("/api/projects", {"path": str(hub.project)})
    files = {
        "ses-aider-1": hub.home / "traces/ses-aider-1.jsonl",
        "ses-aider-2": hub.home / "sessions/ses-aider-2/trace.jsonl",
        "ses-aider-3": hub.project / ".coding-os/aider/traces/ses-aider-3.jsonl",
    }
    stream = hub.stream()
    for session_id, path in files.items():
        stand_in().record(session_id)
        hub.wait_agent(session_id=session_id)
        write_events(path, *["discovery"] * 100)
        stream.wait("trace", {"session_id": session_id}.__eq__)
        assert labels(hub, session_id) == ["Found something new"] * 100
    assert len(stream.of("trace")) < 30


def test_forget_deletes_the_hubs_trace_and_leaves_the_projects(hub, stand_in):
    agent = stand_in().append(user("Fix it"))
    own = hub.home / f"traces/{agent.uuid}.jsonl"
    foreign = hub.project / f".coding-os/claude/traces/{agent.uuid}.jsonl"
    write_events(own, "prompt")
    write_events(foreign, "discovery")
    eventually(lambda: "You said: Fix it" in labels(hub, agent.uuid))
    hub.cli("forget", agent.uuid, "--yes")
    assert (own.exists(), foreign.exists()) == (False, True)
    assert labels(hub, agent.uuid) == ["Found something new"]


def test_old_traces_go_unless_a_task_or_a_live_session_needs_them(hub, stand_in):
    hub.post("/api/projects", {"path": str(hub.project)})
    live, author, other = (stand_in().status("idle") for _ in range(3))
    author_id = hub.wait_agent(sdk_uuid=author.uuid)["session_id"]
    task = {"title": "Fix the tides", "agent_session": author_id}
    hub.post("/api/board/create", task, project=hub.project)
    for gone in (author, other):
        hub.wait_agent(sdk_uuid=gone.uuid)
        gone.process.kill()
        hub.wait_agent(sdk_uuid=gone.uuid, lifecycle="dead")
    hub.stop()

    folder = hub.home / "traces"
    staying = {f"{live.uuid}.jsonl", f"{author.uuid}.jsonl", "new.20260101T000000.jsonl", "a.txt"}
    going = {f"{other.uuid}.jsonl", f"{other.uuid}.20260101T000000.jsonl.gz", "unknown.jsonl"}
    foreign = hub.project / f".coding-os/claude/traces/{other.uuid}.jsonl"
    for path in (foreign, *(folder / name for name in staying | going)):
        write_events(path, "prompt")
        os.utime(path, (time.time() - 91 * 86_400,) * 2)
    write_events(folder / "new.jsonl", "prompt")

    hub.start()
    eventually(lambda: going.isdisjoint(os.listdir(folder)), 60)
    hub.stop()
    assert set(os.listdir(folder)) == staying | {"new.jsonl"}
    assert foreign.exists()
