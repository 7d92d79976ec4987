"""How much of each account's usage windows is used, and one warning for each window."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.history.digest import LimitReading
from agent_hub.daemon.notifications.rules import Notification
from agent_hub.daemon.store.database import Database
from agent_hub.daemon.usage.model import Limit, LimitList

# Two reports of one window may name ends that lie this many seconds apart.
_SAME_WINDOW_SECONDS = 600
_MAX_WINDOW_MINUTES = 366 * 24 * 60
_MAX_WINDOWS = 200


class _WindowKey(NamedTuple):
    agent: str
    account: str
    name: str
    minutes: int


class LimitTracker:
    def __init__(
        self,
        db: Database,
        bus: Bus,
        clock: Clock,
        labels: Mapping[str, str],
        warning_pct: float,
        announce: Callable[[Notification], None],
    ) -> None:
        """`labels` names each agent for people."""
        self._db, self._bus, self._clock = db, bus, clock
        self._labels, self._warning_pct, self._announce = labels, warning_pct, announce
        self._readings: dict[_WindowKey, LimitReading] = {}
        self._changed = asyncio.Event()

    def report(self, agent: str, account: str, readings: Iterable[LimitReading]) -> None:
        """Take what an agent was told. Of each window, the newest report stands."""
        now = self._clock.now()
        self._readings = {key: each for key, each in self._readings.items() if each.resets_at > now}
        for reading in readings:
            name = one_line(reading.name, 60)
            key = _WindowKey(agent, scrub(account), name, reading.window_minutes)
            known = self._readings.get(key)
            if not _is_current(reading, now) or (known and known.at > reading.at):
                continue
            if known or len(self._readings) < _MAX_WINDOWS:
                self._readings[key] = reading
            if not known or (known.used_pct, known.resets_at) != (
                reading.used_pct,
                reading.resets_at,
            ):
                self._changed.set()

    def current(self) -> list[Limit]:
        now = self._clock.now()
        readings = {key: each for key, each in self._readings.items() if each.resets_at > now}
        return [
            Limit(
                agent=key.agent,
                account=key.account,
                name=key.name,
                window_minutes=key.minutes,
                label=self._label(key, readings),
                used_pct=round(reading.used_pct, 1),
                resets_at=reading.resets_at,
                reported_at=reading.at,
                near=reading.used_pct >= self._warning_pct,
            )
            for key, reading in sorted(readings.items())
        ]

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            limits = self.current()
            self._bus.publish(LimitList(limits=limits))
            for limit in limits:
                if limit.near and await self._is_first_warning(limit):
                    self._announce(_warning(limit))

    async def _is_first_warning(self, limit: Limit) -> bool:
        """The warning is recorded before it is given, so that no restart repeats it."""
        async with self._db.transaction() as transaction:
            recorded = await transaction.execute_fetchall(
                "INSERT INTO limit_warnings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
                " SET resets_at = excluded.resets_at WHERE excluded.resets_at > resets_at + ?"
                " RETURNING 1",
                (
                    *(limit.agent, limit.account, limit.name, limit.window_minutes),
                    *(limit.resets_at, _SAME_WINDOW_SECONDS),
                ),
            )
        return bool(recorded)

    def _label(self, key: _WindowKey, shown: Iterable[_WindowKey]) -> str:
        words = [self._labels.get(key.agent, key.agent), key.name, _window_name(key.minutes)]
        if any(other.agent == key.agent and other.account != key.account for other in shown):
            home = os.path.expanduser("~/")
            in_home = key.account.startswith(home)
            words.append(f"(~/{key.account.removeprefix(home)})" if in_home else f"({key.account})")
        return " ".join(filter(None, words))


def _is_current(reading: LimitReading, now: float) -> bool:
    return (
        0 < reading.window_minutes <= _MAX_WINDOW_MINUTES
        and now < reading.resets_at < now + 60 * _MAX_WINDOW_MINUTES
        and 0 <= reading.used_pct < 1000
    )


def _window_name(minutes: int) -> str:
    hours = round(minutes / 60)
    if hours < 24:
        return f"{hours}-hour" if hours else f"{minutes}-minute"
    days = round(hours / 24)
    return {1: "daily", 7: "weekly"}.get(days, f"{days}-day")


def _warning(limit: Limit) -> Notification:
    return Notification(
        event="limit",
        title=f"{limit.label} limit: {limit.used_pct:.0f}% used",
        text=f"It resets on {datetime.fromtimestamp(limit.resets_at):%A at %H:%M}.",
        agent=limit.agent,
    )
