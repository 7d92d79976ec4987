"""What passes between the parts of search. The child process imports this."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.history.bundles import Content
from agent_hub.daemon.history.words import Query

HitKind = Literal["prompt", "reply", "tool", "output", "title"]


class WordIndexFailed(Unavailable):
    """The word index could not be read or written. It may be damaged, or the disk may be full."""


class WordIndexDamaged(WordIndexFailed):
    """The word index can't be opened."""


class QueuedBundle(Struct, array_like=True, gc=False):
    id: int
    first: int
    content: Content
    data: bytes
    agent: str
    sdk_uuid: str
    project: str | None
    # For the passages that have no time of their own.
    updated_at: float


class Batch(Struct):
    """One commit of the word index."""

    added: list[QueuedBundle]
    removed: list[int]


class Waiting(NamedTuple):
    files: int = 0
    chars: int = 0


class Backlog(NamedTuple):
    """What the word index lacks."""

    # The number of its last commit. 0 if it has none, and None if its files must be deleted.
    commit: int | None = 0
    messages: Waiting = Waiting()
    output: Waiting = Waiting()
    removals: int = 0


@dataclass(frozen=True, slots=True)
class SearchRequest:
    query: Query
    kinds: frozenset[HitKind]
    limit: int
    ranked: bool = False
    # `limit` and `skip` then count chats.
    grouped: bool = False
    agent: str | None = None
    project: str | None = None
    # With `agent`.
    sdk_uuid: str | None = None
    since: float | None = None
    until: float | None = None
    # Where the page starts: after so many, or for a plain list below this passage id.
    skip: int = 0
    below: int | None = None

    @property
    def plain(self) -> bool:
        return not (self.ranked or self.grouped)


class Place(NamedTuple):
    """Where a matching passage is stored."""

    bundle: int
    passage: int
    score: float | None = None
    chat_hits: int | None = None


class Places(NamedTuple):
    """One page of a search."""

    found: list[Place]
    more: bool = False
    # The other forms of the query's words that were looked for too.
    forms: tuple[str, ...] = ()
