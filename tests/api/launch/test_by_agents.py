"""An agent that starts, messages and waits for another one."""

import os

from tests.rig import chats
from tests.rig.board import mcp_client
from tests.rig.launching import Project, install_claude


def be_an_agent(hub, stand_in):
    """Name this test's process in a pid file, so that all that it runs is inside an agent."""
    me = stand_in().status("busy", pid=os.getpid(), procStart=None, startedAt=None)
    return hub.wait_agent(sdk_uuid=me.uuid)["session_id"]


async def test_no_way_in_starts_an_agent_until_the_user_allows_it(project, stand_in):
    hub = project.hub
    live, ended = (stand_in().status("idle") for _ in range(2))
    ended_id = hub.wait_agent(sdk_uuid=ended.uuid)["session_id"]
    ended.kill()
    hub.wait_agent(session_id=ended_id, lifecycle="dead")
    async with mcp_client(hub) as client:  # the hub can't name this caller
        unsigned = await client.use("cos_agent_message", session=live.uuid, text="Hi")
        assert "can't name" in unsigned["error"]["message"]
        refusal = (await client.use("cos_agent_start", prompt="Go"))["error"]
    assert refusal["category"] == "forbidden" and "agents_may_start" in refusal["message"]

    me = be_an_agent(hub, stand_in)
    assert "agents_may_start" in hub.cli("run", "Go", check=False).stderr
    for path, body in [
        ("/api/sessions", {}),
        ("/api/cognition/chat", {}),
        ("/api/board/author", {}),
        (f"/api/cognition/chat/{me}/send", {"fork": True}),
        (f"/api/cognition/chat/{ended_id}/send", {}),
    ]:
        query = {"project": hub.project, "agent_session": "human", "unix": True}
        assert hub.request("POST", path, {"prompt": "Go", **body}, **query).status == 403
    assert "agents_may_start" in hub.cli("send", ended_id, "Wake up", check=False).stderr
    assert len(hub.sessions()) == 3


def test_no_route_acts_for_the_user_from_inside_an_agent(hub, stand_in):
    other = hub.wait_agent(sdk_uuid=stand_in().status("idle").uuid)["session_id"]
    session, chat = f"/api/sessions/{other}", f"/api/cognition/chat/{other}"
    actions = ("interrupt", "stop", "resume", "merge", "pull-request", "dismiss", "prompts/1/send")
    requests = [
        *(("POST", f"{session}/{action}", {}) for action in actions),
        ("POST", f"{chat}/cancel", {}),
        *(("DELETE", f"{each}/prompts/1", None) for each in (session, chat)),
        ("DELETE", f"{session}/worktree", None),
        ("DELETE", f"/api/board/author/{other}", None),
        ("POST", "/api/questions/abcd", {"allow": True, "always": True}),
        ("POST", "/api/cognition/trust", {"trusted": True}),
    ]
    command = {"text": "/exit", "command": True}
    assert hub.request("POST", f"{chat}/cancel").status == 409
    assert "tmux" in hub.request("POST", f"{session}/send", command).error["message"]

    be_an_agent(hub, stand_in)
    for unix in (True, False):
        for method, path, body in requests:
            refusal = hub.request(method, path, body, unix=unix)
            assert refusal.status == 403 and "only the user" in refusal.error["message"], path
        refusal = hub.request("POST", f"{session}/send", command, unix=unix)
        assert "from another agent" in refusal.error["message"]


async def test_an_agent_starts_messages_and_waits_for_another(
    unstarted_hub, own_tmux, rig, stand_in, monkeypatch
):
    install_claude(hub := unstarted_hub)
    hub.configure(agents_may_start=True, agents_start_limit=2)
    Project(hub.start())
    requests, me = chats.record_requests(monkeypatch), be_an_agent(hub, stand_in)
    async with mcp_client(hub) as client:

        async def use(tool, **arguments):
            reply = await client.use(tool, **arguments)
            assert reply["ok"], reply
            return reply["data"]

        other = (await use("cos_agent_start", prompt="SCRIPT: slow 2 say one"))["session_id"]
        assert (await use("cos_agent_wait", session=other))["last_reply"] == "one"
        assert f"Message from the agent {me}" in str(requests[0]["messages"])

        gate = hub.root / "gate"
        await use("cos_agent_message", session=other, text=f"SCRIPT: until {gate} say two\n")
        assert (await use("cos_agent_wait", session=other, timeout_seconds=0.5))["timed_out"]
        gate.touch()
        assert (await use("cos_agent_wait", session=other))["last_reply"].startswith("two")
        assert str(requests[-1]["messages"]).count(f"Message from the agent {me}") == 2

        assert "agents_start_limit" in str(await client.use("cos_agent_start", prompt="More"))
        assert "your own session" in str(await client.use("cos_agent_wait", session=me))
