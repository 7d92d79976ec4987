"""A graph in memory: finding nodes by name, and what lies around them."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import get_args

from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.graph.model import Direction, Edge, Node, NodeKind, Relation, Subgraph

_KINDS: tuple[NodeKind, ...] = get_args(NodeKind)
_SHORTEST_PREFIX = 4


@dataclass(slots=True)
class _Vertex:
    kind: NodeKind
    name: str
    title: str | None = None
    state: str | None = None
    at: float | None = None


class Graph:
    def __init__(self) -> None:
        self._vertices: dict[str, _Vertex] = {}
        self._out: defaultdict[str, set[tuple[Relation, str]]] = defaultdict(set)
        self._in: defaultdict[str, set[str]] = defaultdict(set)

    def __contains__(self, uid: str) -> bool:
        return uid in self._vertices

    def add(
        self,
        kind: NodeKind,
        name: str,
        *,
        title: str | None = None,
        state: str | None = None,
        at: float | None = None,
    ) -> str:
        """Add a node or fill in what it lacks, and return its uid."""
        uid = sys.intern(f"{kind}:{name}")  # thousands of edges may share it
        if vertex := self._vertices.get(uid):
            vertex.title, vertex.state = vertex.title or title, vertex.state or state
            vertex.at = vertex.at or at
        else:
            self._vertices[uid] = _Vertex(kind, name, title, state, at)
        return uid

    def link(self, source: str, relation: Relation, target: str) -> None:
        if source != target:
            self._out[source].add((relation, target))
            self._in[target].add(source)

    def resolve(self, name: str) -> str:
        """Find the one node that matches a uid, a name, the end of a path or the start of an id."""
        if name in self._vertices:
            return name
        exact = [uid for kind in _KINDS if (uid := f"{kind}:{name}") in self._vertices]
        kind, colon, rest = name.partition(":")
        wanted = (rest if colon and kind in _KINDS else name).casefold()
        found = exact or sorted(uid for uid, v in self._vertices.items() if _has_name(v, wanted))
        if not found:
            raise NotFound(f"No task, session, file, doc or commit is named {one_line(name)!r}.")
        if len(found) > 1:
            raise Conflict(f"{one_line(name)!r} could be any of: {', '.join(found[:10])}.")
        return found[0]

    def find(self, query: str, kinds: Collection[NodeKind], limit: int) -> list[str]:
        """List the nodes that a word names, else those with every word, else those with most."""
        words = query_words(query)
        scored = []
        for uid, vertex in self._vertices.items():
            if kinds and vertex.kind not in kinds:
                continue
            text = f"{vertex.name} {vertex.title or ''}".casefold()
            if count := sum(word in text or word == uid.casefold() for word in words):
                named = any(word == uid.casefold() or _has_name(vertex, word) for word in words)
                scored.append((named, count, uid))
        scored.sort(key=lambda match: (not match[0], -match[1], self._order(match[2])))
        good = [uid for named, count, uid in scored if named or count == len(words)]
        return (good or [uid for _, _, uid in scored])[:limit]

    def around(self, starts: list[str], direction: Direction, depth: int, limit: int) -> Subgraph:
        """Give the `limit` nodes nearest to `starts`, and the edges among them all."""
        hops = dict.fromkeys(starts, 0)
        ring, truncated = starts, False
        for distance in range(1, depth + 1):
            reached = sorted(set(self._next_to(ring, direction)) - hops.keys(), key=self._order)
            ring = reached[: limit + len(starts) - len(hops)]
            hops |= dict.fromkeys(ring, distance)
            truncated |= len(ring) < len(reached)
        return Subgraph(
            nodes=[Node(uid=uid, hops=n, **asdict(self._vertices[uid])) for uid, n in hops.items()],
            edges=[
                Edge(source=source, relation=relation, target=target)
                for source in hops
                for relation, target in sorted(self._out[source])
                if target in hops
            ],
            truncated=truncated,
        )

    def _next_to(self, uids: Iterable[str], direction: Direction) -> Iterator[str]:
        for uid in uids:
            if direction != "in":
                yield from (target for _, target in self._out[uid])
            if direction != "out":
                yield from self._in[uid]

    def _order(self, uid: str) -> tuple[int, float, str]:
        """Tasks and sessions come first, so a limit cuts the oldest commits and not them."""
        vertex = self._vertices[uid]
        return _KINDS.index(vertex.kind), -(vertex.at or 0), uid


def query_words(query: str) -> list[str]:
    words = (word.strip("\"'`?!,;()").rstrip(".") for word in query.casefold().split())
    return list(dict.fromkeys(filter(None, words)))


def _has_name(vertex: _Vertex, wanted: str) -> bool:
    name = vertex.name.casefold()
    if vertex.kind in ("commit", "session"):
        return len(wanted) >= _SHORTEST_PREFIX and name.startswith(wanted)
    return name == wanted or name.endswith(f"/{wanted}")
