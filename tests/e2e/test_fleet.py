"""The real Claude Code on one hub, run from another through the real nats-server, over TLS."""

import shutil
import subprocess

import psutil
import pytest

from tests.rig.chats import question
from tests.rig.controlled import ControlledClaude
from tests.rig.fleet import join, member_hub, views_agree, wait_member
from tests.rig.hub import COMMAND, eventually
from tests.rig.nats import FleetServer, Relay
from tests.rig.real_claude import Rig


@pytest.fixture
def server(root):
    with FleetServer(root, ["desk"], ["box"]) as server, Relay(server) as server.relay:
        yield server.start()


@pytest.fixture
def claude(hub, server):
    """It runs on the hub `box`, whose connection goes through the relay."""
    with member_hub(hub.root, "box") as box, Rig(box.root) as rig:
        rig.env |= box.env
        box.env |= rig.env
        box.start().cli("hooks", "install", "--agent", "claude", "--answer")
        join(hub, server, "desk")
        join(box, server, "box", server.relay.url, share_with={"desk": "control"})
        yield ControlledClaude(box, rig)


def test_an_agent_is_run_from_here_and_no_failure_leaves_a_ghost_or_doubles_an_action(
    hub, server, claude
):
    id, box, relay = f"{claude.id}@box", claude.hub, server.relay
    hub.wait_agent(session_id=id)
    first = claude.asks_to_touch("first")
    assert "Delivered" in hub.cli("send", id, first).stdout
    asked = question(hub, answerable=True)

    def lose_server():
        server.kill()
        shutil.rmtree(server.folder.path / "store")

    process = psutil.Process(box.process.pid)
    for lose, mend in [
        (relay.cut, relay.mend),
        (lose_server, server.start),
        (process.suspend, process.resume),
    ]:
        lose()
        try:
            agent = hub.wait_agent(session_id=id, lifecycle="waiting", reachable=False)
            assert agent["can"] == []
            refused = hub.request("POST", f"/api/questions/{asked['id']}", {"allow": False})
            assert (refused.status, "box" in refused.error["message"]) == (503, True)
        finally:
            mend()
        views_agree(hub, box)

    hub.kill()
    views_agree(hub.start(), box)
    hub.cli("answer", asked["id"], "--allow")
    claude.becomes("idle")
    assert (box.project / "first").exists()
    eventually(lambda: "asked for first" in hub.cli("show", id).stdout)

    # The prompt arrives, and its reply is lost with the connection.
    second = claude.asks_to_touch("second")
    views_agree(hub, box)
    stream = box.stream()
    with subprocess.Popen([COMMAND, "send", id, second], env=hub.env) as sending:
        stream.wait("prompts")
        relay.cut()
        relay.mend()
        assert sending.wait(90) == 0
    question(box, answerable=True)

    box.kill()
    wait_member(hub, "box", reachable=False)
    claude.terminal.choose(claude.DIALOG)
    views_agree(hub, box.start())
    claude.becomes("idle")
    assert claude.prompts() == [first, second]
    assert claude.decisions() == {"first": True, "second": True}
    views_agree(hub, box)
    assert "is ended" in hub.cli("stop", id).stdout
    views_agree(hub, box)
