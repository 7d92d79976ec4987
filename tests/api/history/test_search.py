import json
import os

import pytest

from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant, user


def test_a_query_is_text(hub, new_script, found):
    script = new_script()
    script.turn("Call foo_bar() in Café.py; NEAR the end OR not", "データベースを直す <b>x</b>")
    script.call("Bash", {"command": "pytest --maxfail=1 tests/"})
    script.result("output is not indexed")
    script.prompt("last")
    found("last")
    for text in ("foo_bar()", "cafe", "NEAR OR", '"the end', "end call", "ベース", "--maxfail=1"):
        found(text)
    found("pyte")
    for text in (
        '"end the"',
        "indexed",
        "",
        "*",
        '"',
        "text:call",
        "(",
        "\x00",
        "^ -",
        "scope : a",
    ):
        found(text, 0)
    [hit] = found("CAFE bar")
    assert [hit["snippet"][start:stop] for start, stop in hit["marks"]] == ["bar", "Café"]
    assert hub.request("GET", "/api/search", q="a" * 1001).status == 413


def test_hits_come_newest_first_and_can_be_filtered(unstarted_hub, new_script, found):
    hub, scripts = unstarted_hub, [new_script(f"/code/app{number % 2}") for number in range(5)]
    for number, script in enumerate(scripts):
        script.prompt(f"Common {number}")
        os.utime(script.path, (number + 1, number + 1))
    hub.start()
    found("common", 5)
    order, cursor = [], None
    while not order or cursor:
        page = hub.get("/api/search", q="comm", limit=1, cursor=cursor)
        order, cursor = [*order, page["hits"][0]["sdk_uuid"]], page["next_cursor"]
    assert order == [script.sdk_uuid for script in reversed(scripts)]
    found("common", 2, project="/code/app1")
    found("common", 5, agent="claude")
    found("common", 0, agent="codex")
    assert found("common", session=scripts[3].sdk_uuid[:13])[0]["title"] == "Common 3"
    assert hub.get("/api/cognition/chats", project="/code/app0")["total"] == 3
    assert hub.get("/api/cognition/chats", q="MON 4")["total"] == 1
    for path, query, status in (
        ("/api/search", {"q": "a", "cursor": "nan_1"}, 400),
        ("/api/cognition/chats", {"cursor": "1_" + "9" * 30}, 400),
        ("/api/cognition/chats", {"project": "/nowhere"}, 404),
        ("/api/cognition/chat/..%2f..%2fetc", {}, 404),
        (f"/api/cognition/chat/{scripts[0].sdk_uuid}", {"subagent": "../x"}, 404),
        (f"/api/cognition/chat/{scripts[0].sdk_uuid}", {"before": "1-a", "after": "1-a"}, 400),
    ):
        assert hub.request("GET", path, **query).status == status, path


def test_the_commands(hub, new_script, found):
    script = new_script()
    script.prompt("paint \x1b]0;title\x07 it")
    script.call("Agent", {"description": "Dig"})
    script.subagent("a1", toolUseId="toolu_1", description="Dig").turn("down", "bottom")
    script.result("secret output")
    script.answer("Which colour?", "Teal")
    found("bottom"), found("teal")
    printed = hub.cli("search", "paint").stdout
    assert "paint" in printed and "ses-claude-" in printed and "\x1b" not in printed
    assert len(json.loads(hub.cli("search", "--json", "-teal").stdout)["hits"]) == 1
    assert "Nothing found" in hub.cli("search", "zebra").stderr
    shown = hub.cli("show", script.sdk_uuid[:8]).stdout
    assert "> Agent Dig [subagent a1]" in shown and "you answered: Teal" in shown
    assert "\x1b" not in shown and "secret output" not in shown
    assert "secret output" in hub.cli("show", script.sdk_uuid, "--full").stdout
    assert "bottom" in hub.cli("show", script.sdk_uuid, "--subagent", "a1").stdout
    assert "No session has the id" in hub.cli("show", "nobody", check=False).stderr


def stored_bytes(hub):
    return b"".join(path.read_bytes() for path in hub.home.rglob("*") if path.is_file())


@pytest.mark.parametrize("by", ["session", "project"])
def test_forget_is_for_good(hub, new_script, found, by):
    secret, other = new_script(), new_script("/code/other")
    secret.turn("xyzzyplugh")
    secret.subagent("a1").turn("xyzzyplugh again")
    secret.answer("Password?", "xyzzyplugh")
    other.turn("harmless")
    found("xyzzyplugh", 3), found("harmless")
    what = [secret.sdk_uuid] if by == "session" else ["--project", "."]
    assert json.loads(hub.cli("forget", *what, "--dry-run", "--json").stdout)["transcripts"] == 2
    assert b"xyzzyplugh" in stored_bytes(hub)
    assert "Forgot ses-claude-" in hub.cli("forget", *what).stdout
    assert b"xyzzyplugh" not in stored_bytes(hub)
    secret.turn("xyzzyplugh goes on")
    hub.stop()
    (hub.home / "index.db").unlink()
    hub.start().wait_indexed()
    found("xyzzyplugh", 0), found("harmless")
    answer = hub.request("GET", f"/api/cognition/chat/{secret.sdk_uuid}")
    assert answer.status == 404 and "forget" in answer.error["message"]
    assert hub.get(f"/api/sessions/{secret.sdk_uuid}")["title"] is None


@pytest.mark.parametrize("down", [False, True], ids=["while it runs", "while it is down"])
def test_a_live_session_is_forgotten_again_when_it_ends(hub, stand_in, found, down):
    agent = stand_in().status("idle").append(user("xyzzyplugh"), assistant("xyzzyplugh too"))
    session_id = hub.wait_agent(last_reply="xyzzyplugh too")["session_id"]
    found("xyzzyplugh", 2)
    assert f"{session_id} still runs" in hub.cli("forget", session_id).stdout
    found("xyzzyplugh", 0)
    agent.status("waiting", "permission prompt")
    hub.wait_agent(session_id=session_id, lifecycle="waiting")
    trace = hub.home / "traces" / f"{agent.uuid}.jsonl"
    trace.parent.mkdir(exist_ok=True)
    trace.write_text('{"kind": "tool_start", "data": {"summary": "xyzzyplugh"}}\n')

    if down:
        hub.stop()
    agent.exit()
    if down:
        hub.start()
    eventually(lambda: not hub.sessions() and not trace.exists())
    eventually(lambda: b"xyzzyplugh" not in stored_bytes(hub))
    assert hub.restart().get(f"/api/sessions/{session_id}")["title"] is None
    assert "still runs" not in hub.cli("forget", session_id).stdout


def test_excluded_folders_are_never_indexed(unstarted_hub, new_script, stand_in, found):
    hub = unstarted_hub
    new_script("/home/dev/client-a/api").turn("xyzzyplugh")
    new_script("/home/dev/mine").turn("harmless")
    hub.start()
    found("xyzzyplugh")
    hub.configure(exclude=["client-*", str(hub.project)])
    hub.restart().wait_indexed()
    found("xyzzyplugh", 0), found("harmless")
    assert hub.get("/api/cognition/chats")["total"] == 1
    assert b"xyzzyplugh" not in stored_bytes(hub)

    live, script = stand_in(), new_script()
    script.path = script.path.with_stem(live.uuid)
    session_id = live.status("idle") and hub.wait_agent(pid=live.pid)["session_id"]
    script.turn("private")
    assert len(hub.get(f"/api/cognition/chat/{session_id}")["messages"]) == 2
    found("private", 0)
