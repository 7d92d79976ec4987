"""Every agent's conversations: listing, reading and forgetting them."""

import os
import tempfile
from pathlib import Path
from typing import Literal

from aiohttp import web
from pydantic import Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import BlockPlace, Window
from agent_hub.daemon.history.clipping import clip_message
from agent_hub.daemon.history.index.queries import ChatFilter
from agent_hub.daemon.history.model import ChatList, ChatPage, Forgotten
from agent_hub.daemon.history.retention import session_key
from agent_hub.daemon.presence.names import NameUse

routes = Routes()


class ChatScope(Input):
    project: str | None = None
    agent: str | None = None


class ChatsQuery(ChatScope):
    limit: int = Field(default=50, ge=1, le=5000)
    cursor: str | None = None
    q: str | None = Field(default=None, max_length=200, description="Part of the title.")


class PageQuery(Input):
    limit: int = Field(default=200, ge=1, le=10_000)
    start: Literal["start", "end"] = Field(default="end", alias="from")
    before: str | None = None
    after: str | None = None
    around: str | None = Field(default=None, description="A message's uuid.")
    subagent: str = ""
    rewound: bool = Field(default=False, description="Include the turns that were taken back.")


class BlockQuery(Input):
    message: str = Field(description="A message's uuid.")
    index: int = Field(default=0, ge=0, description="The block's place in the message's `blocks`.")
    subagent: str = ""


class Forget(Input):
    """Name one of the two."""

    session: str | None = None
    project: str | None = None
    dry_run: bool = False


def _filter(call: ApiCall, query: ChatScope, title: str | None = None) -> ChatFilter:
    project = call.project(query.project) if query.project else None
    return ChatFilter(agent=query.agent, project=project, title=title)


@routes.get("/api/cognition/chats", access=Access.READ)
async def chats(call: ApiCall, query: ChatsQuery) -> ChatList:
    """List the chats of every agent, the most recently active first."""
    hub = call.hub
    await hub.history.settle()
    only = _filter(call, query, query.q)
    found, total, following = await hub.history.catalog.chats(only, query.cursor, query.limit)
    await hub.costs.price_chats(found)
    hub.listings.refresh()
    problems = hub.providers.faults | hub.listings.problems()
    return ChatList(sessions=found, total=total, next_cursor=following, problems=problems)


@routes.get("/api/cognition/chat/{id}", access=Access.READ)
async def chat(call: ApiCall, id: str, query: PageQuery) -> ChatPage:
    """Give a page of a chat's messages, oldest first. By default it is the newest page."""
    before, after, around = query.before or None, query.after or None, query.around or None
    if [before, after, around].count(None) < 2:
        raise Invalid("Give at most one of `before`, `after` and `around`.")
    window = Window(query.limit, query.start == "start", before, after, around, query.rewound)
    page = await call.hub.history.read(await call.session(id), window, query.subagent)
    await call.hub.costs.price_chats([page.session])
    page.messages = list(map(clip_message, page.messages))
    return page


@routes.get("/api/cognition/chat/{id}/block", media_type="text/plain", access=Access.READ)
async def whole_block(call: ApiCall, id: str, query: BlockQuery) -> web.Response:
    """Give the whole of a block that a page has cut: its text, or a tool call's input as JSON."""
    with tempfile.TemporaryDirectory(prefix="agent-hub-") as folder:
        path, place = Path(folder, "block.txt"), BlockPlace(query.message, query.index)
        await call.hub.history.save_block(await call.session(id), query.subagent, place, path)
        return _file_answer(path)


def _file_answer(path: Path) -> web.Response:
    """The open file outlives its name. aiohttp sends it in pieces, and then closes it."""
    return web.Response(body=path.open("rb"), content_type="text/plain", charset="utf-8")


@routes.post("/api/history/forget")
async def forget(call: ApiCall, body: Forget) -> Forgotten:
    """Remove a session, or all of a project's, from the index, archive and ledgers for good."""
    service = call.hub.history
    if body.session and not body.project:
        session_id = await call.session(body.session, NameUse.FORGET)
        sessions = [session_key(await service.resolve(session_id))]
    elif body.project and not body.session:
        sessions = await _sessions_of(call, body.project)
    else:
        raise Invalid("Name either a `session` or a `project`.")
    if body.dry_run:
        return await service.retention.preview(sessions)
    return await service.retention.forget(sessions)


async def _sessions_of(call: ApiCall, folder: str) -> list[tuple[str, str]]:
    service = call.hub.history
    if not os.path.isabs(folder):
        raise Invalid(f"A project is named by its absolute path, not {one_line(folder)!r}.")
    await service.wait_indexed()  # only a file that has been read is known to be the project's
    # One that was removed from the known projects, or from the disk, can still be forgotten.
    root = call.hub.projects.locate(os.path.normpath(folder)).project
    sessions = await service.retention_store.of_project(root)
    if not sessions:
        raise NotFound(f"The hub knows no session of {one_line(root)}.")
    return sessions
