"""The real Codex, seen by a real hub."""

import json
import os
import signal

import pytest

from tests.rig.hub import eventually

QUESTION = {
    "id": "db",
    "header": "Storage",
    "question": "Which database?",
    "options": [{"label": "SQLite", "description": "a"}, {"label": "Other", "description": "b"}],
}
ASK = f"call: request_user_input {json.dumps({'questions': [QUESTION]})}"


def lifecycles(stream, thread):
    return [agent["lifecycle"] for agent in stream.of("agent") if agent["sdk_uuid"] == thread]


@pytest.mark.parametrize("portable", ["0", "1"])
def test_exec_ends_or_dies_with_nothing_installed(unstarted_hub, codex, portable):
    hub = unstarted_hub
    hub.env["AGENT_HUB_PORTABLE"] = portable
    stream = hub.start().stream()
    killed, stopped = codex.headless("slow: 200"), codex.headless("slow: 201")
    for process in (killed, stopped):
        agent = hub.wait_agent(sdk_uuid=process.thread_id, lifecycle="working", model="mock-model")
        assert (agent["agent"], agent["pid"]) == ("codex", process.pid)
        assert (agent["cwd"], agent["has_transcript"]) == (str(hub.project), True)
    killed.kill()
    stopped.send_signal(signal.SIGINT)
    hub.wait_agent(sdk_uuid=killed.thread_id, lifecycle="dead")
    hub.wait_agent(sdk_uuid=stopped.thread_id, lifecycle="ended")
    assert "dead" not in lifecycles(stream, stopped.thread_id)

    codex.run("hello")  # it sweeps the lock that was left behind, which is no end
    eventually(lambda: not list((codex.folder / "thread-writer-locks").glob("0*")))
    resumed = codex.headless("slow: 202", "resume", killed.thread_id)
    hub.wait_agent(sdk_uuid=killed.thread_id, lifecycle="working", pid=resumed.pid)
    assert "ended" not in lifecycles(stream, killed.thread_id)


def test_what_happens_while_the_hub_is_down_is_told_apart(unstarted_hub, codex):
    hub = unstarted_hub
    killed, stopped, lives = (codex.headless("slow: 200") for _ in range(3))
    hub.start()
    ids = [
        hub.wait_agent(sdk_uuid=process.thread_id, lifecycle="working")["session_id"]
        for process in (killed, stopped, lives)
    ]
    hub.stop()
    killed.kill()
    stopped.send_signal(signal.SIGINT)
    killed.wait(60), stopped.wait(60)
    hub.start()
    found = {agent["session_id"]: agent["lifecycle"] for agent in hub.sessions()}
    assert found == dict(zip(ids, ["dead", "ended", "working"], strict=True))


def test_a_terminal_goes_through_its_states_with_nothing_installed(hub, codex):
    stream, terminal = hub.stream(), codex.interactive()
    new = hub.wait_agent(agent="codex", lifecycle="idle", pid=terminal.pid)
    assert (new["has_transcript"], new["cwd"]) == (False, str(hub.project)) and new["terminal"]
    me = {"session_id": new["session_id"]}

    terminal.prompt("hello")
    agent = hub.wait_agent(**me, lifecycle="idle", last_reply="echo: hello", used_tokens=1234)
    assert (agent["unseen"], agent["context_pct"], agent["context_window"]) == (True, None, None)
    terminal.prompt("/rename Tide tables")
    hub.wait_agent(**me, title="Tide tables")
    terminal.prompt("fail: now")
    hub.wait_agent(**me, lifecycle="failed", activity="scripted failure")
    terminal.prompt("slow: 200")
    hub.wait_agent(**me, lifecycle="working")
    terminal.interrupt()
    hub.wait_agent(**me, lifecycle="idle", reason="You interrupted its last turn")

    terminal.prompt(f'call: multi_agent_v1.spawn_agent {{"message": "until: {hub.root}/go"}}')
    hub.wait_agent(**me, lifecycle="working", subagents=1, last_reply="done")
    (hub.root / "go").touch()
    hub.wait_agent(**me, lifecycle="idle", subagents=0)

    terminal.prompt("/plan")
    terminal.wait_for("Plan mode")
    terminal.prompt(ASK)
    hub.wait_agent(**me, waiting_for="question", activity="Which database?")
    terminal.choose("1. SQLite")
    hub.wait_agent(**me, lifecycle="idle")
    terminal.prompt("/quit")
    hub.wait_agent(**me, lifecycle="ended")
    assert {agent["session_id"] for agent in stream.of("agent")} == {new["session_id"]}
    assert "dead" not in lifecycles(stream, new["sdk_uuid"])


def test_hooks_show_an_approval_once_they_are_trusted(hub, codex):
    env = {"PATH": codex.env["PATH"]}
    assert "trust" in hub.cli("hooks", "install", "--agent", "codex").stdout
    assert "11 untrusted" in hub.cli("doctor", check=False, env=env).stdout
    codex.trust_hooks()
    assert "untrusted" not in hub.cli("doctor", check=False, env=env).stdout
    with codex.client() as client:
        listed = client._request_raw("hooks/list", {"cwds": [str(hub.project)]})["data"][0]
    assert (listed["warnings"], listed["errors"]) == ([], [])

    terminal = codex.interactive()
    terminal.prompt("ask: touch y")
    agent = hub.wait_agent(waiting_for="permission", activity="Bash: touch y", pid=terminal.pid)
    record = json.loads((hub.home / "sessions" / f"{agent['sdk_uuid']}.json").read_text())
    assert record["pid"] == terminal.pid
    terminal.choose("Would you like to run", "y")
    hub.wait_agent(session_id=agent["session_id"], lifecycle="idle", last_reply="done")
    terminal.prompt("ask: touch z")
    hub.wait_agent(waiting_for="permission", activity="Bash: touch z")
    terminal.choose("Would you like to run", "Escape")
    hub.wait_agent(session_id=agent["session_id"], lifecycle="idle")
    os.kill(terminal.pid, signal.SIGKILL)
    hub.wait_agent(session_id=agent["session_id"], lifecycle="dead")
    assert len(hub.sessions()) == 1


def test_the_shared_daemon_tells_each_threads_state_and_its_death_ends_them_all(hub, shared_codex):
    first = shared_codex.interactive()
    first.prompt("ask: sleep 200")
    asking = hub.wait_agent(waiting_for="permission", activity="Bash: sleep 200")
    assert asking["pid"] == shared_codex.daemon_pid()
    second = shared_codex.interactive()
    second.prompt("hello")
    other = hub.wait_agent(lifecycle="idle", last_reply="echo: hello", cwd=str(hub.project))

    hub.restart()
    hub.wait_agent(session_id=asking["session_id"], waiting_for="permission")
    first.choose("Would you like to run", "y")
    hub.wait_agent(session_id=asking["session_id"], lifecycle="working")
    os.kill(shared_codex.daemon_pid(), signal.SIGKILL)
    for agent in (asking, other):
        hub.wait_agent(session_id=agent["session_id"], lifecycle="dead")
    assert len(hub.sessions()) == 2
    assert "Connection refused" not in hub.log.read_text()


def test_an_approval_whose_terminal_was_killed_needs_nobody_until_it_is_resumed(hub, shared_codex):
    shared_codex.interactive()  # another terminal in the same folder does not count as its own
    terminal = shared_codex.interactive()
    terminal.prompt("ask: touch y")
    asking = hub.wait_agent(waiting_for="permission")
    me = {"session_id": asking["session_id"]}
    os.kill(terminal.pid, signal.SIGKILL)
    reason = "Its terminal closed while it waited for a permission. Resume it to go on"
    hub.wait_agent(**me, lifecycle="idle", group="idle", reason=reason)
    eventually(lambda: hub.get("/api/questions")["questions"] == [])
    hub.restart().wait_agent(**me, lifecycle="idle", group="idle", reason=reason)

    resumed = shared_codex.interactive("resume", asking["sdk_uuid"])
    hub.wait_agent(**me, waiting_for="permission", terminal=resumed.pane())
    resumed.choose("Would you like to run", "y")
    hub.wait_agent(**me, lifecycle="idle", unseen=True)
