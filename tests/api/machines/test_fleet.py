"""Joining, sharing and leaving, between real hubs on the real nats-server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.watchers.links.membership import require_nats
from tests.rig.fleet import join, machines, member_hub, wait_member
from tests.rig.hub import COMMAND, eventually
from tests.rig.nats import FleetServer, PlainServer
from tests.rig.stand_ins import StandIn, assistant, tool_call, user


@pytest.fixture
def server(root):
    with FleetServer(root, ["desk"], ["box"]) as server:
        yield server.start()


@pytest.fixture
def box(root):
    with member_hub(root, "box") as box:
        yield box


@pytest.fixture
def agent(box):
    agent = StandIn(box)
    records = user("SECRET prompt"), assistant("SECRET reply " + "long " * 400_000), user("SECRET")
    yield agent.append(*records, tool_call("Bash", {"command": "SECRET command"})).status("busy")
    agent.kill()


async def test_a_member_shares_presence_only_until_its_owner_allows_more(hub, box, server, agent):
    join(hub, server, "desk")
    # The file is as Windows saves it.
    file = box.root / "box.json"
    file.write_bytes(
        server.credentials("box").read_text().replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert "is box" in box.start().cli("machine", "join", server.url, "--credentials", file).stdout
    eventually(lambda: "SECRET" in json.dumps(box.sessions()))
    id = hub.wait_agent(machine="box", lifecycle="working", can=[])["session_id"]
    admin = await server.client("admin", [])
    values = await admin.jetstream().key_value("agent-hub")
    stored = b"".join([(await values.get(key)).value for key in await values.keys()])
    await admin.close()
    assert agent.uuid.encode() in stored and b"SECRET" not in stored
    assert "does not show the other members" in box.cli("machine", "list").stdout

    chat, stop = f"/api/cognition/chat/{id}", f"/api/sessions/{id}/stop"
    assert [hub.request("GET", chat).status, hub.request("POST", stop).status] == [403, 403]
    assert "not linked through SSH" in hub.cli("jump", id, check=False).stderr
    box.cli("machine", "share", "READ", "--with", "Desk")
    wait_member(hub, "box", access="read")
    eventually(lambda: "SECRET" in json.dumps(hub.sessions()))
    assert "SECRET reply" in json.dumps(hub.get(chat))
    assert hub.request("POST", stop).status == 403

    box.cli("machine", "share", "control")
    box.stop()
    assert "has stopped" in wait_member(hub, "box", reachable=False)["problem"]
    box.start()
    wait_member(hub, "box", reachable=True, access="control")
    assert hub.request("DELETE", "/api/fleet", machine="box").status in (400, 403, 409)
    assert box.get("/api/fleet")["connected"]

    box.cli("machine", "share", "presence")
    eventually(lambda: "SECRET" not in json.dumps(hub.sessions()))
    assert hub.request("GET", chat).status == 403
    box.cli("machine", "leave")
    eventually(lambda: machines(hub) == {} and hub.sessions() == [])
    assert box.restart().get("/api/fleet")["url"] is None


def test_a_container_joins_by_its_environment_or_its_settings(hub, box, server):
    join(hub, server, "desk")
    variables = {
        "AGENT_HUB_FLEET_URL": server.url,
        "AGENT_HUB_FLEET_CREDENTIALS": str(server.credentials("box")),
        "AGENT_HUB_FLEET_SHARE_WITH": "desk=control, other=read",
    }
    box.env |= variables
    box.configure(
        machine="3f9a1c", fleet={"url": server.url, "credentials": "key", "share": "read"}
    )
    box.start()
    wait_member(hub, "box", reachable=True, access="control")
    assert "AGENT_HUB_FLEET_" in box.cli("machine", "leave", check=False).stderr

    box.env = {name: value for name, value in box.env.items() if name not in variables}
    assert "Can't read" in box.restart().get("/api/health")["problems"]["fleet"]
    (box.home / "key").write_text(server.credentials("box").read_text())
    box.restart()
    wait_member(hub, "box", reachable=True, access="read")


def test_a_failed_join_stores_nothing_and_a_password_shows_nowhere(hub, box, root):
    def loaded():
        return "nacl" in Path(f"/proc/{hub.process.pid}/maps").read_text()

    with PlainServer(root, "--user", "me", "--pass", "hunter2") as server:
        url = server.start().url.replace("//", "//me:hunter2@")
        assert not loaded()
        said = []
        for wrong in (url.replace("hunter2", "hunter22"), url.replace("nats:", "http:")):
            said.append(hub.cli("machine", "join", wrong, check=False).stderr)
        assert "refused the login" in said[0] and "tls://" in said[1]
        assert loaded() and not (hub.home / "fleet.json").exists()
        assert "fleet" not in hub.get("/api/health")["problems"]

        said.append(box.start().cli("machine", "join", url).stdout)
        assert "leave" in box.cli("machine", "join", url, check=False).stderr
        hub.configure(machine="box")
        said.append(hub.restart().cli("machine", "join", url, check=False).stderr)
        assert "Another hub is in this fleet under the name box" in said[-1]
    eventually(lambda: not box.get("/api/fleet")["connected"])
    assert "not connected to its fleet" in box.cli("machine", "list").stdout
    said += [json.dumps(box.get(f"/api/{path}")) for path in ("fleet", "health", "machines")]
    assert "hunter2" not in "".join([*said, hub.log.read_text(), box.log.read_text()])
    assert (box.home / "fleet.json").stat().st_mode & 0o077 == 0


def test_an_agent_may_not_join_leave_or_share(hub, stand_in):
    commands = ["join nats://127.0.0.1:1", "leave", "share control"]
    script = "read _; " + "; ".join(f"{COMMAND} machine {each}" for each in commands) + "; true"
    agent = stand_in()
    with subprocess.Popen(
        ["sh", "-c", script], env=hub.env, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as shell:
        agent.record("ses-aider-1", pid=shell.pid)
        hub.wait_agent(pid=shell.pid)
        assert shell.communicate("\n")[1].count("only the user may") == 3


def test_without_the_extra_the_hub_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "nats", None)
    with pytest.raises(Unavailable, match=r"EXTRAS='\[nats\]'"):
        require_nats()


def test_the_server_commands_write_credentials_and_refuse_mistakes(unstarted_hub):
    def run(command, *arguments):
        done = unstarted_hub.cli("machine", "server", command, "fleet", *arguments, check=False)
        return done.stdout + done.stderr

    assert "server init" in run("add", "box")
    run("init", "--host", "Nats.Example.com")
    assert "not empty" in run("init", "--host", "other")
    assert "join tls://nats.example.com:4222 --credentials" in run("add", "Box", "box2")
    assert "is not a name" in run("add", "a.*")
    run("remove", "box2")
    assert run("list").split() == ["NAME", "MAY", "box", "share"]
