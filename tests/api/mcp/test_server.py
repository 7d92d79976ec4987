"""`agent-hub mcp`, through the official SDK's client."""

import json
import os
import subprocess

import pytest
from mcp import MCPError

from tests.rig.board import Board, mcp_client
from tests.rig.hub import COMMAND

TASK_TOOLS = {
    *(f"cos_task_{verb}" for verb in ("create", "edit", "move", "show", "board", "history")),
    *("cos_task_claim_next", "cos_work_log_append", "cos_presence_query"),
}


def be_an_agent(stand_in):
    """Name this test's process in a pid file, so that the servers that it starts are an agent's."""
    agent = stand_in()
    return agent.status("busy", pid=os.getpid(), procStart=None, startedAt=None)


async def test_an_agent_works_a_task_from_start_to_end(hub, stand_in):
    me = hub.wait_agent(sdk_uuid=be_an_agent(stand_in).uuid)["session_id"]
    async with mcp_client(hub) as client:
        assert "agent-hub commit" in client.instructions
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert tools.keys() >= TASK_TOOLS
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert {name for name in TASK_TOOLS if hints[name].destructive_hint} == {
            f"cos_task_{verb}" for verb in ("edit", "move", "claim_next")
        }
        assert tools["cos_task_create"]["required"] == ["title"]
        assert "title" in tools["cos_task_create"]["properties"]

        made = (await client.use("cos_task_create", title='Fix "ready" gate', ready=True))["data"]
        assert os.path.exists(made["file_path"])
        claimed = (await client.use("cos_task_claim_next"))["data"]
        assert (claimed["task_id"], claimed["owner"]["session_id"]) == ("TASK-001", me)
        assert hub.wait_agent(session_id=me, task="TASK-001")

        stale = await client.use("cos_task_edit", task_id="1", version=made["version"], title="x")
        assert stale["error"]["category"] == "conflict"
        edited = await client.use("cos_task_edit", task_id="1", labels_csv="ui, ready")
        assert edited["data"]["changed"] == ["labels"]
        await client.use("cos_work_log_append", task_id="1", summary="Done it", source="manual")
        assert "Done it" in (await client.use("cos_task_show", task_id="1"))["data"]["body"]
        [row] = (await client.use("cos_task_board", label="ui"))["data"]["tasks"]
        assert row["owner"]["lifecycle"] == "working"
        moved = (await client.use("cos_task_move", task_id="1", to="complete"))["data"]
        assert (moved["previous_status"], moved["new_status"]) == ("in_progress", "complete")
        assert (await client.use("cos_task_board"))["data"]["tasks"] == []
        assert hub.wait_agent(session_id=me, task=None)

        events = (await client.use("cos_task_history", task_id="1"))["data"]["events"]
        assert [(e["agent_session"], e["source"]) for e in events] == [(me, "mcp")] * 5
        other = await client.use("cos_task_create", title="x", agent_session="ses-codex-b")
        assert other["data"]["agent_session"] == "ses-codex-b"
        assert (
            "priority"
            in (await client.use("cos_task_create", title="x", priority="P7"))["error"]["message"]
        )


async def test_a_program_written_for_coding_os(hub):
    board = Board(hub)
    board.configure("swimlanes: [{id: core}]")
    async with mcp_client(hub) as client:

        async def data(tool, **arguments):
            reply = await client.use(tool, **arguments)
            assert reply["ok"], reply
            return reply["data"]

        made = await data(
            "cos_task_create", title="Tides", swimlane="core", kind="chore", labels=None, epic="Sea"
        )
        assert (made["dor"]["ready"], made["dor"]["label_ready"]) == (False, False)
        assert "Outcome" in made["dor"]["gaps"][0]
        assert "Outcome" in made["next_steps"][0]
        edited = await data(
            "cos_task_edit", task_id="1", title="Ebb", epic=None, source="x", agent_session="ses-a"
        )
        assert (edited["changed"], edited["actor"]["id"]) == (["title"], "ses-a")
        assert board.task("1")["epic"] == "Sea"
        moved = await data("cos_task_move", task_id="1", to="emergency")
        assert (moved["warnings"], moved["wip"]["emergency"]) == ([], 1)
        [created, *_] = (await data("cos_task_history", task_id="1"))["events"]
        assert (created["from"], created["to"], created["reason"]) == (None, "icebox", None)
        found = await data("cos_doc_search", query="ebb", mode="semantic", domain=None)
        assert (found["hits"][0]["source_type"], found["meta"]) == ("task", {"ignored": ["mode"]})
        matches = (await data("cos_graph_query", q="ebb", kinds="task,commit"))["matches"]
        assert matches == ["task:TASK-001"]
        assert not (await client.use("cos_doc_search", query="ebb", limt=1))["ok"]


@pytest.mark.parametrize("portable", ["0", "1"])
async def test_a_thread_that_the_hub_does_not_know_is_not_the_process(
    unstarted_hub, stand_in, portable
):
    unstarted_hub.env["AGENT_HUB_PORTABLE"] = portable
    me = unstarted_hub.start().wait_agent(sdk_uuid=be_an_agent(stand_in).uuid)["session_id"]
    async with mcp_client(unstarted_hub) as client:
        assert (await client.use("cos_task_board"))["data"]["you"] == me
        assert (await client.use("cos_task_board", {"threadId": "other"}))["data"]["you"] is None


async def test_presence_gives_the_verdicts_of_the_sessions_route(hub, stand_in):
    agents = [stand_in().status(*s) for s in (["busy"], ["waiting", "input needed"], ["idle"])]
    elsewhere = stand_in(cwd=hub.user_home).status("busy")
    for agent in (*agents, elsewhere):
        hub.wait_agent(sdk_uuid=agent.uuid)
    agents[2].kill()
    hub.wait_agent(lifecycle="dead")
    hub.wait_in_inbox()
    async with mcp_client(hub) as client:
        everyone = (await client.use("cos_presence_query", all_projects=True))["data"]
        assert everyone["session_states"] == hub.sessions()
        here = (await client.use("cos_presence_query"))["data"]
        assert here["session_counts"] == {"waiting": 1, "working": 1, "dead": 1}
        assert (await client.use("cos_presence_query", agent=""))["data"] == here
        assert here["agent_states"] == {"claude": "waiting"}


async def test_unknown_agents_share_no_count_and_no_task(hub):
    board = Board(hub)
    board.create(by="ses-claude-last-writer")
    async with mcp_client(hub) as client:
        assert (await client.use("cos_task_create", title="x", status="in_progress"))["ok"]
        assert (await client.use("cos_task_move", task_id="1", to="in_progress"))["ok"]
        again = await client.use("cos_task_move", task_id="1", to="in_progress")
        assert "already claimed" in again["error"]["message"]
    assert board.history("1")["events"][-1]["actor"]["type"] == "unknown"
    assert board.task("1")["agent_session"] is None


async def test_a_restricted_and_pinned_server(hub):
    pins = ("--project", str(hub.project), "--session", "ses-claude-author")
    async with mcp_client(hub, "--tools", "cos_task_c*", *pins, cwd=hub.user_home) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["cos_task_create", "cos_task_claim_next"]
        await client.use("cos_task_create", title="x", agent_session="human")
        with pytest.raises(MCPError, match="no such tool") as refused:
            await client.use("cos_task_move", task_id="1", to="archive")
        assert refused.value.code == -32602
    assert Board(hub).task("1")["origin_session"] == "ses-claude-author"
    assert "No tool matches" in hub.cli("mcp", "--tools", "nope", check=False).stderr


async def test_the_server_outlasts_the_daemon(unstarted_hub):
    async with mcp_client(unstarted_hub) as client:
        assert "agent-hub serve" in (await client.use("cos_task_board"))["error"]["message"]
        unstarted_hub.start()
        assert (await client.use("cos_task_board"))["ok"]


def test_a_client_that_gave_up_on_discovery_may_still_shake_hands(unstarted_hub):
    client, version = {"name": "test", "version": "1"}, "2025-11-25"
    meta = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    probe = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
    hello = {"protocolVersion": version, "clientInfo": client, "capabilities": {}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "mcp"], env=unstarted_hub.env, **pipes) as server:
        for number, (method, params) in enumerate(
            [("server/discover", probe), ("initialize", hello)]
        ):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
        answer = next(each for each in map(json.loads, server.stdout) if each["id"] == 1)
        assert answer["result"]["protocolVersion"] == version
    assert server.returncode == 0
