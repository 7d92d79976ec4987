"""Sessions' uncommitted edits, and the collisions among them."""

import contextlib
import os
import re

from pydantic import Field

from agent_hub.api.http.caller import CallerQuery, identify
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.clock import wait_until
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.git import replay
from agent_hub.daemon.git.collisions import editors
from agent_hub.daemon.git.model import PendingEdits
from agent_hub.daemon.presence.agent import Lifecycle
from agent_hub.watchers.git.uncommitted import newest_messages

_OWN_COMMAND = re.compile(r"agent-hub\W* commit\b|--mine\b")
# The whole wait is spent where the transcript does not spell the command, as with a script.
_TRANSCRIPT_WAIT_SECONDS = 3.0

routes = Routes()


class InCheckout(CallerQuery):
    project: str = Field(description="Any folder in the project. It also picks the worktree.")


class EditsQuery(InCheckout):
    mine: bool = Field(
        default=False, description="`commit --mine` asks: wait for the caller's very last edits."
    )


async def _replacements(
    hub: Hub, worktree: str, files: dict[str, list[str]]
) -> dict[str, dict[str, list[replay.Replacement]]]:
    """Read from the transcripts how each of these sessions changed each of these files."""
    found: dict[str, dict[str, list[replay.Replacement]]] = {
        path: {session_id: [] for session_id in sessions} for path, sessions in files.items()
    }
    for session_id in {session_id for sessions in files.values() for session_id in sessions}:
        with contextlib.suppress(HubError):  # with no transcript, its edits can't be told apart
            folder = (await hub.history.agent(session_id)).cwd or worktree
            for file, replacement in replay.replacements(
                await newest_messages(hub.history, session_id)
            ):
                path = os.path.relpath(os.path.realpath(os.path.join(folder, file)), worktree)
                if session_id in files.get(path, ()):
                    found[path][session_id].append(replacement)
    return found


async def _wait_for_own_command(hub: Hub, session_id: str) -> None:
    """Wait until a session's transcript has the commit that asks, and so every edit before it.

    Claude Code 2.1.358 writes an edit there about 100 ms after it has started the next tool.
    """

    async def is_recorded_or_over() -> bool:
        agent, turn = hub.sessions.peek(session_id), hub.sessions.turn(session_id)
        if agent is None or agent.lifecycle not in (Lifecycle.WORKING, Lifecycle.WAITING):
            return True
        return bool(turn and _OWN_COMMAND.search(turn.activity or ""))

    await wait_until(hub.clock, is_recorded_or_over, _TRANSCRIPT_WAIT_SECONDS, pause=0.02)


async def checkout(call: ApiCall, query: InCheckout) -> tuple[str, str]:
    """Return the project that `?project=` names, and the checkout in which that folder lies."""
    project = call.project(query.project)
    folder = os.path.normpath(query.project)
    if query.via == "mcp":  # its server names the root, wherever the session works
        agent = call.hub.sessions.peek((await identify(call)).session_id or "")
        folder = (agent and agent.worktree) or folder
    place = call.hub.projects.locate(folder)
    if place.project == project and place.worktree and os.path.isdir(place.worktree):
        return project, place.worktree
    return project, project


@routes.get("/api/git/edits")
async def pending_edits(call: ApiCall, query: EditsQuery) -> PendingEdits:
    """Say which sessions have uncommitted edits to which files of a checkout."""
    hub, (_, worktree) = call.hub, await checkout(call, query)
    caller = (await identify(call)).session_id
    if caller and query.mine:
        await _wait_for_own_command(hub, caller)
    await hub.catch_up()
    sessions = {agent.session_id for agent in hub.sessions.live()} | ({caller} if caller else set())
    files = editors(await hub.edits.pending(sessions, worktree))
    shared = {path: ids for path, ids in files.items() if caller in ids and len(ids) > 1}
    replacements = await _replacements(hub, worktree, shared) if query.mine else {}
    return PendingEdits(
        worktree=worktree, session_id=caller, files=files, replacements=replacements
    )
