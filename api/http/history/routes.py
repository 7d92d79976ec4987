"""Every agent's conversations: listing, reading, searching and forgetting them."""

import contextlib
import functools
import os
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon import __version__
from agent_hub.daemon.core.errors import Invalid, NotFound, Unavailable
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history import words
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.announcer import TranscriptAnnouncer
from agent_hub.daemon.history.catalog import Catalog
from agent_hub.daemon.history.chat import (
    ChatList,
    ChatPage,
    Forgotten,
    Hits,
    Totals,
    TranscriptNotice,
    Window,
)
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index import writes
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.queries import ChatFilter
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.listings import AgentListings
from agent_hub.daemon.history.retention import Retention, own_id
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.history.service import History
from agent_hub.daemon.history.transcript_flags import TranscriptFlags
from agent_hub.daemon.presence.identity import Identity
from agent_hub.watchers.transcripts.finder import Finder
from agent_hub.watchers.transcripts.providers import Providers
from agent_hub.watchers.transcripts.snapshots import SnapshotStore

routes = Routes()
events = [TranscriptNotice]


class ChatScope(Input):
    project: str | None = None
    agent: str | None = None


class ChatsQuery(ChatScope):
    limit: int = Field(default=50, ge=1, le=5000)
    cursor: str | None = None
    q: str | None = Field(default=None, max_length=200, description="Part of the title.")


class SearchQuery(ChatScope):
    q: str
    limit: int = Field(default=20, ge=1, le=500)
    cursor: str | None = None
    session: str | None = None


class PageQuery(Input):
    limit: int = Field(default=200, ge=1, le=10_000)
    start: Literal["start", "end"] = Field(default="end", alias="from")
    before: str | None = None
    after: str | None = None
    around: str | None = Field(default=None, description="A message's uuid.")
    subagent: str = ""
    rewound: bool = Field(default=False, description="Include the turns that were taken back.")


class Forget(Input):
    """Name one of the two."""

    session: str | None = None
    project: str | None = None
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class _Parts:
    history: History
    providers: Providers
    finder: Finder
    snapshot_store: SnapshotStore
    listings: AgentListings


def history(hub: Hub) -> History:
    return _parts(hub).history


@functools.cache
def _parts(hub: Hub) -> _Parts:
    sessions, providers = hub.sessions, Providers(hub.adapters, hub.health)
    exclusion, retention_store = Exclusion(hub.settings.exclude), RetentionStore(hub.db)
    index = Index(hub.home.index_db, repr((__version__, words.RULES, exclusion.globs)))
    admission = Admission(sessions.identities, hub.projects, retention_store, exclusion)
    indexer = Indexer(index, providers.digesters, admission, hub.health)
    snapshot_store = SnapshotStore(hub.home.root / "snapshots", sessions.identities)
    finder = Finder(index, indexer, hub.watcher, hub.health, snapshot_store.copies)
    service = History(
        index=index,
        indexer=indexer,
        catalog=Catalog(index, providers.working, sessions, retention_store),
        keeper=Retention(index, indexer, snapshot_store, retention_store, sessions),
        retention_store=retention_store,
        changes=finder,
        sessions=sessions,
        notices=TranscriptAnnouncer(hub.bus, sessions),
        provider_of=providers.get,
    )
    listings = AgentListings(index, indexer, providers.working, hub.spawn)
    return _Parts(service, providers, finder, snapshot_store, listings)


async def prepare(hub: Hub) -> None:
    """With no index yet, let the readers load on another core while the daemon still does."""
    if not os.path.exists(hub.home.index_db) and _parts(hub).providers.any_used():
        await history(hub).indexer.expect_backlog()


async def start(hub: Hub) -> None:
    parts = _parts(hub)
    service, finder, index = parts.history, parts.finder, parts.history.index
    await service.retention_store.load()
    parts.providers.add_sources(finder, parts.snapshot_store, hub.home, hub.projects, hub.watcher)
    finder.start_over()

    finder.on_touched(service.notices.touched)
    finder.on_changed(service.notices.changed)
    service.indexer.on_stored(service.notices.stored)
    flags = TranscriptFlags(index, hub.sessions, hub.spawn)
    finder.on_changed(flags.changed)
    service.indexer.on_stored(flags.stored)
    index.on_emptied(finder.start_over)
    hub.sessions.complete = service.complete
    hub.sessions.identities.on_merge(lambda _, kept: hub.spawn("rename", rename(kept)))
    hub.health.show("indexing", lambda: service.progress().model_dump())

    async def rename(kept: Identity) -> None:
        await index.write(writes.rename, *own_id(kept), kept.session_id)

    async def check() -> None:
        with contextlib.suppress(Unavailable):  # damage starts a rebuild; the loops say the rest
            await service.match_ids()
            await finder.settle()
            await index.check()

    hub.run("history", finder.run)
    hub.run("history backlog", service.indexer.run)
    hub.run("reading many appends", service.indexer.crowd.run)
    hub.run("snapshots", service.keeper.run)
    hub.spawn("index check", check())
    hub.on_shutdown(parts.providers.close)


def _filter(call: ApiCall, query: ChatScope, title: str | None = None) -> ChatFilter:
    project = call.project(query.project) if query.project else None
    return ChatFilter(agent=query.agent, project=project, title=title)


@routes.get("/api/cognition/chats")
async def chats(call: ApiCall, query: ChatsQuery) -> ChatList:
    """List the chats of every agent, the most recently active first."""
    parts = _parts(call.hub)
    await parts.history.settle()
    only = _filter(call, query, query.q)
    found, total, following = await parts.history.catalog.chats(only, query.cursor, query.limit)
    parts.listings.refresh()
    problems = parts.providers.faults | parts.listings.problems()
    return ChatList(sessions=found, total=total, next_cursor=following, problems=problems)


@routes.get("/api/cognition/chat/{id}")
async def chat(call: ApiCall, id: str, query: PageQuery) -> ChatPage:
    """Give a page of a chat's messages, oldest first. By default it is the newest page."""
    before, after, around = query.before or None, query.after or None, query.around or None
    if [before, after, around].count(None) < 2:
        raise Invalid("Give at most one of `before`, `after` and `around`.")
    window = Window(query.limit, query.start == "start", before, after, around, query.rewound)
    return await history(call.hub).read(id, window, query.subagent)


@routes.get("/api/cognition/usage")
async def usage(call: ApiCall, query: ChatScope) -> Totals:
    """Sum the tokens of all chats, counting each reply once."""
    await history(call.hub).settle()
    return await history(call.hub).catalog.totals(_filter(call, query))


@routes.get("/api/search")
async def search(call: ApiCall, query: SearchQuery) -> Hits:
    """Search the prompts, replies and tool inputs of every chat."""
    service = history(call.hub)
    await service.settle()
    only = _filter(call, query)
    if query.session:
        agent, uuid = own_id(await service.resolve(query.session))
        only = ChatFilter(agent=agent, project=only.project, sdk_uuid=uuid)
    progress = service.progress()
    hits, following = await service.catalog.search(query.q, only, query.cursor, query.limit)
    if progress.done == progress.total:
        progress = service.progress()  # the search may have met damage
    return Hits(hits=hits, next_cursor=following, indexing=progress)


@routes.post("/api/history/forget")
async def forget(call: ApiCall, body: Forget) -> Forgotten:
    """Remove a session, or all of a project's, from the index, snapshots and ledgers for good."""
    service = history(call.hub)
    if body.session and not body.project:
        sessions = [own_id(await service.resolve(body.session))]
    elif body.project and not body.session:
        sessions = await _sessions_of(call, body.project)
    else:
        raise Invalid("Name either a `session` or a `project`.")
    if body.dry_run:
        return await service.keeper.preview(sessions)
    return await service.keeper.forget(sessions)


async def _sessions_of(call: ApiCall, folder: str) -> list[tuple[str, str]]:
    service = history(call.hub)
    if not os.path.isabs(folder):
        raise Invalid(f"A project is named by its absolute path, not {one_line(folder)!r}.")
    await service.wait_indexed()  # only a file that has been read is known to be the project's
    # One that was removed from the known projects, or from the disk, can still be forgotten.
    root = call.hub.projects.locate(os.path.normpath(folder)).project
    sessions = await service.retention_store.of_project(root)
    if not sessions:
        raise NotFound(f"The hub knows no session of {one_line(root)}.")
    return sessions
