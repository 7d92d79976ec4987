"""Gives the charges of any part of the history, at today's prices. Nothing priced is stored."""

import asyncio
import contextlib
from collections.abc import Mapping

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.memory import MemoryTrimmer
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.service import History
from agent_hub.daemon.usage import queries
from agent_hub.daemon.usage.charges import Charge
from agent_hub.daemon.usage.hold_store import HoldStore
from agent_hub.daemon.usage.holds import Hold, task_at
from agent_hub.daemon.usage.prices import PriceBook
from agent_hub.daemon.usage.queries import Scope, SessionKey
from agent_hub.daemon.usage.tariff import Tariff, rates_for

UNNAMED_MODEL = "unknown"
# A page asks for several groupings of the same charges, so they are kept this long.
_KEEP_SECONDS = 5.0


class Meter:
    def __init__(
        self, history: History, prices: PriceBook, holds: HoldStore, work: WorkQueue, clock: Clock
    ) -> None:
        self._history, self._index, self._prices = history, history.index, prices
        self._holds, self._work, self._clock = holds, work, clock
        self._has_reply_index = False
        self._kept: tuple[tuple[Scope, int], list[Charge]] | None = None
        self._expiry: Timer | None = None
        self._one_report, self._trimmer = asyncio.Lock(), MemoryTrimmer()
        self._index.on_emptied(self._index_emptied)
        holds.on_change(lambda _: self._drop_kept())

    async def of_sessions(self, sessions: list[SessionKey]) -> list[Charge]:
        return await self._charges(Scope(sessions=tuple(sessions)), "sessions")

    async def of_history(self, scope: Scope) -> list[Charge]:
        async with self._one_report:
            await self._holds.current()
            await self._index_replies()
            _, version = await self._index.read(queries.models)
            if self._kept and self._kept[0] == (scope, version):
                return self._kept[1]
            self._drop_kept()
            charges = await self._charges(scope, "history")
            self._kept = (scope, version), charges
            self._expiry = self._clock.call_later(_KEEP_SECONDS, self._drop_kept)
            return charges

    async def _charges(self, scope: Scope, queue: str) -> list[Charge]:
        await self._index_replies()
        holds = await self._holds.current()
        while True:
            models, _ = await self._index.read(queries.models)
            tariffs = await self._prices.tariffs(models.values())
            priced = {key: (model.name, tariffs[model]) for key, model in models.items()}
            found = await self._work.run(queue, "Adding up costs", self._read, scope, priced, holds)
            if found is not None:
                return found

    def _read(
        self,
        scope: Scope,
        models: Mapping[int, tuple[str, Tariff | None]],
        holds: Mapping[SessionKey, list[Hold]],
    ) -> list[Charge] | None:
        """Give None if a reply of a new model was indexed meanwhile."""
        sizes = {step.from_tokens for _, tariff in models.values() for step in tariff or ()}
        timed = holds.keys() if scope.sessions is None else holds.keys() & scope.sessions
        with queries.reading(self._index.path) as db:
            if queries.models(db)[0].keys() - models.keys():
                return None
            spent = queries.spending(db, scope, timed, sizes)
        charges = []
        for (session, project), model, at, prompt_tokens, tokens in spent:
            name, tariff = models[model]
            usd = rates_for(tariff, at, prompt_tokens).cost(tokens) if tariff else None
            task = task_at(holds[session], at) if session in holds else None
            charges.append(Charge(session, project, task, name or UNNAMED_MODEL, at, tokens, usd))
        return charges

    async def _index_replies(self) -> None:
        if self._has_reply_index:
            return
        if (progress := self._history.progress()).done == progress.total:
            with contextlib.suppress(Unavailable):  # with a full disk, sums only take longer
                await self._index.write(queries.index_replies)
                self._has_reply_index = True

    def _index_emptied(self) -> None:
        self._has_reply_index = False
        self._drop_kept()

    def _drop_kept(self) -> None:
        if self._expiry:
            self._expiry.cancel()
            self._trimmer.soon()
        self._kept = self._expiry = None
