"""Starting an agent."""

from pydantic import Field

from agent_hub.api.http.launch.starts import origin_of
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import wait_until
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.launch.model import StartChoices, StartedAgent, StartRequest

routes = Routes()
# A hub chat's process shows itself to presence a moment after it takes its prompt.
_LISTED_SECONDS = 5.0


class StartPlace(Input):
    project: str | None = Field(default=None, description="Its root, or one of its worktrees.")


class ChoicesQuery(Input):
    project: str | None = None
    agent: str | None = Field(default=None, description="Whose record of trust counts.")


@routes.post("/api/sessions", access=Access.CONTROL)
async def start_agent(call: ApiCall, query: StartPlace, body: StartRequest) -> StartedAgent:
    """Start an agent in a tmux window or as a hub chat, and answer once it has begun."""
    hub = call.hub
    started = await hub.launcher.start(await origin_of(call, query.project), body)

    async def has_turn() -> bool:
        await hub.catch_up()
        turn = hub.sessions.turn(started.session_id)
        return bool(turn and turn.doing)

    if started.run:
        await wait_until(hub.clock, has_turn, _LISTED_SECONDS, pause=0.05)
    await hub.catch_up()
    return StartedAgent(
        **dict(await hub.history.agent(started.session_id)), notices=started.notices
    )


@routes.get("/api/start", access=Access.READ)
async def start_choices(call: ApiCall, query: ChoicesQuery) -> StartChoices:
    """Say which agents can start in a project, and what a new worktree there would run."""
    return await call.hub.launcher.choices(call.project(query.project), query.agent)
