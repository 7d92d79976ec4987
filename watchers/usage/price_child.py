"""The process that looks models up in genai-prices, which is too large to load in the daemon.

It reads only the list that is bundled with the library, and never goes to the network.
"""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import (
    ModelInfo,
    ModelPrice,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)

from agent_hub.daemon.usage.tariff import DAY_SECONDS, Rates, RateStep, ServedModel, Tariff
from agent_hub.watchers.system.child_side import serve

_KEYS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
# Bedrock puts the maker, and often a region, before a model's name.
_BEDROCK_NAME = re.compile(r"([a-z-]+\.)?[a-z]+\.[a-z]")


def tariff_of(served: ServedModel) -> Tariff | None:
    if (model := find_model(served)) is None:
        return None
    # Anthropic calls it the speed, and OpenAI the service tier.
    context = dict.fromkeys(("speed", "service_tier"), served.service_tier)
    dates, times = _changes(model)
    steps = []
    for date in dates:
        for second in times:
            prices = model.get_prices(datetime.fromtimestamp(date + second, UTC), context)
            if prices.input_mtok is None and vars(prices):
                return None  # it is not priced by the token
            steps += [RateStep(date, second, size, _rates(prices, size)) for size in _sizes(prices)]
    return tuple(steps)


def find_model(served: ServedModel) -> ModelInfo | None:
    for name, provider in _spellings(served):
        with contextlib.suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None


def _spellings(served: ServedModel) -> Iterator[tuple[str, str | None]]:
    """A provider that the list does not know, such as a gateway, gets the maker's prices."""
    name = served.name.removesuffix("[1m]")
    if served.provider:
        yield name, served.provider
    if _BEDROCK_NAME.match(name):
        yield name, "aws"
    yield name, None
    if "/" in name:
        yield name.rpartition("/")[2], None


def _changes(model: ModelInfo) -> tuple[list[float], list[float]]:
    """List the dates, and the times of day, at which the model's prices may change."""
    dated = model.prices if isinstance(model.prices, list) else []
    constraints = [each.constraint for each in dated]
    constraints += [each.constraint for each in model.price_variants or ()]
    dates, times = {0.0}, {0.0}
    for each in constraints:
        if isinstance(each, StartDateConstraint):
            dates.add(datetime.combine(each.start_date, time(), UTC).timestamp())
        elif isinstance(each, TimeOfDateConstraint):
            times |= {_second_of_day(each.start_time), _second_of_day(each.end_time)}
    return sorted(dates), sorted(times)


def _second_of_day(moment: time) -> float:
    on_a_day = datetime.combine(datetime(2000, 1, 1), moment, moment.tzinfo or UTC)
    return on_a_day.timestamp() % DAY_SECONDS


def _sizes(prices: ModelPrice) -> list[int]:
    tiered = [price for key in _KEYS if isinstance(price := getattr(prices, key), TieredPrices)]
    return sorted({0, *(tier.start + 1 for price in tiered for tier in price.tiers)})


def _rates(prices: ModelPrice, size: int) -> Rates:
    """Tokens without a price of their own cost as much as those of which they are a part."""

    def rate(price: Decimal | TieredPrices | None, otherwise: float = 0.0) -> float:
        if isinstance(price, TieredPrices):
            price = [price.base, *(tier.price for tier in price.tiers if size > tier.start)][-1]
        return otherwise if price is None else float(price)

    plain = rate(prices.input_mtok)
    written = rate(prices.cache_write_mtok, plain)
    return Rates(
        input=plain,
        output=rate(prices.output_mtok),
        cache_read=rate(prices.cache_read_mtok, plain),
        cache_write=written,
        cache_write_1h=rate(prices.cache_write_1h_mtok, written),
        web_searches=rate(prices.web_searches_kcount),
        requests=rate(prices.requests_kcount),
    )


def _answer(models: list[ServedModel]) -> list[Tariff | None]:
    return list(map(tariff_of, models))


def main() -> None:
    serve(_answer)
