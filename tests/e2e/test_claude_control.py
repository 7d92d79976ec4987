"""Send, interrupt, stop and resume, with the real Claude Code in a real tmux."""

import contextlib
import json
import shlex
import sqlite3
import subprocess

import psutil
import pytest

from agent_hub.watchers.agents.claude.screen import ClaudeScreen
from agent_hub.watchers.sdk import Capture
from tests.rig.controlled import ControlledClaude
from tests.rig.hub import COMMAND, eventually
from tests.rig.real_claude import claude_binary

ENDLESS = "SCRIPT: until /never say thinking aloud"


@pytest.fixture
def claude(hub, rig):
    return ControlledClaude(hub, rig)


@pytest.fixture
def hub_with_claude(unstarted_hub, rig, own_tmux):
    unstarted_hub.env["PATH"] = f"{claude_binary().parent}:{unstarted_hub.env['PATH']}"
    return unstarted_hub.start()


def test_a_prompt_arrives_as_typed_and_never_as_a_command_or_a_key(claude, hub):
    assert claude.agent()["can"] == ["send", "stop", "jump"]
    assert claude.agent()["cannot"]["interrupt"] == "No turn is under way."
    long = "\n".join(f"line {n} of a long text é" for n in range(4000))
    as_typed = [
        "two\nlines; \"quoted\" 'too' $HOME `id` #{pane_id} 日本語 \\",
        "1",
        "-l",
        "see @",
        long,
    ]
    changed = {
        "/clear": "\\/clear",
        " /clear": "\\ /clear",
        "!touch made": "\\!touch made",
        "exit": "\\exit",
        "\u200b/clear": "\\/clear",
        "a\r\nb\x1b[201~\r\x03c": "a\nb\ufffd[201~\n\ufffdc",
    }
    for text in [*as_typed, *changed]:
        assert claude.send(text)["delivery"] == "delivered", claude.terminal.screen()
        claude.becomes("idle")
    arrived = claude.prompts()
    assert len(long) > 100_000
    assert long in arrived[4]
    assert arrived[:4] + arrived[5:] == as_typed[:4] + list(changed.values())
    assert not (hub.project / "made").exists()

    assert claude.send("!touch made", command=True)["delivery"] == "delivered"
    eventually((hub.project / "made").exists)
    claude.becomes("idle")
    piped = hub.cli("send", claude.id, "--wait", input="\ufeffSCRIPT: slow 1 say Forty two\r\n")
    assert piped.stdout == "Forty two\n"
    failed = hub.cli("send", claude.id, "SCRIPT: error 401", "--wait", check=False)
    assert (failed.returncode, "The turn failed" in failed.stderr) == (1, True)
    assert claude.act("send", {"text": " \u200b\n"}).status == 400
    claude.terminal.resize(40, 14)
    claude.send("SCRIPT: say " + "taller than the box " * 30)
    claude.wait_drained()
    assert claude.send("/clear", command=True)["delivery"] == "delivered"


def test_a_prompt_waits_out_a_dialog_and_a_restart_and_can_be_withdrawn(claude, hub):
    claude.send(claude.asks_to_touch("made"))
    waiting = claude.becomes("waiting")
    assert "interrupt" not in waiting["can"]
    assert "would answer" in claude.act("interrupt").error["message"]
    first, second, _ = (claude.send(text) for text in ("1", "y", "yes\n"))
    assert (first["delivery"], second["delivery"]) == ("queued", "queued")
    assert "permission" in first["reason"]
    hub.cli("queue", claude.id, "--withdraw", second["prompt_id"])
    hub.kill()
    hub.start()
    claude.becomes("waiting", queued_prompts=2)
    assert "waits for a permission" in hub.cli("queue", claude.id).stdout
    assert claude.decisions() == {}

    claude.terminal.choose(claude.DIALOG)
    claude.wait_drained()
    assert [text.strip() for text in claude.prompts()[1:]] == ["1", "yes"]

    # The hub dies with two prompts marked as typed. The agent has got only one of them.
    hub.kill()
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as db, db:
        db.executemany(
            "INSERT INTO pending_prompts (session_id, text, state, created_at, way, handed_at) "
            "VALUES (?, ?, 'queued', 1, 'terminal', 1)",
            [(claude.id, "yes"), (claude.id, "lost")],
        )
    hub.start()
    claude.send("last")  # it is queued if the turn before is still ending
    left = [("lost", "not_sent")]
    eventually(lambda: [(it["text"], it["state"]) for it in claude.pending()] == left, 60)
    assert len(claude.prompts()) == 4


def test_the_keys_choose_nothing_even_in_a_dialog_that_no_check_saw(claude):
    """The last defence: what the hub types is harmless where it lands."""
    claude.send(claude.asks_to_touch("made"))
    claude.terminal.wait_for(claude.DIALOG)
    claude.terminal.choose(claude.DIALOG + "?\n ❯ 1.", "Down")  # it takes keys by now
    for text in ("1", "y", "2\n"):
        claude.terminal.paste(text)
        claude.terminal.keys(*ClaudeScreen.submit_keys)
    claude.terminal.keys(*ClaudeScreen.interrupt_keys, "Up")
    claude.terminal.wait_for(claude.DIALOG + "?\n ❯ 1.")
    assert claude.decisions() == {}


def test_a_poll_above_the_input_box_gets_no_digit():
    lines = ["  1: Bad    2: Fine   3: Good   0: Dismiss", "─" * 40, "❯\xa0", "─" * 40]
    screen, poll = ClaudeScreen(), Capture(lines, lines, cursor_x=2, cursor_y=2)
    assert [screen.would_choose(poll, text) for text in ("3", "go on")] == [True, False]
    assert not screen.would_choose(Capture(lines[1:], lines[1:], cursor_x=2, cursor_y=1), "3")


@pytest.mark.parametrize("portable", ["0", "1"])
def test_a_prompt_waits_for_a_half_typed_line_a_menu_copy_mode_and_a_shell(
    unstarted_hub, rig, portable
):
    unstarted_hub.env["AGENT_HUB_PORTABLE"] = portable
    hub = unstarted_hub.start()
    terminal = rig.in_shell()
    claude = ControlledClaude(hub, rig, terminal)
    terminal.keys("-l", "half typed")
    terminal.wait_for("half typed")
    terminal.keys("Home")
    assert "not sent yet" in claude.send("one")["reason"]
    terminal.keys("End")
    terminal.prompt(" and finished")
    claude.wait_drained()

    terminal.copy_mode()
    assert "copy mode" in claude.send("two")["reason"]
    terminal.keys("q")
    claude.wait_drained()

    assert claude.send("/model", command=True)["delivery"] == "delivered"
    assert "dialog" in claude.send("three")["reason"]
    terminal.choose("esc to cancel", "Escape")
    claude.wait_drained()

    terminal.keys("C-z")
    terminal.wait_for("Stopped")
    assert "suspended" in claude.send("touch made")["reason"]
    terminal.keys("fg", "Enter")
    claude.wait_drained()
    assert claude.prompts() == ["half typed and finished", "one", "two", "three", "touch made"]
    assert not (hub.project / "made").exists()


def test_a_prompt_does_not_go_to_a_subagent_that_the_user_views(claude):
    call = {"description": "helper", "prompt": ENDLESS, "run_in_background": True}
    claude.send(f"SCRIPT: tool Agent {json.dumps(call)}")
    claude.terminal.wait_for("↓ to manage")
    for key, shown in (("Down", "❯ ● main"), ("Down", "❯ ◯ general"), ("Enter", "Message @")):
        claude.terminal.keys(key)
        claude.terminal.wait_for(shown)
    claude.terminal.keys("Escape")
    claude.terminal.wait_without("to select")
    claude.terminal.keys("Escape")  # which stops the subagent
    claude.becomes("idle")
    assert "another view" in claude.send("for the main agent")["reason"]


def test_interrupt_ends_the_turn_and_keeps_a_half_typed_line(claude, hub):
    claude.send(ENDLESS)
    assert "interrupt" in claude.becomes("working")["can"]
    assert "turn under way" in claude.send("next")["reason"]
    hub.cli("interrupt", claude.id)
    claude.wait_drained()
    assert claude.act("interrupt").json["lifecycle"] == "idle"

    # Before its first word, Claude Code puts the prompt back into the input box.
    claude.send("SCRIPT: slow 200 say late")
    assert claude.act("interrupt").json["lifecycle"] == "idle"
    assert claude.send(ENDLESS)["delivery"] == "delivered"

    claude.terminal.keys("-l", "half typed")
    claude.terminal.wait_for("half typed")
    assert claude.act("interrupt").json["lifecycle"] == "idle"
    assert "❯\xa0half typed" in claude.terminal.screen()


def test_stop_ends_it_cleanly_and_resume_opens_it_in_a_new_window(hub_with_claude, rig, own_tmux):
    hub = hub_with_claude
    claude = ControlledClaude(hub, rig)
    claude.send(claude.asks_to_touch("made"))
    claude.becomes("waiting")
    claude.send("never taken")
    assert "still live" in claude.act("resume").error["message"]
    ended = json.loads(hub.cli("stop", claude.id, "--json").stdout)
    assert (ended["lifecycle"], ended["can"]) == ("ended", ["send", "resume"])
    assert not (hub.project / "made").exists()
    assert claude.act("stop").status == 409
    claude.becomes("ended", unsent_prompts=1)

    resumed = json.loads(hub.cli("resume", claude.id, "--json").stdout)
    assert resumed["session_id"] == claude.id
    assert resumed["terminal"]["socket"].startswith(str(own_tmux))
    assert psutil.Process(resumed["pid"]).cwd() == str(hub.project)
    hub.cli("queue", claude.id, "--retry", claude.pending()[0]["id"])
    claude.wait_drained()
    assert claude.prompts()[-1] == "never taken"

    # An ended session takes a prompt too, as a hub chat.
    claude.act("stop")
    assert (
        hub.cli("send", claude.id, "/clear SCRIPT: say Headless", "--wait").stdout == "Headless\n"
    )


def test_resume_uses_the_config_folder_that_holds_the_session(unstarted_hub, rig, own_tmux):
    hub, work = unstarted_hub, unstarted_hub.root / "work config"
    work.mkdir()
    (rig.home / ".claude.json").rename(work / ".claude.json")
    hub.env["PATH"] = f"{claude_binary().parent}:{hub.env['PATH']}"
    hub.configure(agent_dirs={"claude": [str(work)]})
    rig.env["CLAUDE_CONFIG_DIR"] = str(work)
    claude = ControlledClaude(hub.start(), rig)
    claude.send("hello")
    claude.act("stop")
    resumed = claude.act("resume").json
    assert psutil.Process(resumed["pid"]).environ()["CLAUDE_CONFIG_DIR"] == str(work)


def test_an_agent_signs_its_message_and_may_not_stop_or_interrupt(hub, rig):
    other = ControlledClaude(hub, rig)
    caller = ControlledClaude(hub, rig, rig.interactive("--allowedTools", "Bash"))
    line = "; ".join(
        f"{shlex.join([COMMAND, *words])} >> said 2>&1"
        for words in (["stop", other.id], ["interrupt", other.id], ["send", other.id, "hello"])
    )
    caller.send(f"SCRIPT: tool Bash {json.dumps({'command': line})}")
    eventually(lambda: caller.agent()["last_reply"] == "done", 60, caller.terminal.screen)
    said = (hub.project / "said").read_text()
    assert said.count("only the user may") == 2
    assert "Delivered" in said
    assert other.prompts() == []
    [message] = [r for r in other.records() if r.get("origin", {}).get("kind") == "peer"]
    assert f"Message from the agent {caller.id}" in message["message"]["content"]


def test_outside_tmux_it_takes_only_a_message_labelled_as_a_peers(hub, rig):
    claude = ControlledClaude(hub, rig, rig.in_shell("env", "-u", "TMUX"))
    agent = claude.agent()
    assert (agent["can"], agent["takes_peer_messages"]) == (["stop"], True)
    refused = hub.cli("send", claude.id, "hello", check=False).stderr
    assert "does not run in tmux" in refused
    assert "--as-peer" in refused
    sent = hub.cli("send", claude.id, "/clear SCRIPT: say Noted ;; say", "--as-peer", "--wait")
    assert sent.stdout == "Noted\n"
    assert claude.prompts() == []
    claude.terminal.keys("C-z")
    claude.terminal.wait_for("Stopped")
    assert "Run `fg`" in claude.act("stop").error["message"]
    claude.terminal.keys("fg", "Enter")
    eventually(lambda: "stop" in claude.agent()["can"] and claude.act("stop").status == 200)
    claude.becomes("ended")


def test_stop_ends_a_session_that_runs_in_the_background(hub_with_claude, rig):
    hub = hub_with_claude
    command = [claude_binary(), "--bg", "SCRIPT: say Ready"]
    subprocess.run(command, env=rig.env, cwd=rig.project, check=True, stdin=subprocess.DEVNULL)
    agent = hub.wait_agent(60, last_reply="Ready", lifecycle="idle")
    [supervisor] = [p for p in psutil.Process(agent["pid"]).parents() if "daemon" in p.cmdline()]
    try:
        assert agent["can"] == ["stop"]
        assert hub.post(f"/api/sessions/{agent['session_id']}/stop")["lifecycle"] == "ended"
        # The supervisor leaves only when it has no job to start again.
        eventually(lambda: not supervisor.is_running() or supervisor.status() == "zombie", 60)
    finally:
        subprocess.run([claude_binary(), "stop", agent["sdk_uuid"][:8]], env=rig.env, check=False)


def test_stop_signals_no_process_that_merely_has_the_pid(hub):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            file = hub.claude_dir / "sessions" / f"{bystander.pid}.json"
            file.parent.mkdir(parents=True)
            fields = {"pid": bystander.pid, "sessionId": "reused", "procStart": "1"}
            file.write_text(json.dumps(fields | {"status": "idle"}))
            stopped = eventually(
                lambda: hub.request("GET", "/api/sessions/reused").json.get("agent")
            )
            assert stopped == "claude"
            assert hub.request("POST", "/api/sessions/reused/stop").status == 409
            assert bystander.poll() is None
        finally:
            bystander.kill()
