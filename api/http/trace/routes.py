"""Traces: what an agent did, in plain steps."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ConfigDict, Field, RootModel

from agent_hub.api.http.history.routes import history
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.history.retention_store import referred_sessions
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.trace.model import RawTrace, Trace, TraceNotice
from agent_hub.daemon.trace.retention import expired
from agent_hub.watchers.formats.coding_os.layout import StateFolders, state_folders
from agent_hub.watchers.formats.coding_os.traces import (
    TraceWatch,
    delete_traces,
    read_events,
    stored_traces,
    trace_files,
)

if TYPE_CHECKING:
    from agent_hub.daemon.trace.service import Traces

MAX_LIMIT = 20_000
NOTICE_SECONDS = 0.25
# The live sessions and the tasks are read first.
FIRST_CLEARING_SECONDS = 10
CLEARING_SECONDS = 6 * 3600

routes = Routes()
events = [TraceNotice]


class TraceQuery(Input):
    raw: bool = Field(default=False, description="Give the trace events instead of the steps.")
    limit: int = Field(default=1000, ge=1, le=MAX_LIMIT)


class TraceAnswer(RootModel):  # type: ignore[type-arg]
    # Subscripting RootModel would build its schema at start-up.
    model_config = ConfigDict(defer_build=True)
    root: Trace | RawTrace


@functools.cache
def traces(hub: Hub) -> "Traces":
    from agent_hub.daemon.trace.service import Traces  # an idle daemon has no need of it

    return Traces(lambda id, window, subagent: history(hub).read(id, window, subagent=subagent))


async def start(hub: Hub) -> None:
    history(hub).on_forget(functools.partial(_forget, hub))
    hub.run("traces", functools.partial(_announce, hub))
    hub.run("old traces", functools.partial(_clear_out, hub))


@routes.get("/api/cognition/trace/{id}")
async def trace(call: ApiCall, id: str, query: TraceQuery) -> TraceAnswer:
    """Tell what a session did, live or ended."""
    hub = call.hub
    identity = await history(hub).resolve(id)
    agent = await hub.sessions.get(identity.session_id)
    log = await asyncio.to_thread(
        lambda: read_events(trace_files(_folders(hub, agent.project), identity.names))
    )
    if query.raw:
        newest = log.lines[-query.limit :]
        return TraceAnswer(
            RawTrace(session_id=agent.session_id, events=newest, total=len(log.lines))
        )
    marks = hub.sessions.marks(agent.session_id)
    return TraceAnswer(await traces(hub).trace(agent, log, query.limit, marks))


def _folders(hub: Hub, project: str | None) -> list[Path]:
    """A session whose project is not known, such as one with only a record, may be in any."""
    projects = [project] if project else [None, *hub.projects.roots()]
    return list(dict.fromkeys(f for each in projects for f in state_folders(hub.home, each)))


async def _announce(hub: Hub) -> None:
    """Send one notice for all that a session's trace gained in a short while."""
    grown: set[str] = set()
    news = asyncio.Event()

    def grew(name: str) -> None:
        if hub.bus.clients:
            grown.add(name)
            news.set()

    folders = StateFolders(
        hub.home, hub.projects, hub.watcher, lambda folder, _: TraceWatch(hub.watcher, folder, grew)
    )
    with contextlib.closing(folders):
        while await news.wait():
            news.clear()
            names = list(grown)
            grown.clear()
            for session_id in filter(None, {await _session_id(hub, name) for name in names}):
                hub.bus.publish("trace", TraceNotice(session_id=session_id))
            await asyncio.sleep(NOTICE_SECONDS)


async def _session_id(hub: Hub, name: str) -> str | None:
    if agent := hub.sessions.peek(name):
        return agent.session_id
    identity = await _identity(hub, name)
    return identity.session_id if identity else None


async def _identity(hub: Hub, name: str) -> Identity | None:
    """Find a session by a whole id, since a file's name is never the start of one."""
    try:
        identity = await hub.sessions.resolve(name)
    except (NotFound, Conflict):
        return None
    return identity if name in identity.names else None


async def _forget(hub: Hub, sessions: Sequence[tuple[str, str, str]]) -> None:
    """Delete their traces from the hub's home, since those hold command lines."""
    names: list[str] = []
    for _, _, session_id in sessions:
        traces(hub).drop(session_id)
        names += (await hub.sessions.resolve(session_id)).names
    await asyncio.to_thread(delete_traces, hub.home.root, names)


async def _clear_out(hub: Hub) -> None:
    """Delete the old traces in the hub's home, where the hooks add to them without end."""
    await asyncio.sleep(FIRST_CLEARING_SECONDS)
    while True:
        stored = await asyncio.to_thread(stored_traces, hub.home.root)
        referred = await referred_sessions(hub.db)
        unneeded = [each for each in stored if not await _is_needed(hub, each.name, referred)]
        await asyncio.to_thread(delete_traces, hub.home.root, expired(unneeded, time.time()))
        await asyncio.sleep(CLEARING_SECONDS)


async def _is_needed(hub: Hub, name: str, referred: set[str]) -> bool:
    """Tell whether a task refers to the session of this id, or it is live."""
    identity, agent = await _identity(hub, name), hub.sessions.peek(name)
    names = identity.names if identity else [name]
    return not referred.isdisjoint(names) or (agent is not None and agent.lifecycle.live)
