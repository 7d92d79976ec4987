"""The real Claude Code on one hub, run from another through a real sshd."""

import json
import subprocess

import psutil
import pytest

from tests.rig.chats import question, questions, running
from tests.rig.controlled import ControlledClaude
from tests.rig.hub import COMMAND, eventually
from tests.rig.linked import add_machine, far_hub, wait_machine
from tests.rig.real_claude import Rig
from tests.rig.terminal import Tmux


@pytest.fixture
def claude(hub):
    """It runs on the far hub, which `hub` knows as devbox."""
    with far_hub(hub) as far, Rig(far.root) as rig:
        rig.env |= far.env
        far.env |= rig.env
        far.start().cli("hooks", "install", "--agent", "claude", "--answer")
        add_machine(hub, far)
        yield ControlledClaude(far, rig)


def views_agree(near, far):
    def view(hub, suffix):
        agents = {
            it["session_id"] + suffix: (it["lifecycle"], it["reachable"]) for it in hub.sessions()
        }
        return agents, [it["id"] + suffix for it in questions(hub)]

    def views():
        return view(near, ""), view(far, "@devbox")

    eventually(lambda: views()[0] == views()[1], 60, views)


def test_an_agent_is_prompted_answered_read_attached_to_and_stopped_from_here(hub, claude):
    id, far = f"{claude.id}@devbox", claude.hub
    assert "Delivered" in hub.cli("send", id, claude.asks_to_touch("tides")).stdout
    assert "is waiting" in hub.cli("wait", id, "--until", "waiting", "--timeout", 60).stdout
    asked = question(hub, answerable=True)
    assert " devbox " in hub.cli("answer").stdout
    hub.cli("answer", asked["id"][:8], "--allow")
    hub.cli("wait", id, "--until", "idle", "--timeout", 60)
    assert (far.project / "tides").exists()
    eventually(lambda: "asked for tides" in hub.cli("show", id).stdout)
    eventually(lambda: id in hub.cli("search", "tides").stdout)
    assert hub.cli("send", id, "SCRIPT: say Forty two", "--wait").stdout == "Forty two\n"

    claude.becomes("idle")
    held = [COMMAND, "send", id, f"SCRIPT: until {far.root}/go say Forty two again", "--wait"]
    with subprocess.Popen(held, env=hub.env, stdout=subprocess.PIPE, text=True) as waiting:
        eventually(lambda: claude.agent()["lifecycle"] == "working" and not claude.pending())
        far.sshd.kill()
        wait_machine(hub, False)
        (far.root / "go").touch()
        claude.becomes("idle")
        far.sshd.start()
        assert waiting.communicate(timeout=90)[0] == "Forty two again\n"

    desk = Tmux(hub.root)
    try:
        terminal = desk.open([COMMAND, "jump", id], hub.env | {"TERM": "xterm"}, hub.project)
        terminal.wait_for("Forty two")
    finally:
        desk.close()

    hub.cli("send", id, "SCRIPT: until /never say thinking aloud")
    hub.wait_agent(session_id=id, lifecycle="working")
    assert "is idle" in hub.cli("interrupt", id).stdout
    assert "is ended" in hub.cli("stop", id).stdout
    views_agree(hub, far)


def test_no_loss_of_the_link_or_of_a_hub_leaves_a_ghost_or_doubles_an_action(hub, claude):
    id, far, sshd = f"{claude.id}@devbox", claude.hub, claude.hub.sshd
    first = claude.asks_to_touch("first")
    hub.cli("send", id, first)
    asked = question(hub, answerable=True)

    for lose, mend in [(sshd.kill, sshd.start), (sshd.stall, sshd.resume)]:
        lose()
        wait_machine(hub, False)
        agent = hub.wait_agent(session_id=id, lifecycle="waiting", reachable=False)
        assert agent["can"] == []
        for command in (["answer", asked["id"], "--deny"], ["send", id, "lost"], ["stop", id]):
            refused = hub.cli(*command, check=False)
            assert (refused.returncode, "devbox" in refused.stderr) == (1, True)
        mend()
        views_agree(hub, far)

    ssh = psutil.Process(hub.process.pid).children(recursive=True)
    hub.kill()
    eventually(lambda: not running(ssh))
    views_agree(hub.start(), far)
    hub.cli("answer", asked["id"], "--allow")
    claude.becomes("idle")

    # The link is cut after the other hub has taken the prompt, and before it can reply.
    second = claude.asks_to_touch("second")
    views_agree(hub, far)
    agent = psutil.Process(claude.terminal.pid)
    far_stream = far.stream()
    with subprocess.Popen([COMMAND, "send", id, second], env=hub.env) as sending:
        far_stream.wait("prompts")
        sshd.cut()
        assert sending.wait(90) == 0
    question(far, answerable=True)

    far.kill()
    wait_machine(hub, False)
    claude.terminal.choose(claude.DIALOG)
    views_agree(hub, far.start())
    claude.becomes("idle")
    assert claude.prompts() == [first, second]
    assert claude.decisions() == {"first": True, "second": True}

    sshd.kill()
    wait_machine(hub, False)
    agent.kill()
    claude.becomes("dead")
    assert json.loads(hub.cli("status", "--json").stdout)["agents"][0]["lifecycle"] != "dead"
    sshd.start()
    views_agree(hub, far)
