"""Searching every agent's conversations."""

from typing import Literal, get_args

from pydantic import Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.moments import parse_moment
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.model import Hits
from agent_hub.daemon.history.retention import session_key
from agent_hub.daemon.history.search.model import HitKind, SearchRequest
from agent_hub.daemon.history.words import Query

routes = Routes()
_KINDS: tuple[HitKind, ...] = get_args(HitKind)
_TIME = "An ISO date or time, epoch seconds, or an age such as `12h`, `7d` or `2w`."


class SearchQuery(Input):
    q: str
    project: str | None = None
    agent: str | None = None
    session: str | None = None
    limit: int = Field(default=20, ge=1, le=500)
    cursor: str | None = None
    sort: Literal["newest", "relevance"] = "newest"
    also: Literal["output"] | None = Field(
        default=None, alias="in", description="Search tool output too."
    )
    kind: str | None = Field(
        default=None, description=f"Only these, with commas between: {', '.join(_KINDS)}."
    )
    since: str | None = Field(default=None, description=_TIME)
    until: str | None = Field(default=None, description=f"{_TIME} A date includes its day.")
    group: Literal["chat"] | None = Field(
        default=None, description="Give each chat's first hits together. `limit` counts chats."
    )


@routes.get("/api/search", access=Access.READ)
async def search(call: ApiCall, query: SearchQuery) -> Hits:
    """Search the prompts, replies and tool inputs of every chat, and if asked its tool output."""
    history, now = call.hub.history, call.hub.clock.now()
    await history.settle()
    agent, uuid = query.agent, None
    if query.session:
        agent, uuid = session_key(await history.resolve(await call.session(query.session)))
    request = SearchRequest(
        Query.parse(query.q),
        _kinds(query),
        query.limit,
        ranked=query.sort == "relevance",
        grouped=query.group == "chat",
        agent=agent,
        project=call.project(query.project) if query.project else None,
        sdk_uuid=uuid,
        since=parse_moment(query.since, now) if query.since else None,
        until=parse_moment(query.until, now, end_of_day=True) if query.until else None,
    )
    output = "output" in request.kinds
    progress = history.progress(output=output)
    hits, following = await history.search.find(request, query.cursor)
    if progress.done == progress.total:
        progress = history.progress(output=output)  # the search may have met damage
    return Hits(hits=hits, next_cursor=following, indexing=progress)


def _kinds(query: SearchQuery) -> frozenset[HitKind]:
    if named := {name.strip().lower() for name in (query.kind or "").split(",")} - {""}:
        if unknown := sorted(named.difference(_KINDS)):
            name = one_line(unknown[0], 40)
            raise Invalid(f"{name!r} is not a kind of hit. The kinds are {', '.join(_KINDS)}.")
        return frozenset(kind for kind in _KINDS if kind in named)
    kinds: set[HitKind] = {"prompt", "reply", "tool"}
    if query.also:
        kinds.add("output")
    if query.sort == "relevance":
        kinds.add("title")
    return frozenset(kinds)
