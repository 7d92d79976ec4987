"""Items that take turns, so that a periodic check costs the same however many there are."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Rotation(Generic[T]):
    def __init__(self, budget: int, cost: Callable[[T], int] = lambda _: 1) -> None:
        """The items of one round cost about `budget` together."""
        self._budget, self._cost = budget, cost
        self._items: OrderedDict[T, None] = OrderedDict()
        self._allowance = 0

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __contains__(self, item: T) -> bool:
        return item in self._items

    def add(self, item: T) -> None:
        self._items.setdefault(item)

    def discard(self, item: T) -> None:
        self._items.pop(item, None)

    def next_round(self) -> list[T]:
        """An item that costs more than a round uses up the following rounds too."""
        self._allowance = min(self._allowance, 0) + self._budget
        due: list[T] = []
        while self._allowance > 0 and len(due) < len(self._items):
            due.append(item := next(iter(self._items)))
            self._items.move_to_end(item)
            self._allowance -= self._cost(item)
        return due
