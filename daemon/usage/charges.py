"""What was spent at what price, and its sums. It does no I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple, TypeVar

from agent_hub.daemon.usage.holds import TaskName
from agent_hub.daemon.usage.tariff import Tokens

K = TypeVar("K")


class Charge(NamedTuple):
    """Some replies of one session and model, close in time."""

    session: tuple[str, str]
    project: str | None
    task: TaskName | None
    model: str
    # In epoch seconds, or 0 if it is not known.
    at: float
    tokens: Tokens
    # None if the model has no price.
    usd: float | None


@dataclass(slots=True)
class Cost:
    """A sum over the models that have a price, and the names of those that have none."""

    usd: float | None = None
    unpriced: frozenset[str] = frozenset()

    def add(self, usd: float | None, unpriced: Iterable[str] = ()) -> None:
        if usd is not None:
            self.usd = (self.usd or 0.0) + usd
        if unpriced:
            self.unpriced = self.unpriced.union(unpriced)

    @property
    def cost_usd(self) -> float | None:
        return None if self.usd is None else round(self.usd, 8)

    def fields(self) -> dict[str, object]:
        """Give the two fields by which every answer shows a cost."""
        return {"cost_usd": self.cost_usd, "unpriced": sorted(self.unpriced)}


@dataclass(slots=True)
class Total:
    cost: Cost = field(default_factory=Cost)
    tokens: Tokens = field(default_factory=Tokens)

    def add(self, charge: Charge) -> None:
        self.tokens = Tokens(*map(add, self.tokens, charge.tokens))
        lacks_price = charge.usd is None and (charge.tokens.input or charge.tokens.output)
        self.cost.add(charge.usd, [charge.model] if lacks_price else ())

    def merge(self, other: "Total") -> None:
        self.tokens = Tokens(*map(add, self.tokens, other.tokens))
        self.cost.add(other.cost.usd, other.cost.unpriced)


def totals(charges: Iterable[Charge], key: Callable[[Charge], K]) -> dict[K, Total]:
    sums: dict[K, Total] = defaultdict(Total)
    for charge in charges:
        sums[key(charge)].add(charge)
    return dict(sums)
