"""Hub chats, on the real Claude Code and the scripted model."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.rig.chats import (
    add_project,
    answer,
    descendants,
    outcome,
    question,
    questions,
    record_requests,
    run_of,
    running,
    running_below,
    script,
    send,
    start,
    tool,
    touch,
    write_settings,
)
from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant, user

ENDLESS = "slow 600 say " + "word " * 6000


def refusal(hub, session_id, verb="send", **body):
    body = {"prompt": "hello", **body} if verb == "send" else None
    refused = hub.request("POST", f"/api/cognition/chat/{session_id}/{verb}", body)
    assert refused.status == 409, refused.body
    return refused.error["message"]


def test_a_chat_streams_shows_everywhere_and_resumes_with_its_role(hub, rig, monkeypatch):
    requests, stream = record_requests(monkeypatch), hub.stream()
    role = hub.home / "roles" / "pirate.md"
    role.parent.mkdir()
    role.write_text("---\nmodel: haiku\n---\nSpeak of the seven seas.")
    (hub.project / "CLAUDE.md").write_text("The harbour is Brest.")
    (hub.project / "json.py").write_text("raise SystemExit('the project stood in for json')")

    chat = start(hub, script(f"until {hub.root}/go slow 1 say one two three"), role="pirate")
    stream.wait("agent", lambda a: a["session_id"] == chat and a["lifecycle"] == "working")
    (hub.root / "go").touch()
    stream.wait("chat", lambda event: event["type"] == "end", seconds=90)

    events = stream.of("chat")
    assert [event["type"] for event in events] == ["start", *["text"] * (len(events) - 2), "end"]
    assert "".join(event["text"] for event in events) == "one two three"
    assert [event["text"] for event in events if event["opens"]] == ["one "]
    assert (events[-1]["state"], events[-1]["error"]) == ("finished", None)
    ended = hub.wait_agent(
        session_id=chat, lifecycle="ended", context_source="reported", unseen=True
    )
    assert ended["terminal"] is None
    listed = eventually(lambda: hub.get("/api/cognition/chats")["sessions"])
    assert [(c["session_id"], c["writable"]) for c in listed] == [(chat, True)]
    assert "haiku" in requests[0]["model"]
    assert "seven seas" in json.dumps(requests[0]["system"])
    assert "The harbour is Brest." in json.dumps(requests[0])
    assert "mcp__agent-hub__cos_task_create" in json.dumps(requests[0])

    role.unlink()
    assert send(hub, ended["sdk_uuid"], script("say again"))["session_id"] == chat
    assert outcome(hub, chat)["state"] == "finished"
    assert "one two three" in json.dumps(requests[-1]["messages"])
    assert "seven seas" in json.dumps(requests[-1]["system"])
    assert "haiku" in requests[-1]["model"]
    assert len(list(rig.config.glob("projects/*/*.jsonl"))) == 1

    hub.cli("forget", chat, "--yes")
    forgotten = run_of(hub, chat)
    assert (forgotten["role"], forgotten["can_send"]) == (None, False)


def test_prompts_queue_behind_a_turn_and_a_cancel_keeps_them_as_not_sent(hub, rig, monkeypatch):
    requests, stream = record_requests(monkeypatch), hub.stream()
    chat = start(hub, script(touch("first"), "say first done"))
    item = question(hub)
    assert send(hub, chat, script(ENDLESS))["queued"] == 1
    for _ in range(7):
        send(hub, chat, "never sent")
    assert "limit" in refusal(hub, chat)
    prompts, queued = f"/api/cognition/chat/{chat}/prompts", run_of(hub, chat)["prompts"]
    assert [prompt["state"] for prompt in queued] == ["queued"] * 8
    assert hub.request("DELETE", f"{prompts}/{queued[-1]['id']}").status == 200
    answer(hub, item, allow=True)

    stream.wait("chat", lambda event: "word " in event["text"])
    assert run_of(hub, chat)["text"].startswith("word ")
    cancelled = hub.post(f"/api/cognition/chat/{chat}/cancel")

    assert (cancelled["state"], cancelled["queued"]) == ("cancelled", 0)
    assert "never sent" not in json.dumps(requests)
    stream.wait("chat", lambda event: event["state"] == "cancelled")
    ends = [event["state"] for event in stream.of("chat") if event["type"] == "end"]
    assert ends == ["finished", "cancelled"]
    [transcript] = rig.config.glob("projects/*/*.jsonl")
    assert "[Request interrupted by user]" in transcript.read_text()
    assert hub.post(f"/api/cognition/chat/{chat}/cancel")["state"] == "cancelled"

    kept = run_of(hub, chat)
    assert [(p["text"], p["state"]) for p in kept["prompts"]] == [("never sent", "not_sent")] * 6
    partial = "".join(reply["text"] for reply in kept["partial_replies"])
    assert "first done" not in partial
    assert ("word " in partial) != ('"text":"word ' in transcript.read_text())
    again = f"/api/sessions/{chat}/prompts/{kept['prompts'][0]['id']}"
    hub.request("DELETE", f"{prompts}/{kept['prompts'][1]['id']}")
    with ThreadPoolExecutor() as pool:
        twice = pool.map(lambda _: hub.request("POST", f"{again}/send").status, range(2))
        assert sorted(twice) == [200, 409]
    assert len(outcome(hub, chat)["prompts"]) == 4
    assert json.dumps(requests[-1]["messages"]).count("never sent") == 1

    hub.cli("forget", chat, "--yes")
    assert (run_of(hub, chat)["prompts"], run_of(hub, chat)["partial_replies"]) == ([], [])


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_keeps_streamed_text_and_queued_prompts(hub, rig, signum):
    def stored():
        with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as db:
            return db.execute("SELECT 1 FROM partial_replies").fetchone()

    chat = start(hub, script(ENDLESS))
    send(hub, chat, "next")
    eventually(stored, 90)
    assert run_of(hub, chat)["partial_replies"] == []
    hub.stop(signum)

    kept = run_of(hub.start(), chat)
    [prompt], [reply] = kept["prompts"], kept["partial_replies"]
    assert (prompt["text"], prompt["state"]) == ("next", "not_sent")
    assert "hub stopped" in prompt["reason"] and reply["text"].startswith("word ")


def test_the_hooks_of_a_project_run_only_once_it_is_trusted(hub, rig):
    def trust(**query):
        return hub.get("/api/cognition/trust", **query)["trusted"]

    add_project(hub)
    assert trust(project=hub.project) is True  # Claude Code's own record says so
    record = rig.home / ".claude.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"projects": {}}))
    assert trust(project=hub.project) is None
    hook, server = hub.root / "hook ran", hub.root / "server ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{hook}'"}]}]}
    (hub.project / ".claude").mkdir()
    (hub.project / ".claude" / "settings.json").write_text(
        json.dumps({"hooks": hooks, "permissions": {"deny": ["Bash(touch denied)"]}})
    )
    (hub.project / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"own": {"command": "touch", "args": [str(server)]}}})
    )
    write_settings(rig, permissions={"allow": ["Bash"]}, enableAllProjectMcpServers=True)

    chat = start(hub, script(touch("denied"), touch("allowed")))
    assert outcome(hub, chat)["state"] == "finished"
    assert (hub.project / "allowed").exists()
    assert not any(path.exists() for path in (hook, server, hub.project / "denied"))

    hub.post("/api/cognition/trust", {"trusted": True}, session=chat)
    assert trust(project=hub.restart().project) is True
    send(hub, chat, "hello")
    outcome(hub, chat)
    assert hook.exists() and server.exists()


def test_a_session_that_is_live_in_a_terminal_is_refused_or_forked(hub, rig, monkeypatch):
    requests = record_requests(monkeypatch)
    terminal = rig.interactive()
    terminal.prompt(script("say from the terminal"))
    live = hub.wait_agent(pid=terminal.pid, lifecycle="idle", last_reply="from the terminal")
    session = live["session_id"]

    assert "live in a terminal" in refusal(hub, session)
    assert "not running" in refusal(hub, session, "cancel")
    status = run_of(hub, session)
    assert (status["state"], status["can_send"], status["can_fork"]) == (None, False, True)

    fork = send(hub, session, script("say in the copy"), fork=True)
    assert outcome(hub, fork["session_id"])["state"] == "finished"
    assert "from the terminal" in json.dumps(requests[-1]["messages"])
    texts = {path.stem: path.read_text() for path in rig.config.glob("projects/*/*.jsonl")}
    assert "in the copy" in texts[fork["sdk_uuid"]]
    assert "in the copy" not in texts[live["sdk_uuid"]]

    terminal.prompt("/exit")
    hub.wait_agent(session_id=session, lifecycle="ended")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: send(hub, session, script(touch("x"))), range(2)))
    question(hub, session_id=session)
    assert run_of(hub, session)["queued"] == 1
    assert len(list(rig.config.glob("sessions/*.json"))) == 1


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_daemon_leaves_no_process_and_the_chat_can_be_resumed(hub, rig, signum):
    write_settings(rig, permissions={"allow": ["Bash"]})
    chat = start(hub, script(tool("Bash", command="touch began; tail -f b*")))
    eventually(lambda: running_below(hub.process.pid, "tail -f began"), 90)
    processes = descendants(hub.process.pid)

    hub.stop(signum)
    eventually(lambda: not running(processes), what=lambda: running(processes))

    hub.start()
    status = run_of(hub, chat)
    assert (status["state"], status["can_send"]) == ("cut_short", True)
    assert "cut short" in status["error"]
    assert "cut short" in hub.wait_agent(session_id=chat, lifecycle="ended")["reason"]
    send(hub, chat, script("say back"))
    assert outcome(hub, chat)["state"] == "finished"
    ended = hub.wait_agent(session_id=chat, lifecycle="ended", last_reply="back")
    assert "cut short" not in ended["reason"]


def test_each_failure_says_what_happened_and_the_chat_goes_on(hub, rig):
    chat = start(hub, script("error 429"))
    assert "hit a rate limit" in outcome(hub, chat)["error"]

    for victim, words in (("agent", "killed by signal 9"), ("worker", "stopped unexpectedly")):
        send(hub, chat, script(touch("x")))
        question(hub, answerable=True)
        agent = psutil.Process(hub.wait_agent(session_id=chat, lifecycle="waiting")["pid"])
        processes = [agent, agent.parent(), *agent.children(recursive=True)]
        (agent if victim == "agent" else agent.parent()).kill()

        run = outcome(hub, chat)
        assert run["state"] == "failed" and words in run["error"]
        assert questions(hub) == []
        eventually(lambda: not running(processes))  # noqa: B023
    assert not (hub.project / "x").exists()


def test_without_a_login_it_says_how_to_log_in(unstarted_hub, rig):
    del unstarted_hub.env["ANTHROPIC_API_KEY"]
    hub = unstarted_hub.start()
    run = outcome(hub, start(hub, "hello"))
    assert run["state"] == "failed" and "/login" in run["error"]


def test_the_users_rules_apply_and_permissions_are_never_bypassed(unstarted_hub, rig):
    unstarted_hub.env["IS_SANDBOX"] = "1"  # or Claude Code itself refuses the mode to root
    rules = {"allow": ["Bash(touch allowed)"], "deny": ["Bash(touch denied)"]}
    write_settings(rig, permissions={"defaultMode": "bypassPermissions", **rules})
    unstarted_hub.configure(max_chats=1)
    hub = unstarted_hub.start()
    chat = start(hub, script(touch("allowed"), touch("denied"), touch("asked")))

    assert question(hub)["tool_input"] == {"command": "touch asked"}
    second = hub.request("POST", "/api/cognition/chat", {"prompt": "hi"}, project=hub.project)
    assert second.status == 409 and "max_chats" in second.error["message"]
    assert hub.post(f"/api/cognition/chat/{chat}/cancel")["state"] == "cancelled"
    assert questions(hub) == []
    assert os.listdir(hub.project) == ["allowed"]


def test_a_chat_in_a_further_config_folder_goes_on_there(unstarted_hub, rig):
    hub, other, sdk_uuid = unstarted_hub, unstarted_hub.root / "work", str(uuid.uuid4())
    rig.env["CLAUDE_CONFIG_DIR"] = str(other)
    rig.headless("hello", "--session-id", sdk_uuid).communicate()
    hub.configure(agent_dirs={"claude": [str(other)]})
    hub.start().wait_indexed()

    send(hub, sdk_uuid, script("say resumed at work"))
    assert outcome(hub, sdk_uuid)["state"] == "finished"
    assert "resumed at work" in next(other.glob("projects/*/*.jsonl")).read_text()


def test_what_can_not_be_run_is_refused_with_a_reason(hub, stand_in):
    add_project(hub)
    for body, project, status, words in (
        ({"prompt": "hi", "role": "nobody"}, hub.project, 400, "reviewer"),
        ({"prompt": "hi", "role": "../roles/reviewer"}, hub.project, 400, "no role"),
        ({"prompt": " \n"}, hub.project, 400, "prompt"),
        ({"prompt": "x" * 200_001}, hub.project, 400, "200,000"),
        ({"prompt": "hi", "model": "--verbose"}, hub.project, 400, "model"),
        ({"prompt": "hi", "agent": "nobody"}, hub.project, 400, "nobody"),
        ({"prompt": "hi"}, None, 400, "project"),
        ({"prompt": "hi"}, hub.user_home, 404, "project"),
    ):
        refused = hub.request("POST", "/api/cognition/chat", body, project=project)
        assert (refused.status, words in refused.error["message"]) == (status, True), refused.body
    assert hub.request("POST", "/api/cognition/chat/nobody/send", {"prompt": "hi"}).status == 404

    folder = Path(hub.root, "gone")
    folder.mkdir()
    agent = stand_in(cwd=folder).append(user("hi"), assistant("hello")).status("idle")
    hub.wait_agent(pid=agent.pid)
    agent.exit()
    hub.wait_agent(sdk_uuid=agent.uuid, lifecycle="ended")
    shutil.rmtree(folder)
    assert "folder is gone" in refusal(hub, agent.uuid)


def test_roles_follow_their_files_with_no_restart(hub):
    def roles(**query):
        return hub.get("/api/cognition/roles", **query)["roles"]

    add_project(hub)
    built_in = roles()
    assert {"debugger", "explainer", "planner", "reviewer"} <= set(built_in)
    mine, ours = hub.home / "roles", hub.project / ".agent-hub" / "roles"
    for folder, name in ((mine, "zoo_keeper"), (ours, "zulu")):
        folder.mkdir(parents=True)
        (folder / f"{name}.md").write_text("Text.")
    assert roles() == [*built_in, "zoo_keeper"]
    assert roles(project=hub.project) == [*built_in, "zoo_keeper", "zulu"]
    (mine / "zoo_keeper.md").unlink()
    assert roles() == built_in


def test_no_prompt_is_sent_once_a_terminal_has_taken_the_session_up(
    hub, rig, stand_in, monkeypatch
):
    requests = record_requests(monkeypatch)
    chat = start(hub, script(touch("first"), "say first done"))
    item = question(hub)
    terminal = stand_in()
    terminal.uuid = send(hub, chat, "never sent")["sdk_uuid"]
    terminal.status("idle")
    eventually(lambda: not run_of(hub, chat)["can_send"])

    assert "live in a terminal" in refusal(hub, chat)
    answer(hub, item, allow=True)
    run = outcome(hub, chat)
    assert run["state"] == "failed" and "Queued prompts not sent: 1" in run["error"]
    assert "never sent" not in json.dumps(requests)


def test_a_run_ends_though_its_end_can_not_be_stored_and_is_stored_later(hub, rig):
    def execute(sql):
        with contextlib.closing(sqlite3.connect(hub.home / "hub.db", timeout=30)) as db:
            db.execute(sql)

    stream = hub.stream()
    chat = start(hub, script(touch("x"), "say made"))
    item = question(hub)
    execute("CREATE TRIGGER fault BEFORE INSERT ON runs BEGIN SELECT * FROM nowhere; END")
    answer(hub, item, allow=True)
    stream.wait("chat", lambda event: event["type"] == "end", seconds=90)
    assert run_of(hub, chat)["state"] == "finished"

    execute("DROP TRIGGER fault")
    assert run_of(hub.restart(), chat)["state"] == "finished"
