"""Paging through several hubs' lists as one. Each list has its own cursors, and ranks downward."""

import heapq
import itertools
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from pydantic import Field

from agent_hub.daemon.core.model import Input

Item = TypeVar("Item")
# From a cursor and a page size: the items with their ranks, and the next cursor.
Fetch = Callable[[str | None, int], Awaitable[tuple[list[tuple[float, Item]], str | None]]]

_MAX_FETCHES, _MAX_CURSOR = 4, 1000


class Position(Input):
    """A place within one hub's page. It goes by rank, as new items may have come before it."""

    size: int = Field(ge=1, le=5000)
    cursor: str | None = None
    # The rank of the last item that was taken, and how many of that rank were.
    rank: float | None = None
    ties: int = Field(default=0, ge=0)


@dataclass(slots=True)
class MachinePage(Generic[Item]):
    start: Position
    # Each with its rank, and with the position after it, which is None at the list's end.
    items: list[tuple[float, Item, Position | None]]

    @classmethod
    async def open(cls, start: Position, wanted: int, fetch: Fetch[Item]) -> Self:
        """Read from a position until `wanted` items are at hand, or the list ends."""
        source, at = cls(start, []), start
        for _ in range(_MAX_FETCHES):
            page, cursor = await fetch(at.cursor, at.size)
            page = [(rank if math.isfinite(rank) else 0, item) for rank, item in page[: at.size]]
            page.sort(key=lambda pair: -pair[0])
            has_more = cursor and len(cursor) <= _MAX_CURSOR
            following = Position(size=at.size, cursor=cursor) if has_more else None
            for rank, equals in itertools.groupby(page, key=lambda pair: pair[0]):
                for ties, (_, item) in enumerate(equals, 1):
                    if at.rank is None or (-rank, ties) > (-at.rank, at.ties):
                        after = at.model_copy(update={"rank": rank, "ties": ties})
                        source.items.append((rank, item, after))
            if source.items:
                source.items[-1] = (*source.items[-1][:2], following)
            if following is None or len(source.items) >= wanted:
                break
            at = following
        return source


def merge_pages(
    sources: dict[str, MachinePage[Item]], limit: int
) -> tuple[list[Item], dict[str, Position]]:
    """Take the highest items, and give the position of each source that has more."""
    positions: dict[str, Position | None]
    positions = {name: source.start for name, source in sources.items() if source.items}
    named = ([(name, *item) for item in source.items] for name, source in sources.items())
    taken = []
    for name, _, item, after in itertools.islice(heapq.merge(*named, key=lambda e: -e[1]), limit):
        taken.append(item)
        positions[name] = after
    return taken, {name: position for name, position in positions.items() if position}
