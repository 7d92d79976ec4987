"""Who may start an agent, and where a request to do so aims."""

import os

from agent_hub.api.http.caller import calling_agent, identify
from agent_hub.api.http.routing import ApiCall
from agent_hub.daemon.core.errors import Conflict, Forbidden
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.launch.launcher import Origin
from agent_hub.daemon.presence.agent import Agent


async def require_starter(call: ApiCall) -> Agent | None:
    """Refuse an agent's request to start a session, unless the settings allow it.

    Give the agent that asks, or None for the user.
    """
    sender = await calling_agent(call)
    if sender is None and not (await identify(call)).is_agent:
        return None
    if not call.hub.settings.agents_may_start:
        raise Forbidden(
            "This request comes from an agent, and agents may not start agents. The user can "
            "allow it with `agents_may_start: true` in the hub's config.yaml."
        )
    if sender is None:
        raise Forbidden(
            "The hub can't tell which session this request comes from, so it could not tell the "
            "new agent whose prompt it gets."
        )
    if (live := len(call.hub.sessions.live())) >= (limit := call.hub.settings.agents_start_limit):
        raise Conflict(
            f"{live} sessions are live, and an agent may start one only below {limit} "
            "(`agents_start_limit`). Wait for one to finish."
        )
    return sender


async def origin_of(call: ApiCall, given: str | None) -> Origin:
    """`given` is a folder of a known project. In one of its worktrees, the agent runs there."""
    sender, project = await require_starter(call), call.project(given)
    assert given
    if not os.path.isdir(given) and given != project:
        raise Conflict(f"The folder {one_line(given)} is gone.")
    place = call.hub.projects.locate(os.path.normpath(given))
    folder = place.worktree if place.worktree and place.project == project else project
    return Origin(project, folder, (await identify(call)).source, sender)
