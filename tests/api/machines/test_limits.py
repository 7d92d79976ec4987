"""What an agent, a device or a hub with less than control, may not do on another machine."""

import json
import os

import pytest

from agent_hub.api.http.features import all_routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.machines.link import LinkRequest
from agent_hub.watchers.links.socket_link import SocketLink
from tests.rig.board import mcp_client
from tests.rig.chats import question
from tests.rig.linked import add_machine, far_hub, wait_machine
from tests.rig.stand_ins import StandIn, assistant, user
from tests.ui.asker import Asker, verdict


@pytest.fixture
def far(unstarted_hub):
    unstarted_hub.configure(machine="laptop")
    with far_hub(unstarted_hub.start()) as far:
        far.configure(agents_may_start=True)
        add_machine(unstarted_hub, far.start())
        far.agent = StandIn(far).status("idle")
        yield far
        far.agent.kill()


def test_an_agent_may_do_no_more_there_than_at_home(far, unstarted_hub, stand_in):
    near, project = unstarted_hub, f"devbox:{far.project}"
    session = f"/api/sessions/{near.wait_agent(machine='devbox')['session_id']}"
    task = near.post("/api/board/create", {"title": "Chart the tides"}, project=project)
    assert "tmux" in near.request("POST", f"{session}/send", {"text": "Hi"}).error["message"]

    me = stand_in().status("busy", pid=os.getpid(), procStart=None, startedAt=None)
    my_id = near.wait_agent(sdk_uuid=me.uuid)["session_id"] + "@laptop"
    forged = {"Agent-Hub-Link": "control", "Agent-Hub-Origin": '{"role": "human"}'}
    for method, path, body in [
        *(("POST", f"{session}/{each}", {}) for each in ("stop", "interrupt", "resume", "merge")),
        ("POST", "/api/questions/abcd@devbox", {"allow": True}),
        ("POST", "/api/machines", {"name": "x", "ssh": {"destination": "devbox"}, "keep": True}),
        ("DELETE", "/api/machines/devbox", None),
    ]:
        for unix in (True, False):
            refusal = near.request(method, path, body, unix=unix, agent_session="human")
            assert refusal.status == 403 and "only the user" in refusal.error["message"], path
        assert near.request(method, path, body, unix=True, headers=forged).status == 403

    refusal = near.request("POST", f"{session}/send", {"text": "/exit", "command": True})
    assert "from another agent" in refusal.error["message"]
    refusal = near.request("POST", "/api/sessions", {"prompt": "Go"}, project=project)
    assert refusal.status == 403 and "agents_may_start" in refusal.error["message"]

    near.post(
        "/api/board/log", {"task_id": task["id"], "summary": "Looked"}, project=project, unix=True
    )
    history = far.get(f"/api/board/task/{task['id']}/history", project=far.project)
    assert my_id in json.dumps(history)
    assert far.agent.process.poll() is None


async def test_an_agents_tools_see_another_machine_and_wait_while_it_is_away(
    far, unstarted_hub, stand_in
):
    near, id = unstarted_hub, unstarted_hub.wait_agent(machine="devbox")["session_id"]
    me = stand_in().status("busy", pid=os.getpid(), procStart=None, startedAt=None)
    my_id = near.wait_agent(sdk_uuid=me.uuid)["session_id"]
    async with mcp_client(near) as client:

        async def use(tool, **arguments):
            return (await client.use(tool, **arguments))["data"]

        for everywhere, ids in [(False, {my_id}), (True, {my_id, id})]:
            rows = (await use("cos_presence_query", all_projects=everywhere))["session_states"]
            assert {row["session_id"] for row in rows} == ids
        made = await use("cos_task_create", title="Stay here", status="in_progress")
        assert made["file_path"].startswith(str(near.project)) and made["agent_session"] == my_id
        assert not (await use("cos_agent_wait", session=id))["timed_out"]

        far.sshd.kill()
        wait_machine(near, False)
        waited = await use("cos_agent_wait", session=id, timeout_seconds=0)
        assert (waited["timed_out"], waited["reachable"]) == (True, False)
        refused = await client.use("cos_agent_message", session=id, text="Hi")
        assert "nothing was sent" in refused["error"]["message"]


def test_a_task_stays_with_its_remote_owner_while_the_machine_is_away(far, unstarted_hub):
    near, id = unstarted_hub, unstarted_hub.wait_agent(machine="devbox")["session_id"]
    there = ["--project", f"devbox:{far.project}"]
    near.cli("task", "create", "Chart the tides", "--ready", *there)
    near.cli("task", "claim", "--session", id, *there)
    near.wait_agent(session_id=id, task="TASK-001")
    assert "can't be released" in near.cli("task", "release", 1, *there, check=False).stderr

    far.sshd.kill()
    wait_machine(near, False)
    assert "nothing was sent" in near.cli("task", "release", 1, *there, check=False).stderr
    assert near.wait_agent(session_id=id, reachable=False)["task"] == "TASK-001"
    owner = far.get("/api/board/task/1", project=far.project)["owner"]
    assert (f"{owner['session_id']}@devbox", owner["lifecycle"]) == (id, "idle")


def test_a_device_may_do_no_more_there_than_at_home(proxy):
    with far_hub(proxy.hub) as far:
        add_machine(proxy.hub, far.start())
        asker = Asker(far, lambda: StandIn(far), "asker")
        try:
            hook, session = asker.ask(command="touch x"), f"/api/sessions/{asker.session_id}@devbox"
            answer = f"/api/questions/{question(proxy.hub, answerable=True)['id']}"
            reader, replier = proxy.pair("read"), proxy.pair("reply")
            assert reader.request("GET", session).json["machine"] == "devbox"
            for device, path, body in [
                (reader, answer, {"allow": True}),
                (reader, f"{session}/send", {"text": "Hi"}),
                (replier, answer, {"allow": True, "always": True}),
                (replier, f"{session}/send", {"text": "!ls", "command": True}),
                (replier, f"{session}/stop", {}),
                (replier, f"/api/sessions?project=devbox:{far.project}", {"prompt": "Go"}),
            ]:
                assert device.request("POST", path, body).status == 403, path
            assert replier.request("POST", answer, {"allow": False}).status == 200
            assert verdict(hook)["behavior"] == "deny"
        finally:
            asker.withdraw()
            asker.agent.kill()


async def test_a_link_gets_only_what_it_was_granted(hub, stand_in):
    agent = stand_in().status("idle").append(user("A secret plan"), assistant("A secret reply"))
    hub.wait_agent(sdk_uuid=agent.uuid, last_reply="A secret reply")
    for granted in (Access.PRESENCE, Access.READ, Access.CONTROL):
        link = SocketLink(hub.home / "hub.sock", granted)
        for route in all_routes():
            if not granted.allows(route.access):
                target = route.path.replace("{", "").replace("}", "")
                reply = await link.request(LinkRequest(route.method, target))
                assert reply.status == 403, target
        events = link.events()
        hello = await anext(events)
        await events.aclose()
        assert agent.uuid.encode() in hello.data
        assert (b"secret" in hello.data) == (granted is not Access.PRESENCE)


def test_no_route_that_writes_is_open_to_a_reader():
    assert {
        route.path
        for route in all_routes()
        if route.method != "GET" and Access.READ.allows(route.access)
    } == {
        "/api/render",
        "/api/sessions/{id}/reply",
        *(f"/api/ledger/{each}" for each in ("show", "validate", "assemble")),
    }
