"""The stdio server. It keeps no state, so the daemon may start, stop or restart behind it."""

import asyncio
import json
from collections.abc import Sequence
from fnmatch import fnmatchcase

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from agent_hub.api.mcp.toolset import Call, Tool, all_tools
from agent_hub.daemon import __version__
from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.watchers.adapters import read_manifests
from agent_hub.watchers.system.home import Home

# A call makes a few requests to the daemon, and each has a shorter deadline of its own.
_LIMITS = Limits(seconds=300, threads_per_key=16)

INSTRUCTIONS = """\
Agent Hub keeps this project's task board, which you share with a person and with other agents.

1. Claim before you work: cos_task_move to in_progress, or cos_task_claim_next for the most \
urgent ready task. If the work has no task yet, cos_task_create makes one from a title. You hold \
one task in progress at a time. If a claim is refused, take another task; don't force it.
2. Read the task with cos_task_show. cos_doc_search searches the project's Markdown, and \
cos_graph_context tells which tasks and agents touched a file.
3. Log each decision or milestone in one line with cos_work_log_append. If your session ends \
early, the next agent starts from those lines.
4. Commit in the shell with `agent-hub commit -m MESSAGE PATH...`, or `--mine` for the files that \
you edited. Others may share this checkout, so never stage or commit everything. The commit is \
logged on your task.
5. When you are done, move the task to testing or complete. If you are stuck, move it to blocked \
and give the reason.

The hub knows which session you are: leave agent_session out. Change tasks through these tools, \
not by editing their files, so that the change is credited to you."""


def select(patterns: Sequence[str]) -> list[Tool]:
    """Return the tools that match any pattern; with none given, all."""
    tools = all_tools()
    for pattern in patterns:
        if not any(fnmatchcase(tool.name, pattern) for tool in tools):
            raise Invalid(f"No tool matches {pattern!r}. The tools: {_names(tools)}.")
    return [t for t in tools if not patterns or any(fnmatchcase(t.name, p) for p in patterns)]


async def serve(patterns: Sequence[str], project: str | None, session: str | None) -> None:
    tools = {tool.name: tool for tool in select(patterns)}
    manifests = read_manifests(Home.find())
    session_keys = [key for each in manifests for key in each.mcp_session_keys]
    call_keys = [each.mcp_call_key for each in manifests if each.mcp_call_key]
    work = WorkQueue("tool calls", _LIMITS, Health(), SystemClock())

    async def list_tools(_: ServerRequestContext[object], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in tools.values()])

    async def call_tool(
        _: ServerRequestContext[object], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in tools:
            message = f"There is no such tool. The tools: {', '.join(tools)}."
            raise MCPError(types.INVALID_PARAMS, message)
        meta = {key: value for key, value in (params.meta or {}).items() if isinstance(value, str)}
        call = Call(
            "mcp",
            folder=project,
            session=session,
            threads=[meta[key] for key in session_keys if key in meta],
            tool_use_id=next((meta[key] for key in call_keys if key in meta), None),
        )
        try:
            data = await work.run(
                "", params.name, tools[params.name].run, call, params.arguments or {}
            )
        except HubError as error:
            return _reply(ok=False, error={"category": error.category, "message": str(error)})
        return _reply(ok=True, data=data)

    server: Server[object] = Server(
        "agent-hub",
        version=__version__,
        # The instructions name tools that a restricted server does not have.
        instructions=None if patterns else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    await _run(server)


async def _run(server: Server[object]) -> None:
    """Serve standard input, and start over if the client falls back on the older handshake.

    The SDK keeps to the protocol of the first request. But a client whose `server/discover` got no
    answer in time, as when this process was slow to start, goes on with `initialize`.
    """
    async with stdio_server() as (reader, writer), writer, asyncio.TaskGroup() as group:

        def connect() -> MemoryObjectSendStream[SessionMessage | Exception]:
            sender, receiver = anyio.create_memory_object_stream[SessionMessage | Exception]()
            options = server.create_initialization_options()
            group.create_task(server.run(receiver, writer.clone(), options), name="MCP connection")
            return sender

        connection, probed = connect(), False
        async for item in reader:
            method = getattr(item.message, "method", "") if isinstance(item, SessionMessage) else ""
            if probed and method == "initialize":
                connection.close()
                connection, probed = connect(), False
            probed |= method == "server/discover"
            await connection.send(item)
        connection.close()


def _describe(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only, destructive_hint=tool.overwrites, open_world_hint=False
        ),
    )


def _reply(*, ok: bool, **rest: object) -> types.CallToolResult:
    text = json.dumps({"ok": ok, **rest}, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=not ok)


def _names(tools: list[Tool]) -> str:
    return ", ".join(tool.name for tool in tools)
