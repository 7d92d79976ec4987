"""Turns a search's words and filters into a query of tantivy's."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tantivy import FieldType, Occur, Query, Searcher

from agent_hub.daemon.history.search.documents import ANALYZER, KINDS, SCHEMA, name_key
from agent_hub.daemon.history.search.forms import other_forms
from agent_hub.daemon.history.search.model import SearchRequest
from agent_hub.daemon.history.words import indexable

# Another form of a word counts at most this much of the word itself.
_FORM_WEIGHT = 0.5
# However often a passage has a word, BM25 gives it less than this many times the word's rarity.
_MOST_PER_RARITY = 2.2


class Field(NamedTuple):
    query: Query
    # No match scores more than this.
    ceiling: float


class Matching:
    def __init__(self, searcher: Searcher, request: SearchRequest) -> None:
        self._searcher, self._request = searcher, request
        # The other forms of its words that are looked for.
        self.forms: set[str] = set()
        # Messages, tool output, or both in this order. No passage is in both.
        self.fields: list[Field] = []
        filters = [Query.const_score_query(each, 0.0) for each in _filters(request)]
        if request.kinds - {"output"}:
            text = _combined(Occur.Must, [self._words_in("text").query, *filters])
            for kind in KINDS.keys() - request.kinds - {"output"}:
                text = text.and_must_not_match(equals("kind", KINDS[kind]))
            self.fields.append(Field(text, math.inf))
        if "output" in request.kinds:
            output, ceiling = self._words_in("output")
            self.fields.append(Field(_combined(Occur.Must, [output, *filters]), ceiling))

    def _words_in(self, field: str) -> Field:
        """The words come from the analyzer, so a pattern takes nothing in them for syntax."""
        query = self._request.query
        terms: list[Query] = []
        rarities: list[float] = []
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
            elif self._request.ranked and term not in query.quoted:
                forms = self._forms_of(field, words[0])
                terms.append(_combined(Occur.Should, [_word(field, words[0]), *forms]))
                rarities += [_FORM_WEIGHT * self._rarity(field, words[0])] * len(forms)
            else:
                terms.append(_word(field, words[0]))
            rarities += (self._rarity(field, word) for word in words)
        ceiling = math.inf if query.prefix else _MOST_PER_RARITY * sum(rarities)
        return Field(_combined(Occur.Must, terms), ceiling)

    def _forms_of(self, field: str, word: str) -> list[Query]:
        """A form gains nothing from being rarer than the word that was asked for."""
        queries, own = [], self._rarity(field, word)
        for form in other_forms(word):
            if self._searcher.doc_freq(field, form):
                self.forms.add(form)
                weight = _FORM_WEIGHT * min(own / self._rarity(field, form), 1)
                queries.append(Query.boost_query(_word(field, form), weight))
        return queries

    def _rarity(self, field: str, word: str) -> float:
        """Give BM25's weight of a word. Passages that were deleted still count as having it."""
        passages = self._searcher.doc_freq(field, word)
        others = max(self._searcher.num_docs - passages, 0)
        return math.log(1 + (others + 0.5) / (passages + 0.5))


def _word(field: str, word: str) -> Query:
    return Query.term_query(SCHEMA, field, word, "freq")


def _filters(request: SearchRequest) -> Iterator[Query]:
    if request.agent:
        yield equals("agent", name_key(request.agent))
    if request.project:
        yield equals("project", name_key(request.project))
    if request.agent and request.sdk_uuid:
        yield equals("chat", name_key(request.agent, request.sdk_uuid))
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


def equals(field: str, value: int) -> Query:
    return Query.term_query(SCHEMA, field, value, "basic")


def any_of(field: str, values: Sequence[int]) -> Query:
    return Query.term_set_query(SCHEMA, field, values)
