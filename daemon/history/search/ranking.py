"""Finds a page of passages in the word index, the newest or the most relevant first.

tantivy scores every match by BM25 and by its kind. Only the best thousand are then weighted by
age. When a page needs more, or more chats, further rounds give what follows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tantivy import DocAddress, Searcher

from agent_hub.daemon.history.search import documents
from agent_hub.daemon.history.search.documents import KINDS
from agent_hub.daemon.history.search.matching import Field, Matching, any_of, equals
from agent_hub.daemon.history.search.model import Place, Places, SearchRequest

HITS_PER_CHAT = 3
_ROUND = 1000
# What was written just now counts half as much again. Half of that is left after 30 days.
_RECENCY_BONUS, _RECENCY_SECONDS = 0.5, 30 * 86_400
# Each further match of a chat counts this much of the one before.
_NEXT_MATCH = 0.7


class _Match(NamedTuple):
    # The score, or the passage's id, which rises with time.
    rank: float
    passage: int
    bundle: int
    chat: int
    kind: int


class WordReader:
    """One commit of the word index. Its files stay mapped for as long as this lives."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with documents.failures(folder):
            self._searcher = documents.open_index(folder).searcher()

    def search(self, request: SearchRequest, now: float) -> Places:
        with documents.failures(self._folder):
            matching = Matching(self._searcher, request)
            search = _Search(self._searcher, matching.fields, request, now)
            page, more = search.chats() if request.grouped else search.passages()
            return Places(page, more, tuple(matching.forms))


class _Search:
    def __init__(
        self, searcher: Searcher, fields: list[Field], request: SearchRequest, now: float
    ) -> None:
        self._searcher, self._fields, self._request, self._now = searcher, fields, request, now

    def passages(self) -> tuple[list[Place], bool]:
        request = self._request
        wanted = request.skip + request.limit + 1
        size = _ROUND if request.ranked else wanted
        found: list[_Match] = []
        while len(found) < wanted:
            found += (matches := self._round(size, offset=len(found)))
            if len(matches) < size:
                break
        return list(map(self._place, found[request.skip : wanted - 1])), len(found) >= wanted

    def chats(self) -> tuple[list[Place], bool]:
        request = self._request
        groups = list(islice(self._groups(), request.skip, request.skip + request.limit + 1))
        page = groups[: request.limit]
        counts = self._counts([group[0].chat for group in page]) if page else {}
        places = []
        for group in page:
            texts = [match for match in group if match.kind != KINDS["title"]][:HITS_PER_CHAT]
            shown = [m for m in group if m.kind == KINDS["title"] or m in texts]
            places += [self._place(match, counts.get(match.chat, 0)) for match in shown]
        return places, len(groups) > request.limit

    def _groups(self) -> Iterator[list[_Match]]:
        """Each round leaves out the chats of those before, so no chat crowds out another."""
        seen: list[int] = []
        while True:
            groups: dict[int, list[_Match]] = {}
            for match in (matches := self._round(_ROUND, without=seen)):
                groups.setdefault(match.chat, []).append(match)
            yield from _by_evidence(groups.values()) if self._request.ranked else groups.values()
            if len(matches) < _ROUND:
                return
            seen += groups

    def _counts(self, chats: list[int]) -> dict[int, int]:
        """Count the matches of each chat, apart from its title."""
        by_chat = {"chats": {"terms": {"field": "chat", "size": len(chats)}}}
        counts: Counter[int] = Counter()
        for field in self._fields:
            query = field.query.and_must_match(any_of("chat", chats))
            query = query.and_must_not_match(equals("kind", KINDS["title"]))
            for bucket in self._searcher.aggregate(query, by_chat)["chats"]["buckets"]:
                counts[int(bucket["key"])] += bucket["doc_count"]
        return counts

    def _round(self, size: int, offset: int = 0, without: Sequence[int] = ()) -> list[_Match]:
        hits = self._first(offset + size, without)[offset:]
        addresses = [address for _, address in hits]
        ranks = [rank for rank, _ in hits]
        if self._request.ranked:
            ages = (max(self._now - time, 0) for time in self._values("time", addresses))
            ranks = [
                rank * (1 + _RECENCY_BONUS / (1 + age / _RECENCY_SECONDS))
                for rank, age in zip(ranks, ages, strict=True)
            ]
        columns = (self._values(name, addresses) for name in _Match._fields[1:])
        return sorted(map(_Match, ranks, *columns), reverse=True)

    def _first(self, count: int, without: Sequence[int]) -> list[tuple[float, DocAddress]]:
        """Tool output is not read if enough messages are better than any of it could be."""
        ranked = self._request.ranked
        hits: list[tuple[float, DocAddress]] = []
        for query, ceiling in self._fields:
            if ranked and len(hits) == count and hits[-1][0] >= ceiling:
                break
            hits += self._searcher.search(
                query.and_must_not_match(any_of("chat", without)) if without else query,
                count,
                count=False,
                order_by_field=None if ranked else "passage",
                weight_by_field="kind" if ranked else None,
            ).hits
        return sorted(hits, key=itemgetter(0), reverse=True)[:count]

    def _values(self, field: str, addresses: list[DocAddress]) -> list[int]:
        return [int(value or 0) for value in self._searcher.fast_field_values(field, addresses)]

    def _place(self, match: _Match, chat_hits: int | None = None) -> Place:
        score = round(match.rank, 4) if self._request.ranked else None
        return Place(match.bundle, match.passage, score, chat_hits)


def _by_evidence(groups: Iterable[list[_Match]]) -> list[list[_Match]]:
    """Put a chat that keeps coming back to the words before one that has them once.

    A chat's score becomes that of its best match, by which several machines' chats are merged.
    """
    scored = []
    for best, *others in groups:
        more = sum(match.rank * _NEXT_MATCH**place for place, match in enumerate(others, 1))
        scored.append([best._replace(rank=best.rank + more), *others])
    return sorted(scored, reverse=True)
