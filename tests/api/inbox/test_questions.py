"""The inbox, with real hub chats and real terminals."""

import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

import psutil
import pytest

from agent_hub.daemon.inbox.service import HOOK_SECONDS
from tests.rig import fake_anthropic
from tests.rig.chats import (
    DATABASE,
    FOLDERS,
    HOOK,
    NAME,
    answer,
    asking,
    outcome,
    question,
    questions,
    record_requests,
    running,
    running_below,
    script,
    send,
    start,
    tool,
    tool_results,
    touch,
    write_settings,
)
from tests.rig.hub import COMMAND, eventually
from tests.rig.real_codex import CodexRig

DIALOG = "Do you want to proceed"


def write_plan(rig, text):
    """Claude Code names the plan's file itself, and tells the model."""

    def named():
        said = "".join(path.read_text() for path in rig.config.glob("projects/*/*.jsonl"))
        return re.search(r"/[\w/.-]+/plans/[\w-]+\.md", said)

    path = Path(eventually(named)[0])
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def hooks_of(terminal):
    return running_below(terminal.pid, HOOK)


@pytest.fixture
def terminal(hub, rig):
    hub.cli("hooks", "install", "--answer")
    return rig.interactive()


def test_a_hub_chats_requests_are_answered_by_route_and_by_command(hub, rig, monkeypatch):
    hub.cli("hooks", "install", "--answer")  # which must not make a second item of each
    requests, stream = record_requests(monkeypatch), hub.stream()
    ask = tool("AskUserQuestion", questions=[DATABASE, FOLDERS, NAME])
    chat = start(hub, script(touch("yes"), touch("no"), ask, "say thanks"))

    first = question(hub, **asking("touch yes"))
    assert (first["session_id"], first["tool_name"], first["kind"]) == (chat, "Bash", "permission")
    assert "Bash: touch yes" in hub.cli("answer").stdout
    assert "command: touch yes" in hub.cli("answer", first["id"][:6]).stdout
    assert not (hub.project / "yes").exists()
    assert answer(hub, first, allow=True)["state"] == "allowed"

    second = question(hub, **asking("touch no"))
    late = hub.request("POST", f"/api/questions/{first['id']}", {"allow": True})
    assert late.status == 409 and "too late" in late.error["message"]
    hub.cli("answer", second["id"][:8], "--deny", "-m", "Not that file")

    third = question(hub, kind="question")
    assert [ask["multi_select"] for ask in third["asks"]] == [False, True, False]
    assert "2. Postgres: A server" in hub.cli("answer", third["id"]).stdout
    assert hub.request("POST", f"/api/questions/{third['id']}", {"allow": True}).status == 400
    hub.cli("answer", third["id"], "2", "1,3", "Tides,\nor 潮")

    assert outcome(hub, chat)["state"] == "finished"
    assert os.listdir(hub.project) == ["yes"]
    _, denied, answered = tool_results(requests[-1])
    assert denied["is_error"] and "Not that file" in denied["content"]
    assert all(text in answered["content"] for text in ("Postgres", "src, docs", "Tides,\nor 潮"))
    stream.wait("chat", lambda event: event["type"] == "end")
    states = [event["state"] for event in stream.of("question")]
    assert states == ["open", "allowed", "open", "denied", "open", "allowed"]


def test_a_hub_chat_that_is_slow_to_go_on_is_not_listed_as_a_terminal(hub, rig):
    chat = start(hub, script(touch("x")))
    item = question(hub)
    agent = psutil.Process(hub.wait_agent(session_id=chat, lifecycle="waiting")["pid"])
    agent.suspend()
    try:
        answer(hub, item, allow=True)
        time.sleep(HOOK_SECONDS + 1)
        assert questions(hub) == []
    finally:
        agent.resume()


def test_a_hub_chats_plan_is_sent_back_and_then_approved(hub, rig, monkeypatch):
    requests = record_requests(monkeypatch)
    chat = start(hub, script(tool("EnterPlanMode"), "say I will plan"))
    outcome(hub, chat)
    write_plan(rig, "# Move the tides\n\nOne step.")
    send(hub, chat, script(tool("ExitPlanMode"), tool("ExitPlanMode"), touch("built")))

    plan = question(hub, kind="plan")
    assert (plan["plan"], plan["summary"]) == (
        "# Move the tides\n\nOne step.",
        "Approve the plan: Move the tides",
    )
    noted = hub.request("POST", f"/api/questions/{plan['id']}", {"allow": True, "message": "But"})
    assert noted.status == 400 and "no note" in noted.error["message"]
    answer(hub, plan, allow=False, message="Think again")
    answer(hub, question(hub, kind="plan"), allow=True)
    question(hub, **asking("touch built"))
    refused, approved = tool_results(requests[-1])[-2:]
    assert "Think again" in refused["content"] and "approved" in approved["content"]


def test_a_terminal_is_answered_from_the_hub(hub, rig, terminal, monkeypatch):
    requests = record_requests(monkeypatch)
    ask = tool("AskUserQuestion", questions=[DATABASE, FOLDERS])
    plan = tool("EnterPlanMode")
    terminal.prompt(script(touch("yes"), touch("no"), ask, plan, "say planning now"))

    item = question(hub, **asking("touch yes"))
    terminal.wait_for(DIALOG)
    assert item["session_id"] == hub.wait_agent(pid=terminal.pid)["session_id"]
    hub.cli("answer", item["id"], "--allow")
    answer(hub, question(hub, **asking("touch no")), allow=False, message="Not that file")
    answers = {"Which database?": "DuckDB", "Which folders may change?": ["src", "tests"]}
    answer(hub, question(hub, kind="question", answerable=True), allow=True, answers=answers)

    hub.wait_agent(lifecycle="idle", last_reply="planning now")
    _, denied, answered, _ = tool_results(requests[-1])
    assert "Not that file" in denied["content"]
    assert "DuckDB" in answered["content"] and "src, tests" in answered["content"]
    assert os.listdir(hub.project) == ["yes"]

    write_plan(rig, "# Move the tides")
    terminal.prompt(script(tool("ExitPlanMode")))
    answer(hub, question(hub, plan="# Move the tides", answerable=True), allow=True)
    terminal.wait_for("Approved Claude's plan")


def test_an_item_leaves_when_the_terminal_answers_first_or_the_agent_dies(hub, terminal):
    stream = hub.stream()
    terminal.prompt(script(touch("a"), touch("b")))
    first = question(hub, **asking("touch a"))
    terminal.wait_for(DIALOG)
    hooks = hooks_of(terminal)
    assert hooks
    terminal.choose(" touch a\n", "Enter")

    second = question(hub, **asking("touch b"))
    stream.wait("question", lambda item: (item["id"], item["state"]) == (first["id"], "withdrawn"))
    assert questions(hub) == [second]
    eventually(lambda: not running(hooks))
    assert hub.request("POST", f"/api/questions/{first['id']}", {"allow": True}).status == 409

    hooks = hooks_of(terminal)
    os.kill(terminal.pid, signal.SIGKILL)
    eventually(lambda: questions(hub) == [] and not running(hooks))
    assert os.listdir(hub.project) == ["a"]


def test_a_request_keeps_its_id_through_restarts_and_can_still_be_answered(hub, terminal):
    terminal.prompt(script(touch("a"), touch("b"), touch("c")))
    item = question(hub, **asking("touch a"))
    for signum in (signal.SIGTERM, signal.SIGKILL):
        hub.stop(signum)
        hub.start()
        assert question(hub, answerable=True) == item
    assert not (hub.project / "a").exists()
    answer(hub, item, allow=True)

    # A request that its terminal answers while no daemon runs does not come back.
    gone = question(hub, **asking("touch b"))
    hub.stop()
    terminal.choose(" touch b\n", "Enter")
    terminal.wait_for(" touch c\n")
    hub.start()
    eventually(lambda: not hooks_of(terminal))
    assert hub.request("POST", f"/api/questions/{gone['id']}", {"allow": True}).status in (404, 409)
    assert sorted(os.listdir(hub.project)) == ["a", "b"]


def test_with_parallel_calls_the_session_names_the_request_that_is_first(hub, rig, monkeypatch):
    files = [hub.root / f"{name}.txt" for name in "abc"]
    for file in files:
        file.write_text(file.name)
    send_event = fake_anthropic.Handler.event

    def with_two_more_calls(handler, kind, **fields):
        if kind == "message_delta" and fields["delta"]["stop_reason"] == "tool_use":
            for index, file in enumerate(files[1:], 1):
                block = {"type": "tool_use", "id": f"toolu_{index}", "name": "Read", "input": {}}
                arguments = json.dumps({"file_path": str(file)})
                delta = {"type": "input_json_delta", "partial_json": arguments}
                send_event(handler, "content_block_start", index=index, content_block=block)
                send_event(handler, "content_block_delta", index=index, delta=delta)
                send_event(handler, "content_block_stop", index=index)
        send_event(handler, kind, **fields)

    monkeypatch.setattr(fake_anthropic.Handler, "event", with_two_more_calls)
    hub.cli("hooks", "install", "--answer")
    rig.interactive().prompt(script(tool("Read", file_path=str(files[0])), "say all read"))
    for left in (3, 2, 1):
        eventually(lambda n=left: sum(item["answerable"] for item in questions(hub)) == n)
        first = questions(hub)[0]
        hub.wait_agent(session_id=first["session_id"], activity=first["summary"])
        answer(hub, first, allow=True)
    hub.wait_agent(lifecycle="idle", last_reply="all read", activity=None)


def test_allow_works_under_an_ask_rule(hub, rig):
    write_settings(rig, permissions={"ask": ["Bash(touch:*)"]})
    hub.cli("hooks", "install", "--answer")
    rig.interactive().prompt(script(touch("terminal")))
    start(hub, script(touch("chat")))
    for name in ("terminal", "chat"):
        answer(hub, question(hub, **asking(f"touch {name}")), allow=True)
        eventually((hub.project / name).exists)


def test_without_the_hook_a_question_is_readable_and_says_how_to_answer_here(hub, rig):
    rig.interactive().prompt(script(tool("AskUserQuestion", questions=[DATABASE])))
    item = question(hub, tool_name="AskUserQuestion", answerable=False)
    shown = hub.cli("answer", item["id"]).stdout
    assert "2. Postgres: A server" in shown and "{" not in shown.partition("\n")[2]
    assert "agent-hub hooks install --answer" in shown


def test_the_hook_holds_back_no_dialog_and_no_script(hub, rig, terminal):
    subagent = tool("Agent", description="d", prompt=script(touch("sub")), run_in_background=True)
    terminal.prompt(script(subagent))
    terminal.wait_for(DIALOG)
    item = question(hub, tool_input={"command": "touch sub"})
    assert item["subagent"] and not item["answerable"]

    headless = rig.headless(script(touch("x"), "say went on"), "--permission-mode", "manual")
    assert "went on" in headless.communicate(timeout=90)[0]
    assert questions(hub) == [item] and not (hub.project / "x").exists()


def test_an_agent_can_not_answer_for_the_user(hub, rig, terminal):
    terminal.prompt(script(touch("x")))
    item = question(hub, **asking("touch x"))
    said = hub.root / "said"
    attempt = f"{shlex.join([COMMAND, 'answer', item['id'], '--allow'])} > {said} 2>&1"
    rig.headless(script(tool("Bash", command=attempt)), "--allowedTools", "Bash").communicate()

    assert "only the user may answer" in said.read_text()
    assert questions(hub) == [item] and not (hub.project / "x").exists()


def test_a_codex_approval_is_listed_with_the_way_to_its_terminal(hub):
    env = {"AGENT_HUB_HOME": str(hub.home)}
    with CodexRig(hub.user_home, hub.project, shared=False, env=env) as codex:
        hub.cli("hooks", "install")
        codex.trust_hooks()
        terminal = codex.interactive()
        terminal.prompt("ask: touch y")
        terminal.wait_for("Would you like to run")

        item = question(hub, agent="codex", tool_name="exec_command")
        assert "touch y" in item["summary"] and not item["answerable"]
        assert "touch y" in json.dumps(item["tool_input"])
        assert f"agent-hub jump {item['session_id']}" in hub.cli("answer", item["id"]).stdout
        hub.post(f"/api/sessions/{item['session_id']}/jump")
        assert hub.request("POST", f"/api/questions/{item['id']}", {"allow": True}).status == 409
        terminal.choose("Would you like to run", "Escape")
        eventually(lambda: questions(hub) == [])
