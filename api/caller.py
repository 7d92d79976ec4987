"""Who is calling. It is worked out anew for every request, and what is not certain stays unknown.

1. An explicit `agent_session` is taken at its word.
2. Over the socket, the caller is the session of the peer's nearest ancestor that has one. Ids in
   the environment are not asked first: Claude Code's goes stale after `/clear`.
3. A process that serves many sessions, as Codex's daemon does, names none. There the thread
   decides, which Codex 0.167 sends with each MCP call and puts in each command's environment.
4. The page's cookie, or a command typed at a terminal, is the person.
"""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass
from typing import Literal

import psutil
from pydantic import Field

from agent_hub.api.hub import Hub
from agent_hub.api.routing import Call
from agent_hub.daemon.actor import Caller, Executor, Source
from agent_hub.daemon.agent import Agent, Lifecycle
from agent_hub.daemon.errors import Invalid, NotFound
from agent_hub.daemon.identity import is_name
from agent_hub.daemon.model import Input
from agent_hub.daemon.text import one_line

_THREAD_VARIABLE = "CODEX_THREAD_ID"
_MAX_ANCESTORS = 64
# A thread's first call can come before the watcher has seen the thread.
_THREAD_WAIT_SECONDS = 2.0
_SOURCES: dict[str, Source] = {"cli": "cli", "terminal": "cli", "mcp": "mcp", "git": "git"}


class CallerQuery(Input):
    """What the hub's own clients add to a request. `identify` reads it from any route."""

    via: Literal["cli", "terminal", "mcp", "git"] | None = Field(
        default=None, description="The way in. `terminal` is the CLI with a person's terminal."
    )
    thread: str | None = Field(default=None, description="The agent's own id for the session.")
    agent_session: str | None = Field(default=None, description="It outranks the body's.")


@dataclass(frozen=True, slots=True)
class _Peer:
    # The peer first, then its parent, and so on.
    lineage: list[int]
    thread: str | None


async def identify(call: Call, agent_session: str | None = None) -> Caller:
    via = call.request.query.get("via", "")
    on_page = not call.over_socket and "Authorization" not in call.request.headers
    source = _SOURCES.get(via, "web" if on_page else "http")
    agent_session = call.request.query.get("agent_session") or agent_session
    if agent_session == "human":
        return Caller(source, role="human")
    if agent_session:
        return Caller(source, await _named(call.hub, agent_session))
    if on_page:
        return Caller(source, role="human")
    peer = await _peer(call)
    sessions = await _nearest_sessions(call.hub, peer)
    # Only the environment can be inherited. A thread that came with the call itself is binding.
    binding = "thread" in call.request.query
    if agent := _choose(call.hub, sessions, peer.thread, binding):
        return Caller(source, executor_of(call.hub, agent))
    return Caller(source, role="human" if via == "terminal" and not sessions else None)


def executor_of(hub: Hub, agent: Agent) -> Executor:
    adapter = hub.adapters.by_id.get(agent.agent)
    return Executor(
        session_id=agent.session_id,
        sdk_uuid=agent.sdk_uuid,
        agent=agent.agent,
        adapter=adapter.manifest.label if adapter else None,
        model=agent.model,
    )


async def _named(hub: Hub, name: str) -> Executor:
    """A session that the hub has not seen keeps the name that it gives itself."""
    if not is_name(name):
        raise Invalid(f"agent_session: {one_line(name, 80)!r} is not a session's id.")
    await hub.catch_up()
    try:
        return executor_of(hub, hub.sessions.peek(name) or await hub.sessions.get(name))
    except NotFound:
        named = (agent for agent in hub.adapters.by_id if name.startswith(f"ses-{agent}-"))
        return Executor(session_id=name, agent=next(named, None))


async def _peer(call: Call) -> _Peer:
    pid = call.peer_pid
    if pid is None:
        return _Peer([], None)
    peer = await asyncio.to_thread(_inspect, pid)
    return _Peer(peer.lineage, call.request.query.get("thread") or peer.thread)


def _inspect(pid: int) -> _Peer:
    lineage: list[int] = []
    thread = None
    with contextlib.suppress(psutil.Error, OSError, ValueError):
        thread = psutil.Process(pid).environ().get(_THREAD_VARIABLE)
    with contextlib.suppress(psutil.Error, OSError):
        while pid and len(lineage) < _MAX_ANCESTORS:
            parent = psutil.Process(pid).ppid()
            lineage.append(pid)
            pid = parent
    return _Peer(lineage, thread)


async def _nearest_sessions(hub: Hub, peer: _Peer) -> list[Agent]:
    """List the live sessions of the peer's nearest ancestor that has any."""
    if not peer.lineage:
        return []
    deadline = time.monotonic() + _THREAD_WAIT_SECONDS
    await hub.catch_up()
    while peer.thread and not hub.sessions.peek(peer.thread) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        await hub.catch_up()
    # The pid of a session on another host, or in another namespace, says nothing here.
    local = [agent for agent in hub.sessions.live() if agent.lifecycle is not Lifecycle.UNKNOWN]
    for pid in peer.lineage:
        if pid == os.getpid():  # whoever started the daemon is not behind all that it runs
            break
        if sessions := [agent for agent in local if agent.pid == pid]:
            return sessions
    return []


def _choose(hub: Hub, sessions: list[Agent], thread: str | None, binding: bool) -> Agent | None:
    for agent in sessions:
        if thread and agent.sdk_uuid == thread:
            return agent
    # An agent that another one started inherits that one's thread, and is still itself.
    alone = len(sessions) == 1 and not hub.sessions.is_shared(sessions[0].session_id)
    return sessions[0] if alone and not binding else None
