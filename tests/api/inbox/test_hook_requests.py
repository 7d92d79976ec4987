"""The inbox and `agent-hub answer`, with requests that the real hook makes for stand-in agents."""

import contextlib
import json
import os
import subprocess
import sys
import time

from agent_hub.daemon.inbox.service import MAX_ITEMS
from tests.rig.chats import (
    DATABASE,
    FOLDERS,
    HOOK,
    NAME,
    answer,
    asking,
    question,
    questions,
)
from tests.rig.hub import COMMAND, eventually
from tests.rig.stand_ins import start_ticks, tool_call, tool_result, user


def hook(hub, agent, command=None, name="Bash", **arguments):
    arguments = arguments or {"command": command}
    payload = {"session_id": agent.uuid, "tool_name": name, "tool_input": arguments}
    process = subprocess.Popen(
        [sys.executable, "-I", "-m", HOOK, hub.home / "hub.sock"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=hub.env,
    )
    process.stdin.write(json.dumps(payload).encode())
    process.stdin.close()
    return process


def printed(process):
    with process:
        assert process.wait(30) == 0
        return process.stdout.read()


def test_of_queued_dialogs_only_the_answered_one_leaves(hub, stand_in):
    agent = stand_in().append(user("go"))
    agent.append(*(tool_call("Bash", {"command": name}, id=name) for name in "abc"))
    agent.status("waiting", "permission prompt")
    hooks = {name: hook(hub, agent, name) for name in "abc"}
    items = {name: question(hub, **asking(name)) for name in "abc"}

    agent.append(tool_result(id="a"))
    assert printed(hooks["a"]) == b""
    hooks["b"].kill()  # as Claude Code does at the hook's timeout
    hooks["b"].wait()
    eventually(lambda: questions(hub) == [items["c"]])
    answer(hub, items["c"], allow=True)
    decision = json.loads(printed(hooks["c"]))["hookSpecificOutput"]["decision"]
    assert decision == {"behavior": "allow"}


def test_a_new_dialog_ends_the_one_before_though_the_pause_between_was_not_seen(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    first = hook(hub, agent, "a")
    question(hub, **asking("a"))
    agent.status("waiting", "permission prompt")
    assert printed(first) == b""


def test_at_a_terminal_the_command_asks_for_the_answers(hub, stand_in):
    def typing(text, id, prompt):
        keyboard, tty = os.openpty()
        try:
            os.write(keyboard, b"y\n")  # typed before the request is shown
            command, shown = [COMMAND, "answer", id], b""
            with subprocess.Popen(command, stdin=tty, stdout=subprocess.PIPE, env=hub.env) as cli:
                while prompt not in shown and (more := cli.stdout.read1()):
                    shown += more
                os.write(keyboard, text.encode())
                return (shown + cli.stdout.read()).decode()
        finally:
            os.close(keyboard)
            os.close(tty)

    def decision(process):
        return json.loads(printed(process))["hookSpecificOutput"]["decision"]

    agent = stand_in().status("waiting", "input needed")
    waiting = hook(hub, agent, name="AskUserQuestion", questions=[DATABASE, FOLDERS, NAME])
    item = question(hub, answerable=True)
    typing("1\n1\nyes, and some prose\n\n.\n\nyes please\nn\n", item["id"], b"Answer 1:")
    assert questions(hub) == [item]
    assert "Answered" in typing("SQLite\ndocs, 1\n42\n\nor 43\n.\ny\n", item["id"], b"Answer 1:")
    assert list(decision(waiting)["updatedInput"]["answers"].values()) == [
        "SQLite",
        "docs, src",
        "42\n\nor 43",
    ]

    waiting = hook(hub, agent, "rm -r build")
    typed = "\nyes, but wait\nn\n\nKeep it.\nAll of it.\n.\n"
    shown = typing(typed, question(hub, answerable=True)["id"], b"Allow it?")
    assert "command: rm -r build" in shown
    assert decision(waiting) == {"behavior": "deny", "message": "Keep it.\nAll of it."}


def test_only_a_plain_yes_to_an_open_request_allows(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    waiting = hook(hub, agent, "echo \x1b[2K\rharmless")
    item = question(hub, answerable=True)
    assert "\x1b" not in hub.cli("answer", item["id"]).stdout + hub.cli("answer").stdout
    for reply in ({}, {"allow": "yes"}, {"allow": 1}, {"allow": None}, {"allow": True, "x": 1}):
        assert hub.request("POST", f"/api/questions/{item['id']}", reply).status == 400
    assert hub.request("POST", f"/api/questions/{item['id'][:8]}", {"allow": True}).status == 404
    assert hub.request("POST", f"/api/questions/{item['id']}", {}, headers={}).status == 401
    assert hub.request("POST", "/api/questions", {"session": agent.uuid, "need": {}}).status == 403
    assert hub.cli("answer", "--allow", check=False).returncode == 2
    assert "at least 4" in hub.cli("answer", item["id"][:3], "--allow", check=False).stderr
    assert questions(hub) == [item]
    hub.stop()
    assert printed(waiting) == b""
    assert printed(hook(hub, agent, "with no daemon")) == b""


def test_a_full_inbox_leaves_further_requests_to_their_terminals(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_ITEMS):
            connection = stack.enter_context(contextlib.closing(hub.connect(unix=True)))
            body = {"session": agent.uuid, "need": {}, "asked_at": time.time()}
            connection.request("POST", "/api/questions", json.dumps(body))
        eventually(lambda: len(questions(hub)) == MAX_ITEMS)
        assert printed(hook(hub, agent, "one too many")) == b""
    eventually(lambda: not any(item["answerable"] for item in questions(hub)))
    assert printed(hook(hub, agent, "x" * 2_000_000)) == b""


def test_the_command_shows_what_a_plan_asks_for_beside_its_text(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    extra = [{"tool": "Bash", "prompt": "deploy"}]
    waiting = hook(
        hub, agent, name="ExitPlanMode", plan="# Plan\n\nOne step.", allowedPrompts=extra
    )
    shown = hub.cli("answer", question(hub, answerable=True)["id"]).stdout
    assert shown.count("One step.") == 1 and f"allowedPrompts: {json.dumps(extra)}" in shown
    hub.stop()
    assert printed(waiting) == b""


def test_every_process_of_a_session_is_an_agent_and_no_containers_pid_is(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    stand_in().status("idle", pid=1, pidDomain="linux::pid:[1]")
    hub.wait_agent(pid=1)
    waiting = hook(hub, agent, "a")
    hub.cli("answer", question(hub, **asking("a"))["id"], "--deny")
    assert b"deny" in printed(waiting)

    waiting = hook(hub, agent, "b")
    item = question(hub, **asking("b"))
    # The test's own process plays a second terminal on that session.
    ours = {"pid": os.getpid(), "procStart": start_ticks(os.getpid())}
    stand_in().status("busy", sessionId=agent.uuid, **ours)
    path, unfit = f"/api/questions/{item['id']}", {"allow": True, "answers": {"Not asked?": "x"}}
    eventually(lambda: hub.request("POST", path, unfit, unix=True).status == 403)
    assert "only the user" in hub.cli("answer", item["id"], "--allow", check=False).stderr
    hub.stop()
    assert printed(waiting) == b""
