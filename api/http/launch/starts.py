"""Who may start an agent, and in which folder a request starts it."""

import os

from agent_hub.api.http.caller import calling_agent, identify
from agent_hub.api.http.routing import ApiCall
from agent_hub.daemon.core.errors import Conflict, Forbidden
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.launch.launcher import StartOrigin
from agent_hub.daemon.presence.agent import Agent

_UNKNOWN_SENDER = (
    "This request comes from an agent that the hub can't name, so it could not say whose the "
    "message is. Nothing was sent."
)


async def sender_to(call: ApiCall, session_id: str) -> Agent | None:
    """Give the agent that sends a session a prompt, or None for the user.

    A prompt to a session that has ended starts its agent again, so that needs the same permission.
    """
    sender, target = await calling_agent(call), call.hub.sessions.peek(session_id)
    if not (target and target.lifecycle.live):
        return await require_starter(call)
    if sender is None and (await identify(call)).is_agent:
        raise Forbidden(_UNKNOWN_SENDER)
    return sender


async def require_starter(call: ApiCall) -> Agent | None:
    """Refuse an agent's request to start a session, unless the settings allow it.

    Give the agent that asks, or None for the user.
    """
    sender = await calling_agent(call)
    if sender is None and not (await identify(call)).is_agent:
        return None
    # An agent on another machine needs the permission of both.
    if not call.hub.settings.agents_may_start or (call.link and not call.origin.may_start):
        raise Forbidden(
            "This request comes from an agent, and agents may not start or resume sessions. "
            "The user can allow it with `agents_may_start: true` in the hub's config.yaml."
        )
    if sender is None:
        raise Forbidden(_UNKNOWN_SENDER)
    if (live := len(call.hub.sessions.live())) >= (limit := call.hub.settings.agents_start_limit):
        raise Conflict(
            f"{live} sessions are live, and an agent may start one only below {limit} "
            "(`agents_start_limit`). Wait for one to finish."
        )
    return sender


async def origin_of(call: ApiCall, given: str | None) -> StartOrigin:
    """`given` is a folder of a known project. In one of its worktrees, the agent runs there."""
    sender, project = await require_starter(call), call.project(given)
    assert given
    if not os.path.isdir(given) and given != project:
        raise Conflict(f"The folder {one_line(given)} is gone.")
    place = call.hub.projects.locate(os.path.normpath(given))
    folder = place.worktree if place.worktree and place.project == project else project
    return StartOrigin(project, folder, (await identify(call)).source, sender)
