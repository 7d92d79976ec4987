"""The lists that are put together from every machine's answer: chats, search hits and projects."""

import asyncio
import base64
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import groupby
from typing import Self, TypeVar

from pydantic import BaseModel, Field

from agent_hub.api.http.machines.forwarding import Forwarded, checked
from agent_hub.api.http.presence.projects import Project, ProjectList
from agent_hub.api.http.routing import BoundCall
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import HubError, Invalid, Unavailable
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.history.model import Chat, ChatList, Hit, Hits, Progress
from agent_hub.daemon.machines import older_hub, requests
from agent_hub.daemon.machines.link import LinkReply
from agent_hub.daemon.machines.mirror import MAX_PROJECTS
from agent_hub.daemon.machines.model import Origin
from agent_hub.daemon.machines.paging import MachinePage, Position, merge_pages
from agent_hub.daemon.machines.remote import RemoteHub

Page = TypeVar("Page", ChatList, Hits)
Item = TypeVar("Item")

# A machine that takes longer is named as missing. The projects that it last named stand in.
_PAGE_SECONDS, _PROJECTS_SECONDS = 4.0, 1.0
# What marks a cursor over several machines. Any other is one hub's own.
_MERGED = "m."
# An older hub would ignore these, and give hits that were not asked for.
_NEWER_FILTERS = ("kind", "since", "until")


class _Cursor(Input):
    # By machine, for those that have more.
    positions: dict[str, Position]
    # The machines that failed on an earlier page. Their items would now come out of order.
    missing: list[str] = Field(default_factory=list)
    # By machine, for those whose list is over: how many chats it had.
    totals: dict[str, int] = Field(default_factory=dict)

    @classmethod
    def read(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(base64.urlsafe_b64decode(text[len(_MERGED) :]))
        except ValueError:
            raise Invalid(
                "The cursor is not valid. Use `next_cursor` from the previous answer."
            ) from None

    def text(self) -> str | None:
        data = self.model_dump_json(exclude_defaults=True).encode()
        return _MERGED + base64.urlsafe_b64encode(data).decode() if self.positions else None


def is_merged(bound: BoundCall) -> bool:
    query = bound.call.request.query
    if bound.route.method != "GET" or bound.route.path not in _MERGERS:
        return False
    if bound.call.machine or query.get("project") or query.get("session"):
        return False
    if cursor := query.get("cursor"):
        return cursor.startswith(_MERGED)
    return bool(bound.call.hub.machines.shown())


async def merge(bound: BoundCall, sent: Forwarded) -> BaseModel:
    return await _MERGERS[bound.route.path](bound, sent)


async def _chats(bound: BoundCall, sent: Forwarded) -> ChatList:
    def ranked(page: ChatList) -> list[tuple[float, Chat]]:
        return [(chat.updated_at or 0, chat) for chat in page.sessions]

    # A machine that shares no chats is not missing from their list.
    remotes = [each for each in bound.call.hub.machines.shown() if not _shares_no_chats(each)]
    chats, cursor, pages, missing = await _merged(bound, sent, remotes, ChatList, ranked)
    here = bound.call.hub.machines.name
    totals = cursor.totals | {machine: page.total for machine, page in pages.items()}
    cursor.totals = {name: n for name, n in totals.items() if n and name not in cursor.positions}
    return ChatList(
        sessions=chats,
        total=sum(totals.values()),
        next_cursor=cursor.text(),
        problems={
            agent if machine == here else f"{agent} on {machine}": problem
            for machine, page in pages.items()
            for agent, problem in page.problems.items()
        },
        missing=missing,
    )


async def _hits(bound: BoundCall, sent: Forwarded) -> Hits:
    by_score = sent.query.get("sort") == "relevance"

    def ranked(page: Hits) -> list[tuple[float, list[Hit]]]:
        """With `group=chat`, a chat's hits stay together and count as one item."""
        groups = [[hit] for hit in page.hits]
        if sent.query.get("group"):
            groups = [list(hits) for _, hits in groupby(page.hits, lambda hit: hit.session_id)]
        return [(max((h.score if by_score else h.ts) or 0 for h in each), each) for each in groups]

    remotes = bound.call.hub.machines.shown()
    groups, cursor, pages, missing = await _merged(bound, sent, remotes, Hits, ranked)
    indexing = Progress(
        done=sum(page.indexing.done for page in pages.values()),
        total=sum(page.indexing.total for page in pages.values()),
    )
    hits = [hit for group in groups for hit in group]
    return Hits(hits=hits, next_cursor=cursor.text(), indexing=indexing, missing=missing)


async def _merged(
    bound: BoundCall,
    sent: Forwarded,
    remotes: list[RemoteHub],
    model: type[Page],
    ranked: Callable[[Page], list[tuple[float, Item]]],
) -> tuple[list[Item], _Cursor, dict[str, Page], dict[str, str]]:
    """Give the items, the next cursor, each machine's last page, and why the others gave none."""
    query, here = bound.arguments["query"], bound.call.hub.machines.name
    by_name: dict[str, RemoteHub] = {remote.name: remote for remote in remotes}
    starts = dict.fromkeys((here, *by_name), Position(size=query.limit))
    given = _Cursor.read(query.cursor) if query.cursor else _Cursor(positions=starts)
    positions = given.positions
    pages: dict[str, Page] = {}
    missing = dict.fromkeys(given.missing, "It gave no answer for an earlier page.")

    async def fetch(
        machine: str, cursor: str | None, size: int
    ) -> tuple[list[tuple[float, Item]], str | None]:
        if machine == here:
            page = await bound.serve(query=_paged(query, cursor, size))
            assert isinstance(page, model)
        elif remote := by_name.get(machine):
            page = checked(remote, await _ask(remote, sent, cursor, size), model)
        else:
            raise Invalid("It is no longer one of this hub's machines.")
        pages[machine] = page
        return ranked(page), page.next_cursor

    async def source(machine: str) -> MachinePage[Item] | None:
        try:
            return await MachinePage.open(positions[machine], query.limit, partial(fetch, machine))
        except HubError as error:
            if machine == here:
                raise
            missing[machine] = str(error)
            return None

    opened = zip(positions, await asyncio.gather(*map(source, positions)), strict=True)
    items, following = merge_pages({name: each for name, each in opened if each}, query.limit)
    cursor = _Cursor(positions=following, missing=list(missing), totals=given.totals)
    return items, cursor, pages, dict(sorted(missing.items()))


def _paged(query: BaseModel, cursor: str | None, size: int) -> BaseModel:
    return query.model_copy(update={"cursor": cursor, "limit": size})


async def _ask(remote: RemoteHub, sent: Forwarded, cursor: str | None, size: int) -> LinkReply:
    if remote.is_older and any(sent.query.get(name) for name in _NEWER_FILTERS):
        raise Unavailable(older_hub.too_old_to_show(remote.name))
    request = sent.request(cursor=cursor, limit=size)
    return await requests.read(remote, request, Origin(), _PAGE_SECONDS)


def _shares_no_chats(remote: RemoteHub) -> bool:
    return remote.facts.version is not None and not remote.facts.access.allows(Access.READ)


async def _projects(bound: BoundCall, sent: Forwarded) -> ProjectList:
    async def of(remote: RemoteHub) -> list[Project]:
        with contextlib.suppress(HubError):
            reply = await requests.read(remote, sent.request(), Origin(), _PROJECTS_SECONDS)
            found = checked(remote, reply, ProjectList).projects
            remote.mirror.note_projects([project.root for project in found])
            return found[:MAX_PROJECTS]
        return [
            Project(root=root, name=root.rpartition("/")[2], exists=True, machine=remote.name)
            for root in remote.mirror.projects()
        ]

    local = await bound.serve()
    assert isinstance(local, ProjectList)
    others = await asyncio.gather(*map(of, bound.call.hub.machines.shown()))
    return ProjectList(projects=local.projects + [each for found in others for each in found])


_MERGERS: dict[str, Callable[[BoundCall, Forwarded], Awaitable[BaseModel]]] = {
    "/api/cognition/chats": _chats,
    "/api/search": _hits,
    "/api/projects": _projects,
}
