import json
import os
import signal
import time

from tests.rig.chats import answer, outcome, question, script, send, start, touch
from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant, tool_call, user

AWKWARD = "-u $(touch pwned) `touch pwned` '; touch pwned <b>&"


def logging_hub(hub, **settings):
    log = hub.root / "notified"
    log.touch()
    hub.configure(notifications={"command": f"cat >> {log}", **settings})
    hub.start()

    def notified(count):
        eventually(lambda: log.read_text().count("\n") >= count, what=log.read_text)
        return [json.loads(line) for line in log.read_text().splitlines()]

    return notified


def test_each_event_of_a_terminal_is_told_once(unstarted_hub, rig):
    hub, notified = unstarted_hub, logging_hub(unstarted_hub)
    terminal = rig.interactive()
    terminal.prompt(script(touch("x"), "say all made"))
    terminal.wait_for("Do you want to proceed")
    notified(1)
    hub.restart()
    terminal.choose("Do you want to proceed", "Enter")
    notified(2)
    terminal.prompt(script("error 429"))
    notified(3)
    hub.restart()
    hub.wait_agent(lifecycle="failed")
    os.kill(terminal.pid, signal.SIGKILL)

    waiting, finished, failed, dead = notified(4)
    assert (waiting["event"], waiting["text"]) == ("waiting", "Bash: touch x")
    assert waiting["title"].startswith("Claude needs you in project")
    assert (finished["event"], finished["text"]) == ("finished", "all made")
    assert (failed["event"], dead["event"]) == ("failed", "dead")


def test_each_event_of_a_hub_chat_is_told_once(unstarted_hub, rig):
    hub, notified = unstarted_hub, logging_hub(unstarted_hub)
    chat = start(hub, script(touch("x"), "say all made"))
    item = question(hub)
    [asked] = notified(1)
    assert asked["request_id"] == item["id"]
    assert asked["url"] == f"{hub.url}/?session={chat}&request={item['id']}"
    answer(hub, item, allow=True)
    outcome(hub, chat)
    send(hub, chat, script("error 429"))
    outcome(hub, chat)

    told = notified(3)
    assert [each["event"] for each in told] == ["waiting", "finished", "failed"]
    assert told[1]["text"] == "all made" and "rate limit" in told[2]["text"]


def test_a_request_is_told_with_its_call_though_the_transcript_lags(unstarted_hub, stand_in):
    hub, notified = unstarted_hub, logging_hub(unstarted_hub)
    agent = stand_in().append(user("go")).status("busy")
    hub.wait_agent(lifecycle="working", has_transcript=True)
    agent.status("waiting", "permission prompt")
    time.sleep(0.6)
    agent.append(tool_call("Bash", {"command": "ls"}))
    [asked] = notified(1)
    assert (asked["text"], asked["request_id"]) == ("Bash: ls", question(hub)["id"])


def test_an_agents_text_reaches_the_desktop_and_the_command_as_data(unstarted_hub, stand_in):
    hub, programs = unstarted_hub, unstarted_hub.root / "bin"
    programs.mkdir()
    (programs / "notify-send").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > desktop\n')
    (programs / "notify-send").chmod(0o755)
    hub.env |= {"PATH": f"{programs}:{hub.env['PATH']}", "TERM": "dumb"}
    command = 'printf %s "$AGENT_HUB_NOTIFY_TEXT" >> text; exit 3'
    hub.configure(notifications={"desktop": True, "command": command, "events": ["finished"]})
    hub.start()

    agent = stand_in().append(user("go"), tool_call("Bash", {"command": "ls"}))
    agent.status("waiting", "permission prompt")
    hub.wait_agent(lifecycle="waiting")
    agent.append(assistant(AWKWARD)).status("idle")

    problem = eventually(lambda: hub.get("/api/health")["problems"].get("notifications"))
    assert problem == "/bin/sh exited with 3."
    assert (hub.root / "text").read_text() == AWKWARD
    *_, dashes, _title, body = (hub.root / "desktop").read_text().splitlines()
    assert (dashes, body) == ("--", AWKWARD.replace("<b>&", "&lt;b&gt;&amp;"))
    assert not list(hub.root.rglob("pwned"))
