"""Finds a page of passages in the word index, the newest or the most relevant first.

tantivy scores every match by BM25 and by its kind. Only the best thousand are then weighted by
age. When a page needs more, or more chats, further rounds give what follows.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tantivy import DocAddress, FieldType, Occur, Query, Searcher

from agent_hub.daemon.history.search import documents
from agent_hub.daemon.history.search.documents import ANALYZER, KINDS, SCHEMA, name_key
from agent_hub.daemon.history.search.model import Place, SearchRequest
from agent_hub.daemon.history.words import indexable

HITS_PER_CHAT = 3
_ROUND = 1000
# What was written just now counts half as much again. Half of that is left after 30 days.
_RECENCY_BONUS, _RECENCY_SECONDS = 0.5, 30 * 86_400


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

    def search(self, request: SearchRequest, now: float) -> tuple[list[Place], bool]:
        """Give a page, and whether there is more."""
        with documents.failures(self._folder):
            search = _Search(self._searcher, request, now)
            return search.chats() if request.grouped else search.passages()


class _Search:
    def __init__(self, searcher: Searcher, request: SearchRequest, now: float) -> None:
        self._searcher, self._request, self._now = searcher, request, now
        self._query = _query(request)

    def passages(self) -> tuple[list[Place], bool]:
        request = self._request
        wanted = request.skip + request.limit + 1
        size = _ROUND if request.ranked else wanted
        found: list[_Match] = []
        while len(found) < wanted:
            found += (matches := self._round(self._query, size, offset=len(found)))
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
            rest = self._query.and_must_not_match(_any_of("chat", seen)) if seen else self._query
            groups: dict[int, list[_Match]] = {}
            for match in (matches := self._round(rest, _ROUND)):
                groups.setdefault(match.chat, []).append(match)
            yield from groups.values()
            if len(matches) < _ROUND:
                return
            seen += groups

    def _counts(self, chats: list[int]) -> dict[int, int]:
        """Count the matches of each chat, apart from its title."""
        query = self._query.and_must_match(_any_of("chat", chats))
        query = query.and_must_not_match(_equals("kind", KINDS["title"]))
        by_chat = {"chats": {"terms": {"field": "chat", "size": len(chats)}}}
        buckets = self._searcher.aggregate(query, by_chat)["chats"]["buckets"]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}

    def _round(self, query: Query, size: int, offset: int = 0) -> list[_Match]:
        ranked = self._request.ranked
        hits = self._searcher.search(
            query,
            size,
            count=False,
            offset=offset,
            order_by_field=None if ranked else "passage",
            weight_by_field="kind" if ranked else None,
        ).hits
        addresses = [address for _, address in hits]
        ranks = [rank for rank, _ in hits]
        if ranked:
            ages = (max(self._now - time, 0) for time in self._values("time", addresses))
            ranks = [
                rank * (1 + _RECENCY_BONUS / (1 + age / _RECENCY_SECONDS))
                for rank, age in zip(ranks, ages, strict=True)
            ]
        columns = (self._values(name, addresses) for name in _Match._fields[1:])
        return sorted(map(_Match, ranks, *columns), reverse=True)

    def _values(self, field: str, addresses: list[DocAddress]) -> list[int]:
        return [int(value or 0) for value in self._searcher.fast_field_values(field, addresses)]

    def _place(self, match: _Match, chat_hits: int | None = None) -> Place:
        score = round(match.rank, 4) if self._request.ranked else None
        return Place(match.bundle, match.passage, score, chat_hits)


def _query(request: SearchRequest) -> Query:
    fields = []
    if request.kinds - {"output"}:
        text = _words_in("text", request)
        for kind in KINDS.keys() - request.kinds - {"output"}:
            text = text.and_must_not_match(_equals("kind", KINDS[kind]))
        fields.append(text)
    if "output" in request.kinds:
        fields.append(_words_in("output", request))
    words = _combined(Occur.Should, fields)
    filters = [Query.const_score_query(each, 0.0) for each in _filters(request)]
    return _combined(Occur.Must, [words, *filters])


def _words_in(field: str, request: SearchRequest) -> Query:
    """The words come from the analyzer, so they hold nothing that a pattern takes for syntax."""
    terms, query = [], request.query
    for term in query.terms:
        words = ANALYZER.analyze(indexable(term))
        if not words:
            continue
        if query.prefix and term is query.terms[-1]:
            start = f"{words[-1]}.*"
            terms.append(
                Query.regex_phrase_query(SCHEMA, field, [*words[:-1], start])
                if words[1:]
                else Query.regex_query(SCHEMA, field, start)
            )
        elif words[1:]:
            terms.append(Query.phrase_query(SCHEMA, field, [*words]))
        else:
            terms.append(Query.term_query(SCHEMA, field, words[0], "freq"))
    return _combined(Occur.Must, terms)


def _filters(request: SearchRequest) -> Iterator[Query]:
    if request.agent:
        yield _equals("agent", name_key(request.agent))
    if request.project:
        yield _equals("project", name_key(request.project))
    if request.agent and request.sdk_uuid:
        yield _equals("chat", name_key(request.agent, request.sdk_uuid))
    if request.since is not None:
        yield Query.range_query(SCHEMA, "time", FieldType.Integer, int(request.since), None)
    if request.until is not None:
        yield Query.range_query(SCHEMA, "time", FieldType.Integer, None, int(request.until) - 1)
    if request.below is not None:
        yield Query.range_query(SCHEMA, "passage", FieldType.Integer, None, request.below - 1)


def _combined(occur: Occur, queries: list[Query]) -> Query:
    if len(queries) == 1:
        return queries[0]
    return Query.boolean_query([(occur, query) for query in queries])


def _equals(field: str, value: int) -> Query:
    return Query.term_query(SCHEMA, field, value, "basic")


def _any_of(field: str, values: list[int]) -> Query:
    return Query.term_set_query(SCHEMA, field, values)
