"""Traces: what an agent did, in plain steps."""

from pydantic import ConfigDict, Field, RootModel

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.trace.model import RawTrace, Trace

MAX_LIMIT = 20_000

routes = Routes()


class TraceQuery(Input):
    raw: bool = Field(default=False, description="Give the trace events instead of the steps.")
    limit: int = Field(default=1000, ge=1, le=MAX_LIMIT)


class TraceAnswer(RootModel):  # type: ignore[type-arg]
    # Subscripting RootModel would build its schema at start-up.
    model_config = ConfigDict(defer_build=True)
    root: Trace | RawTrace


@routes.get("/api/cognition/trace/{id}", access=Access.READ)
async def trace(call: ApiCall, id: str, query: TraceQuery) -> TraceAnswer:
    """Tell what a session did, live or ended."""
    hub = call.hub
    identity = await hub.history.resolve(await call.session(id))
    agent = await hub.history.agent(identity.session_id)
    log = await hub.trace_files.read(identity, agent.project)
    if query.raw:
        newest = log.lines[-query.limit :]
        return TraceAnswer(
            RawTrace(session_id=agent.session_id, events=newest, total=len(log.lines))
        )
    marks = hub.sessions.marks(agent.session_id)
    return TraceAnswer(await hub.traces.trace(agent, log, query.limit, marks))
