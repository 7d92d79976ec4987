"""Sessions' uncommitted edits, and the collisions among them."""

import functools
import os

from pydantic import Field

from agent_hub.api.hub import Hub
from agent_hub.api.routing import Call, Routes
from agent_hub.daemon.git.collisions import editors
from agent_hub.daemon.git.edits import Edits
from agent_hub.daemon.git.model import PendingEdits
from agent_hub.daemon.model import Input
from agent_hub.daemon.store.git import GitStore
from agent_hub.watchers.git.checkouts import GitCheckouts

routes = Routes()


class InCheckout(Input):
    project: str = Field(description="Any folder in the project. It also picks the worktree.")


class EditsQuery(InCheckout):
    agent_session: str | None = None


@functools.cache
def edits(hub: Hub) -> Edits:
    return Edits(
        sessions=hub.sessions,
        store=GitStore(hub.db),
        checkouts=GitCheckouts(hub.watcher),
        health=hub.health,
    )


async def start(hub: Hub) -> None:
    hub.run("collisions", edits(hub).run)


async def uncommitted(hub: Hub, session_id: str) -> list[str]:
    """List the files that a session, live or not, edited and nobody committed."""
    identity = await hub.sessions.resolve(session_id)
    return sorted({edit.path for edit in await edits(hub).pending([identity.session_id])})


def checkout(call: Call, query: InCheckout) -> tuple[str, str]:
    """Return the project that `?project=` names, and the checkout in which that folder lies."""
    project = call.project(query.project)
    place = call.hub.projects.locate(os.path.normpath(query.project))
    present = place.worktree and place.project == project and os.path.isdir(place.worktree)
    return project, place.worktree if present and place.worktree else project


@routes.get("/api/git/edits")
async def pending_edits(call: Call, query: EditsQuery) -> PendingEdits:
    """Say which sessions have uncommitted edits to which files of a checkout."""
    from agent_hub.api.caller import identify

    hub, (_, worktree) = call.hub, checkout(call, query)
    hub.watcher.catch_up()
    await hub.sessions.settle()
    caller = (await identify(hub, call.request, query.agent_session)).session_id
    sessions = {agent.session_id for agent in hub.sessions.live()} | ({caller} if caller else set())
    files = editors(await edits(hub).pending(sessions, worktree))
    return PendingEdits(worktree=worktree, session_id=caller, files=files)
