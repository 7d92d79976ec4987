"""The tariff of each model in use: the user's own prices, or else the list's."""

import asyncio
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from agent_hub.daemon.core.settings import TokenPrices
from agent_hub.daemon.core.workers import Worker
from agent_hub.daemon.usage.tariff import Rates, RateStep, ServedModel, Tariff

PriceList = Worker[list[ServedModel], list[Tariff | None]]


class PriceBook:
    def __init__(self, price_list: PriceList, overrides: Mapping[str, TokenPrices]) -> None:
        self._list = price_list
        self._overrides = {name.strip().lower(): prices for name, prices in overrides.items()}
        self._known: dict[ServedModel, Tariff | None] = {}
        self._lock = asyncio.Lock()

    async def tariffs(self, models: Collection[ServedModel]) -> dict[ServedModel, Tariff | None]:
        """Give None for a model without a price. The list is asked about each model once."""
        if any(model not in self._known for model in models):
            async with self._lock:
                await self._look_up([model for model in models if model not in self._known])
        return {model: self._known[model] for model in models}

    async def _look_up(self, models: list[ServedModel]) -> None:
        for model in models:
            if (own := self._override(model.name.lower())) or not model.name:
                self._known[model] = own
        if listed := [model for model in models if model not in self._known]:
            found = await self._list.ask("Reading the price list", listed)
            self._known |= zip(listed, found, strict=True)

    def _override(self, name: str) -> Tariff | None:
        """The exact name wins, and then the first pattern that matches."""
        matching = (prices for key, prices in self._overrides.items() if fnmatchcase(name, key))
        if (own := self._overrides.get(name) or next(matching, None)) is None:
            return None
        read = own.input if own.cache_read is None else own.cache_read
        written = own.input if own.cache_write is None else own.cache_write
        written_1h = written if own.cache_write_1h is None else own.cache_write_1h
        return (RateStep(0, 0, 0, Rates(own.input, own.output, read, written, written_1h)),)
