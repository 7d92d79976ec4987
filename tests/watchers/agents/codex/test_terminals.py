"""Acting on the real Codex in a terminal, on its shared daemon and with a process of its own."""

import os
import signal
import time

import psutil
import pytest

from tests.rig.controlled_codex import ControlledCodex, request_of
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.watchers.agents.codex.test_presence import ASK

TEXTS = ["/status", "!touch bang", "two\n'lines' \"here\"", "it costs $", "see @a", "é" * 100_000]


def requests(hub):
    return hub.get("/api/questions")["questions"]


def answer(hub, request, **reply):
    return hub.request("POST", f"/api/questions/{request['id']}", reply).status


def stop(codex):
    stopped = codex.act("stop")
    assert stopped.json.get("lifecycle") == "ended", (stopped.body, codex.agent())


def test_two_terminals_in_one_folder_are_answered_apart_also_after_a_restart(hub, shared_codex):
    shared_codex.add_form_server()
    one, two = (ControlledCodex(hub, shared_codex) for _ in range(2))
    assert one.id != two.id
    one.send("ask: touch one")
    two.terminal.prompt("ask: touch two")
    first, second = (request_of(hub, each.id) for each in (one, two))
    assert one.send("y")["delivery"] == "queued"

    hub.restart()
    assert [request_of(hub, each.id) for each in (one, two)] == [first, second]
    for each in (one, two):
        hub.wait_agent(session_id=each.id, terminal=each.terminal.pane())
        assert hub.post(f"/api/sessions/{each.id}/jump")["terminal"] == each.terminal.pane()
        assert each.DIALOG in each.terminal.screen()
    assert answer(hub, first, allow=True, always=True) == 200
    one.terminal.wait_without(one.DIALOG)
    one.wait_drained()
    assert (shared_codex.folder / "rules" / "default.rules").read_text().strip() == first["always"]
    assert (one.decisions(), one.prompts()) == ({"one": True}, ["ask: touch one", "y"])

    two.terminal.choose(two.DIALOG, "Escape")
    eventually(lambda: requests(hub) == [])
    assert answer(hub, second, allow=True) == 409 and not (hub.project / "two").exists()

    protected = hub.project / ".codex" / "note"
    two.send(f"add: {protected} hello")
    patch = request_of(hub, two.id, tool_input={f"add {protected}": "hello\n"})
    answer(hub, patch, allow=False, message="Not there.")
    two.becomes("idle", last_reply="echo: Not there.")
    assert not protected.exists()

    two.send(ASK)
    answer(hub, request_of(hub, two.id), allow=True, answers={"Which database?": "SQLite"})
    two.becomes("idle", last_reply="done")
    assert "SQLite" in shared_codex.outputs(two.sdk_uuid)[-1]

    two.send('call: multi_agent_v1.spawn_agent {"message": "ask: touch sub"}')
    of_subagent = request_of(hub, two.id)
    assert of_subagent["subagent"] and answer(hub, of_subagent, allow=True) == 200
    eventually((hub.project / "sub").exists)
    two.becomes("idle")

    one.send("call: mcp__forms.sign {}")  # the hub must not answer what it can't show
    request_of(hub, one.id, answerable=False)
    one.terminal.wait_for("Your name")
    assert "the form got" not in shared_codex.outputs(one.sdk_uuid)[-1]
    assert hub.get("/api/health")["problems"] == {}


@pytest.mark.parametrize("shared", [True, False])
def test_a_text_arrives_as_typed_and_an_interrupt_ends_the_turn(hub, shared):
    with CodexRig(hub.user_home, hub.project, shared=shared) as rig:
        codex = ControlledCodex(hub, rig)
        for text in TEXTS:
            codex.send(text)
            codex.wait_drained()
        assert codex.prompts() == TEXTS and not (hub.project / "bang").exists()

        codex.terminal.keys("-l", "half typed")
        codex.terminal.wait_for("half typed")
        assert codex.send("slow: 200")["delivery"] == ("delivered" if shared else "queued")
        assert "› half typed" in codex.terminal.screen()
        codex.terminal.keys("C-u")
        codex.becomes("working")
        assert codex.send("ask: touch made")["delivery"] == "queued"
        assert codex.act("interrupt").status == 200
        codex.terminal.wait_for(codex.DIALOG)

        # Without hooks, only its screen tells that a terminal of its own shows a dialog.
        assert codex.send("y")["delivery"] == "queued"
        assert codex.act("interrupt").status == (200 if shared else 409)
        if not shared:
            codex.terminal.choose(codex.DIALOG, "Escape")
        codex.wait_drained()
        assert codex.prompts()[len(TEXTS) :] == ["slow: 200", "ask: touch made", "y"]
        assert requests(hub) == [] and not (hub.project / "made").exists()

        codex.send("/rename Tides", command=True)
        codex.becomes("idle", title="Tides")
        assert codex.pending() == []
        codex.send("slow: 200")
        codex.terminal.wait_for("esc to interrupt")
        stop(codex)


def test_stop_closes_one_terminal_and_resume_opens_another(own_tmux, hub, shared_codex):
    one = ControlledCodex(hub, shared_codex, shared_codex.in_shell())  # it starts the daemon
    two = ControlledCodex(hub, shared_codex)
    two.send("slow: 201")
    two.becomes("working")
    assert two.send("slow: 200", steer=True)["delivery"] == "delivered"
    one.send("ask: touch made")
    request_of(hub, one.id)
    stop(one)
    one.terminal.wait_for("codex resume")
    assert psutil.pid_exists(shared_codex.daemon_pid()) and psutil.pid_exists(two.terminal.pid)
    assert two.agent()["lifecycle"] == "working" and requests(hub) == []

    assert one.act("resume").status == 200
    eventually(lambda: one.agent()["terminal"] not in (None, two.terminal.pane()))
    assert one.send("again")["delivery"] == "delivered"
    one.becomes("idle", last_reply="echo: again")
    stop(one)

    os.kill(two.terminal.pid, signal.SIGKILL)  # its turn goes on in the daemon
    two.becomes("working", terminal=None)
    stop(two)
    assert not (hub.project / "made").exists()


@pytest.mark.parametrize("shared", [True, False])
def test_after_new_the_earlier_thread_does_not_reach_the_terminal(hub, shared):
    with CodexRig(hub.user_home, hub.project, shared=shared, unload_seconds=8) as rig:
        old = ControlledCodex(hub, rig)
        old.send("first")
        old.wait_drained()
        old.terminal.prompt("/new")
        new = hub.wait_agent(terminal=old.terminal.pane(), has_transcript=False)
        eventually(lambda: "stop" not in old.agent()["can"])
        assert old.act("stop").status == 409
        assert ("several threads" in old.agent()["cannot"]["interrupt"]) is not shared
        old.send("for the old one")
        old.becomes("ended")
        hub.post(f"/api/sessions/{new['session_id']}/send", {"text": "for the new one"})
        hub.wait_agent(session_id=new["session_id"], last_reply="echo: for the new one")
        assert rig.prompts(new["sdk_uuid"]) == ["for the new one"]
        eventually(lambda: "stop" in hub.get(f"/api/sessions/{new['session_id']}")["can"])


def test_a_terminal_that_may_have_joined_another_thread_is_not_closed(hub, shared_codex):
    one, two = (ControlledCodex(hub, shared_codex) for _ in range(2))
    one.send("ask: touch made")
    request_of(hub, one.id)
    lock = shared_codex.folder / "thread-writer-locks" / f"{one.sdk_uuid}.lock"
    eventually(lambda: time.time() > lock.stat().st_mtime + 6)
    two.terminal.prompt(f"/resume {one.sdk_uuid}")
    two.terminal.wait_for(two.DIALOG)
    for each in (one, two):
        assert each.act("stop").status == 409

    os.kill(one.terminal.pid, signal.SIGKILL)
    one.becomes("waiting", terminal=None)
    assert answer(hub, request_of(hub, one.id), allow=True) == 200
    two.terminal.wait_for("done")


def test_a_send_waits_for_the_daemon_to_let_go_of_a_stopped_thread(hub):
    with CodexRig(hub.user_home, hub.project, shared=True, unload_seconds=8) as rig:
        codex = ControlledCodex(hub, rig)
        codex.send("first")
        codex.wait_drained()
        codex.act("stop")
        codex.send("as a hub chat")
        codex.becomes("ended", last_reply="echo: as a hub chat")


def test_a_terminal_of_its_own_that_is_stopped_under_a_dialog_has_ended(hub):
    with CodexRig(hub.user_home, hub.project, shared=False) as rig:
        codex = ControlledCodex(hub, rig)
        codex.terminal.prompt("ask: touch made")
        codex.terminal.wait_for(codex.DIALOG)
        stop(codex)
        hub.restart()
        assert codex.agent()["lifecycle"] == "ended" and not (hub.project / "made").exists()
