"""Who is calling. It is worked out anew for every request, and what is not certain stays unknown.

1. An explicit `agent_session` is taken at its word.
2. Over the socket, the caller is the session of the peer's nearest ancestor that has one. Ids in
   the environment are not asked first: they go stale when a process starts another session.
3. A process that serves many sessions, as Codex's daemon does, names none. There the thread
   decides. The agent's manifest says where it is, in an MCP call and in a command's environment.
4. The page's cookie, or a command typed at a terminal, is the person. A paired device always is.
5. Another hub says who is behind its request, as it found by these rules.
"""

import contextlib
import os
from typing import Literal

import psutil
from pydantic import Field

from agent_hub.api.http.devices.gate import device_of
from agent_hub.api.http.guard import from_page
from agent_hub.api.http.routing import ApiCall
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.actor import Caller, Executor, Source
from agent_hub.daemon.core.errors import Forbidden, Invalid, NotFound
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.machines.model import Origin
from agent_hub.daemon.machines.names import split_id
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.adapters import Adapters
from agent_hub.watchers.system.tcp_peers_child import PeerSearch

_MAX_ANCESTORS = 64
# A thread's first call can come before the watcher has seen the thread.
_THREAD_WAIT_SECONDS = 2.0
_UNKNOWN_PROCESS = "The hub can't tell which process this request comes from. Use the page."
_SOURCES: dict[str, Source] = {"cli": "cli", "terminal": "cli", "mcp": "mcp", "git": "git"}


class CallerQuery(Input):
    """What the hub's own clients add to a request. `identify` reads it from any route."""

    via: Literal["cli", "terminal", "mcp", "git"] | None = Field(
        default=None, description="The way in. `terminal` is the CLI with a person's terminal."
    )
    thread: list[str] = Field(default_factory=list, description="The agent's own ids for it.")
    agent_session: str | None = Field(default=None, description="It outranks the body's.")


async def identify(call: ApiCall, agent_session: str | None = None) -> Caller:
    if device_of(call.request):
        return Caller("web", role="human")
    if call.link:
        return await _behind_link(call.hub, call.origin)
    via, on_page = call.request.query.get("via", ""), from_page(call.request)
    source = _SOURCES.get(via, "web" if on_page else "http")
    agent_session = call.request.query.get("agent_session") or agent_session
    if agent_session == "human":
        return Caller(source, role="human")
    if agent_session:
        return Caller(source, await _named(call.hub, agent_session))
    if on_page:
        return Caller(source, role="human")
    pid = call.peer_pid
    agent, under_agent = await _behind_socket(call, pid) if pid else (None, False)
    if agent:
        return Caller(source, executor_of(call.hub.adapters, agent))
    return Caller(source, role="human" if via == "terminal" and not under_agent else None)


async def _behind_link(hub: Hub, origin: Origin) -> Caller:
    if sender := origin.sender:
        if split_id(sender.session_id)[1] is None:  # the request names a session of this machine
            return Caller(origin.source, await _named(hub, sender.session_id))
        return Caller(origin.source, Executor(session_id=sender.session_id, agent=sender.agent))
    if origin.role == "agent":
        return Caller("mcp")
    return Caller(origin.source, role="human" if origin.role == "human" else None)


async def require_user(call: ApiCall, action: str) -> None:
    """Raise Forbidden for a request from inside an agent, whatever the request says of itself."""
    agent = await _enclosing_agent(call)
    if agent or (call.link and call.origin.role == "agent"):
        inside = f"the session {agent.session_id}" if agent else "an agent"
        raise Forbidden(
            f"This request comes from inside {inside}, and only the user may {action}. "
            "Use the page, or a terminal that no agent started."
        )


async def calling_agent(call: ApiCall) -> Agent | None:
    """Give the session from inside which a request comes, or which it says that it is."""
    enclosing, executor = await _enclosing_agent(call), (await identify(call)).executor
    named = call.hub.sessions.peek(executor.session_id) if executor and not call.link else None
    # Where one process has several sessions, or one agent started another, the request tells which.
    return named or enclosing


async def _enclosing_agent(call: ApiCall) -> Agent | None:
    if call.link and (sender := call.origin.sender):
        return Agent(**dict(sender), lifecycle=Lifecycle.UNKNOWN, since=0, reason="It is remote.")
    # The hub hands a fleet's requests to itself, and whoever started it is not behind them.
    if call.link and call.peer_pid == os.getpid():
        return None
    lineage = _lineage(call.peer_pid) if call.over_socket else set()
    await call.hub.catch_up()
    sessions = call.hub.sessions
    # An agent that is pid 1 is a container's, and not our init.
    held = [(a, sessions.holders(a.session_id) | {a.pid or 1} - {1}) for a in sessions.live()]
    # The page's cookie is the person's, even through a browser or proxy that an agent has started.
    if held and not call.over_socket and not from_page(call.request):
        lineage = await _lineage_over_tcp(call, {pid for _, pids in held for pid in pids})
    return next((agent for agent, pids in held if pids & lineage), None)


async def _lineage_over_tcp(call: ApiCall, agent_pids: set[int]) -> set[int]:
    """Give the peer and its ancestors if it runs under one of the agents, and else nothing."""
    peer, own = (call.request.get_extra_info(end) for end in ("peername", "sockname"))
    if not (peer and own):
        raise Forbidden(_UNKNOWN_PROCESS)
    search = PeerSearch(agent_pids, peer[1], own[1])
    pid = await call.hub.tcp_peers.ask("Finding the calling process", search)
    # No process is found for a connection that it has closed.
    if not (pid or call.request.get_extra_info("peername")):
        raise Forbidden(_UNKNOWN_PROCESS)
    return _lineage(pid) if pid else set()


def _lineage(pid: int | None) -> set[int]:
    """Give a process and its ancestors. One that has left already might have been an agent's."""
    with contextlib.suppress(psutil.Error):
        if pid:
            return {pid, *(parent.pid for parent in psutil.Process(pid).parents())}
    raise Forbidden(_UNKNOWN_PROCESS)


def executor_of(adapters: Adapters, agent: Agent) -> Executor:
    adapter = adapters.by_id.get(agent.agent)
    return Executor(
        session_id=agent.session_id,
        sdk_uuid=agent.sdk_uuid,
        agent=agent.agent,
        adapter=adapter.manifest.label if adapter else None,
        model=agent.model,
    )


async def _named(hub: Hub, name: str) -> Executor:
    """A session that the hub has not seen keeps the name that it gives itself."""
    id, machine = split_id(name)
    if not is_name(id) or (machine and machine not in hub.machines.remotes):
        raise Invalid(f"agent_session: {one_line(name, 80)!r} is not a session's id.")
    if machine:
        remote = hub.view.peek(name)
        return executor_of(hub.adapters, remote) if remote else Executor(session_id=name)
    await hub.catch_up()
    try:
        return executor_of(hub.adapters, hub.sessions.peek(name) or await hub.history.agent(name))
    except NotFound:
        named = (agent for agent in hub.adapters.by_id if name.startswith(f"ses-{agent}-"))
        return Executor(session_id=name, agent=next(named, None))


async def _behind_socket(call: ApiCall, pid: int) -> tuple[Agent | None, bool]:
    """Return the peer's session, and whether the peer runs under any agent at all."""
    hub, sent = call.hub, call.request.query.getall("thread", [])
    variables = [name for each in hub.adapters.manifests() for name in each.session_variables]
    lineage, inherited = await hub.caller_queue.run(
        str(pid), "Finding the calling process", _inspect, pid, variables
    )
    deadline = hub.clock.monotonic() + _THREAD_WAIT_SECONDS
    while True:
        await hub.catch_up()
        sessions = _nearest_sessions(hub, lineage)
        named = (
            agent for name in sent or inherited for agent in sessions if agent.sdk_uuid == name
        )
        if agent := next(named, None):
            return agent, True
        if not sent or hub.clock.monotonic() > deadline:
            break
        await hub.clock.sleep(0.05)
    # An agent that another one started inherits that one's thread, and is still itself.
    alone = len(sessions) == 1 and not hub.sessions.is_shared(sessions[0].session_id)
    return sessions[0] if alone and not sent else None, bool(sessions)


def _inspect(pid: int, names: list[str]) -> tuple[list[int], list[str]]:
    """Return a process with its ancestors, nearest first, and the threads in its environment."""
    lineage: list[int] = []
    variables = {}
    with contextlib.suppress(psutil.Error, OSError, ValueError):
        variables = psutil.Process(pid).environ()
    with contextlib.suppress(psutil.Error, OSError):
        # Whoever started the daemon is not behind all that the daemon runs.
        while pid not in (0, os.getpid()) and len(lineage) < _MAX_ANCESTORS:
            lineage.append(pid)
            pid = psutil.Process(pid).ppid()
    return lineage, [variables[name] for name in names if name in variables]


def _nearest_sessions(hub: Hub, lineage: list[int]) -> list[Agent]:
    """List the live sessions of the nearest process that has any."""
    # The pid of a session on another host, or in another namespace, says nothing here.
    local = [agent for agent in hub.sessions.live() if agent.lifecycle is not Lifecycle.UNKNOWN]
    found = ([agent for agent in local if agent.pid == pid] for pid in lineage)
    return next(filter(None, found), [])
