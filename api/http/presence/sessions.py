"""Who is live, and what each session does."""

from collections import Counter

from pydantic import Field

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.machines.names import remote_path, split_path
from agent_hub.daemon.presence.agent import Agent, AgentList, Group, Lifecycle, Terminal, WaitingFor
from agent_hub.watchers.system import tmux

JUST_DIED_SECONDS = 600.0
routes = Routes()


class ActiveSessions(Model):
    sessions: list[Agent]
    counts: dict[str, int] = Field(
        description="By lifecycle, and `unseen`, `dialog`, `needs_you`, `just_died`, `collisions`."
    )
    just_died: list[str] = Field(
        default_factory=list, description="The ids of those that died in the last 10 minutes."
    )


class Filter(Input):
    project: str | None = None
    agent: str | None = None
    machine: str | None = None


class Span(Model):
    lifecycle: Lifecycle
    start: float
    end: float


class Timeline(Model):
    now: float
    sessions: dict[str, list[Span]]


class TimelineQuery(Input):
    hours: float = Field(default=3, gt=0, le=48)


class Jump(Model):
    session_id: str
    terminal: Terminal
    attached: bool = Field(description="Whether a tmux client now shows the pane.")


async def _current(call: ApiCall, query: Filter) -> list[Agent]:
    hub = call.hub
    machine, project = call.machine, query.project or None
    if project and (machine := machine or split_path(project)[1]) and hub.machines.find(machine):
        project = remote_path(split_path(project)[0], machine.lower())
    elif project:
        project = call.project(project)
    await hub.catch_up()
    return [
        agent
        for agent in hub.view.recent(machine)
        if project in (None, agent.project) and query.agent in (None, agent.agent)
    ]


@routes.get("/api/presence/agents", access=Access.READ, forwards=False)
async def agents(call: ApiCall, query: Filter) -> AgentList:
    """List the live agents, those who need the user first."""
    return AgentList(agents=[a for a in await _current(call, query) if a.lifecycle.live])


@routes.get("/api/presence/timeline", access=Access.READ, forwards=False)
async def timeline(call: ApiCall, query: TimelineQuery) -> Timeline:
    """Give the states that each current session went through lately."""
    now, spans = call.hub.clock.now(), {}
    horizon = now - query.hours * 3600
    for agent in call.hub.view.recent(call.machine):
        marks = call.hub.view.marks(agent.session_id)
        ends = [start for start, _ in marks[1:]] + [agent.heard_at or now]
        spans[agent.session_id] = [
            Span(lifecycle=lifecycle, start=max(start, horizon), end=end)
            for (start, lifecycle), end in zip(marks, ends, strict=False)
            if end > max(start, horizon) and lifecycle.live
        ]
    return Timeline(now=now, sessions=spans)


@routes.get("/api/sessions/active", access=Access.READ, forwards=False)
async def active(call: ApiCall, query: Filter) -> ActiveSessions:
    """List the live sessions, and those that ended or died in the last hour."""
    sessions = list(map(call.hub.sessions.with_resume_command, await _current(call, query)))
    tally = Counter(agent.lifecycle for agent in sessions)
    counts = {lifecycle.value: tally[lifecycle] for lifecycle in Lifecycle}
    counts["unseen"] = sum(agent.unseen and agent.lifecycle.live for agent in sessions)
    counts["dialog"] = sum(agent.waiting_for is WaitingFor.DIALOG for agent in sessions)
    counts["needs_you"] = sum(agent.group is Group.NEEDS_YOU for agent in sessions)
    horizon = call.hub.clock.now() - JUST_DIED_SECONDS
    died = [a.session_id for a in sessions if a.lifecycle is Lifecycle.DEAD and a.since > horizon]
    counts["just_died"] = len(died)
    counts["collisions"] = len({(a.worktree, c.path) for a in sessions for c in a.collisions})
    return ActiveSessions(sessions=sessions, counts=counts, just_died=died)


@routes.get("/api/sessions/{id}", access=Access.READ)
async def session(call: ApiCall, id: str) -> Agent:
    """Give one session, also long after its end."""
    await call.hub.catch_up()
    agent = await call.hub.history.agent(await call.session(id))
    return agent if agent.lifecycle.live else await call.hub.costs.priced_agent(agent)


@routes.post("/api/sessions/{id}/seen", access=Access.REPLY)
async def seen(call: ApiCall, id: str) -> Agent:
    """Note that the user has looked at the session's finished turn."""
    id = await call.session(id)
    await call.hub.presence.mark_seen(id)
    return await call.hub.history.agent(id)


@routes.post("/api/sessions/{id}/dismiss", access=Access.CONTROL)
async def dismiss(call: ApiCall, id: str) -> Agent:
    """Take a session that can't be checked off the live list, until it gives a sign of life."""
    await require_user(call, "dismiss a session")
    await call.hub.catch_up()
    id = await call.session(id)
    await call.hub.presence.dismiss(id)
    return await call.hub.history.agent(id)


@routes.post("/api/sessions/{id}/jump", access=Access.CONTROL)
async def jump(call: ApiCall, id: str) -> Jump:
    """Bring the session's tmux pane to the front, which counts as a look."""
    agent = await call.hub.history.agent(await call.session(id))
    if agent.terminal is None:
        state = "does not run in tmux" if agent.lifecycle.live else f"is {agent.lifecycle}"
        raise Conflict(f"{agent.session_id} {state}, so there is no pane to jump to.")
    attached = await tmux.focus(agent.terminal)
    await call.hub.presence.mark_seen(agent.session_id)
    return Jump(session_id=agent.session_id, terminal=agent.terminal, attached=attached)
