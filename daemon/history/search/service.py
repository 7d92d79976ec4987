"""Answers a search with hits and their snippets."""

from dataclasses import replace

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.history.bundles import Content
from agent_hub.daemon.history.index import passages
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.passages import Match
from agent_hub.daemon.history.model import Hit
from agent_hub.daemon.history.packing import ARCHIVED
from agent_hub.daemon.history.search.model import SearchRequest
from agent_hub.daemon.history.search.word_index import WordIndex
from agent_hub.daemon.history.words import Query

# A ranked or grouped page is found by passing over those before it, so paging ends here.
_MAX_SKIPPED = 10_000


class Search:
    def __init__(self, index: Index, words: WordIndex) -> None:
        self._index, self.words = index, words

    async def find(
        self, request: SearchRequest, cursor: str | None
    ) -> tuple[list[Hit], str | None]:
        """Give a page of hits, and the cursor of the next."""
        request = _continued(request, cursor) if cursor else request
        if not request.query.terms:
            return [], None
        await self.words.catch_up(output="output" in request.kinds)
        places, more, forms = await self.words.search(request)
        if not places and not cursor and (wider := request.query.widened()):
            request = replace(request, query=wider)
            places, more, forms = await self.words.search(request)
        matches = await self._index.read(passages.matches, places) if places else []
        # One message may match in its text and in a tool call.
        once: dict[tuple[str, str, bool], Match] = {}
        for match in matches:
            key = match.file["session_id"], match.passage.uuid, match.passage.kind == "output"
            once.setdefault(key, match)
        marked = replace(request.query, terms=(*forms, *request.query.terms))
        hits = [_hit(match, marked) for match in once.values()]
        if request.plain:
            hits.sort(key=lambda hit: -(hit.ts or 0))
        if not more:
            return hits, None
        following = places[-1].passage if request.plain else request.skip + request.limit
        is_past_end = not request.plain and following > _MAX_SKIPPED
        return hits, None if is_past_end else f"{request.query.prefix:d}_{following}"


def _continued(request: SearchRequest, cursor: str) -> SearchRequest:
    prefix, _, rest = cursor.partition("_")
    number = int(rest) if rest.isascii() and rest.isdigit() and len(rest) < 19 else -1
    if prefix not in ("0", "1") or number < 0 or (number > _MAX_SKIPPED and not request.plain):
        raise Invalid("The cursor is not valid. Use `next_cursor` from the previous answer.")
    query = (request.query.widened() if prefix == "1" else None) or request.query
    if request.plain:
        return replace(request, query=query, below=number)
    return replace(request, query=query, skip=number)


def _hit(match: Match, query: Query) -> Hit:
    file, passage = match.file, match.passage
    snippet, marks = query.snippet(passage.text)
    is_title = file["content"] == Content.TITLE
    return Hit(
        session_id=file["session_id"],
        sdk_uuid=file["sdk_uuid"],
        uuid=passage.uuid,
        snippet=snippet,
        marks=marks,
        kind="title" if is_title else passage.kind,
        ts=file["updated_at"] if is_title else passage.ts,
        subagent=file["subagent"] or passage.subagent or None,
        agent=file["agent"],
        title=file["title"],
        project=file["project"],
        archived=file["origin"] in ARCHIVED,
        score=match.place.score,
        chat_hits=match.place.chat_hits,
    )
