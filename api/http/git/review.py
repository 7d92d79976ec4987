"""Reviewing what a session changed, and merging it."""

import contextlib

from aiohttp import web
from pydantic import Field

from agent_hub.api.http.caller import CallerQuery, identify, require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.git.changes import Changes
from agent_hub.daemon.git.merges import (
    FilesInTheWay,
    Merged,
    MergeOffer,
    PullRequest,
    ReviewedCommit,
    WorktreeRemoval,
)
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.names import NameUse

routes = Routes()


class ChangesQuery(CallerQuery):
    file: str | None = Field(
        default=None, max_length=4096, description="Give only this file, with its diff."
    )
    diffs: bool = Field(default=False, description="Give each file's diff.")


class RemovalQuery(Input):
    ignored: bool = Field(default=False, description="Delete the files that git ignores too.")


async def _agent(call: ApiCall, name: str, purpose: NameUse = NameUse.LOOK) -> Agent:
    await call.hub.catch_up()
    return await call.hub.history.agent(await call.session(name, purpose))


@routes.get("/api/sessions/{id}/changes", ends_with_client=True, access=Access.READ)
async def changes(call: ApiCall, id: str, query: ChangesQuery) -> Changes:
    """List all that a session changed: commits, uncommitted edits and new files."""
    reviews = call.hub.reviews
    work = await reviews.work_of(await _agent(call, id))
    found = await reviews.changes(work, diffs=query.diffs, only=query.file)
    is_new = query.file is None and found.head != work.base.shown_head
    # An agent that reads its own diff has shown the user nothing, nor has a hub that only reads.
    if is_new and call.link in (None, Access.CONTROL) and not (await identify(call)).is_agent:
        with contextlib.suppress(Unavailable):  # a full disk must not hide the changes
            await reviews.bases.note_shown(work.base, found.head)
    return found


@routes.get("/api/sessions/{id}/merge", ends_with_client=True, access=Access.READ)
async def merge_offer(call: ApiCall, id: str) -> MergeOffer:
    """Say whether a merge, a pull request or the worktree's removal would work now."""
    return await call.hub.merges.offer(await _agent(call, id))


@routes.post("/api/sessions/{id}/merge", answer=Merged, access=Access.CONTROL)
async def merge(
    call: ApiCall, id: str, query: CallerQuery, body: ReviewedCommit
) -> Merged | web.Response:
    """Merge the reviewed commit into the base branch, and log it to the session's task.

    A 409 that is about particular files, such as a conflict, lists them in `error.files`.
    """
    await require_user(call, "merge")
    agent = await _agent(call, id, NameUse.MERGE)
    try:
        return await call.hub.merges.merge(agent, body.head, await identify(call))
    except FilesInTheWay as refusal:
        error = {"category": refusal.category, "message": str(refusal), "files": refusal.files}
        return web.json_response({"error": scrub(error)}, status=refusal.status)


@routes.post("/api/sessions/{id}/pull-request", access=Access.CONTROL)
async def pull_request(
    call: ApiCall, id: str, query: CallerQuery, body: ReviewedCommit
) -> PullRequest:
    """Push the reviewed commit, and open a pull request for it with `gh`."""
    await require_user(call, "open a pull request")
    agent = await _agent(call, id, NameUse.MERGE)
    return await call.hub.merges.open_pull_request(agent, body.head, await identify(call))


@routes.delete("/api/sessions/{id}/worktree", access=Access.CONTROL)
async def remove_worktree(call: ApiCall, id: str, query: RemovalQuery) -> WorktreeRemoval:
    """Remove a session's worktree, if all its work is merged and no agent runs in it."""
    await require_user(call, "remove a worktree")
    agent = await _agent(call, id, NameUse.MERGE)
    return await call.hub.merges.remove_worktree(agent, with_ignored=query.ignored)
