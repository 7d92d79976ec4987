"""A model's prices, and what tokens cost at them. The child that reads the list imports this."""

from typing import NamedTuple

DAY_SECONDS = 86_400


class ServedModel(NamedTuple):
    """What decides which prices apply. An empty text stands for unknown."""

    name: str
    provider: str = ""
    service_tier: str = ""


class Tokens(NamedTuple):
    """What some requests used. The cached tokens are parts of the input."""

    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0


class Rates(NamedTuple):
    """In dollars for a million tokens, and for a thousand searches or requests."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    web_searches: float = 0.0
    requests: float = 0.0

    def cost(self, used: Tokens) -> float:
        long_writes = min(used.cache_write_1h, used.cache_write)
        millionths = (
            max(used.input - used.cache_read - used.cache_write, 0) * self.input
            + used.output * self.output
            + used.cache_read * self.cache_read
            + (used.cache_write - long_writes) * self.cache_write
            + long_writes * self.cache_write_1h
        )
        thousandths = used.web_searches * self.web_searches + used.requests * self.requests
        return millionths / 1e6 + thousandths / 1e3


class RateStep(NamedTuple):
    """Rates that apply from a date on, from a time of day on, and above a size of prompt."""

    # In epoch seconds, and in seconds after midnight UTC.
    from_date: float
    from_time: float
    # The smallest prompt. All of a request's tokens have the rates of its prompt's size.
    from_tokens: int
    rates: Rates


# Every combination of a model's dates, times and sizes, in rising order. The first is all zero.
Tariff = tuple[RateStep, ...]


def rates_for(tariff: Tariff, at: float, prompt_tokens: int) -> Rates:
    second = at % DAY_SECONDS
    for step in reversed(tariff):
        if step.from_date <= at and step.from_time <= second and step.from_tokens <= prompt_tokens:
            return step.rates
    return tariff[0].rates
