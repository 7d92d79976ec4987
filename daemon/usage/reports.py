"""Usage by day, project, model, agent or task."""

import contextlib
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Invalid, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.service import History
from agent_hub.daemon.usage import queries
from agent_hub.daemon.usage.charges import Charge, Cost, Total, totals
from agent_hub.daemon.usage.holds import TaskName
from agent_hub.daemon.usage.limits import LimitTracker
from agent_hub.daemon.usage.meter import Meter
from agent_hub.daemon.usage.model import Grouping, UsageReport, UsageRow, UsageSum
from agent_hub.daemon.usage.queries import Scope

_FIRST_DAY = date(1970, 1, 2)
_KEYS: dict[Grouping, Callable[[Charge], str | TaskName | None]] = {
    "day": lambda charge: date.fromtimestamp(charge.at).isoformat() if charge.at else None,
    "project": lambda charge: charge.project,
    "model": lambda charge: charge.model,
    "agent": lambda charge: charge.session[0],
    "task": lambda charge: charge.task,
}


def first_day(since: str, today: date) -> date:
    """Read a date, `today`, `yesterday`, or a number of days or weeks that ends with today."""
    text = {"today": "1d", "yesterday": "2d"}.get(typed := since.strip().lower(), typed)
    if span := re.fullmatch(r"([1-9]\d{0,3}) ?(d|w)(?:ays?|eeks?)?", text):
        days = int(span[1]) * (7 if span[2] == "w" else 1)
        return max(today - timedelta(days - 1), _FIRST_DAY)
    with contextlib.suppress(ValueError):
        return max(date.fromisoformat(text), _FIRST_DAY)
    raise Invalid(
        f"since: {one_line(since, 40)!r} is no day. Give a date such as 2026-01-31, `today`, "
        "`yesterday`, or a span such as 7d or 4w."
    )


class UsageReports:
    def __init__(
        self,
        meter: Meter,
        limits: LimitTracker,
        history: History,
        boards: Boards,
        work: WorkQueue,
        clock: Clock,
    ) -> None:
        self._meter, self._limits, self._history = meter, limits, history
        self._boards, self._work, self._clock = boards, work, clock

    async def report(
        self, by: Grouping, *, since: str | None, project: str | None, agent: str | None
    ) -> UsageReport:
        today = date.fromtimestamp(self._clock.now())
        first = first_day(since, today) if since else None
        start = datetime.combine(first, time()).timestamp() if first else 0.0
        scope, progress = Scope(None, project, agent, start), self._history.progress()
        charges = await self._meter.of_history(scope)
        whole, rows = await self._work.run("history", "Adding up costs", _add_up, charges, by)
        for row in rows:
            board = self._boards.loaded.get(row.project or "")
            if board and (task := board.cards.tasks.get(row.key or "")):
                row.title = task.title
        return UsageReport(
            **dict(whole),
            chats=await self._history.index.read(queries.count_chats, scope),
            by=by,
            since=first.isoformat() if first else None,
            today=today.isoformat(),
            rows=rows,
            limits=[each for each in self._limits.current() if agent in (None, each.agent)],
            indexing=progress,
        )

    async def project_costs(self) -> dict[str | None, Cost]:
        """Give no costs if that fails, as the projects can still be listed."""
        with contextlib.suppress(Unavailable):
            charges = await self._meter.of_history(Scope())
            return await self._work.run("history", "Adding up costs", _by_project, charges)
        return {}


def _by_project(charges: list[Charge]) -> dict[str | None, Cost]:
    return {key: total.cost for key, total in totals(charges, lambda c: c.project).items()}


def _add_up(charges: list[Charge], by: Grouping) -> tuple[UsageSum, list[UsageRow]]:
    sums, whole, rows = totals(charges, _KEYS[by]), Total(), []
    for key, total in sums.items():
        whole.merge(total)
        project, name = key if isinstance(key, TaskName) else (None, key)
        rows.append(UsageRow(**dict(_described(total)), key=name, project=project))
    if by == "day":
        rows.sort(key=lambda row: row.key or "")
    else:
        rows.sort(key=lambda row: (row.key is None, -(row.cost_usd or 0), -row.input_tokens))
    return _described(whole), rows


def _described(total: Total) -> UsageSum:
    return UsageSum(
        cost_usd=total.cost.cost_usd,
        unpriced=sorted(total.cost.unpriced),
        replies=total.tokens.requests,
        input_tokens=total.tokens.input,
        output_tokens=total.tokens.output,
        cache_read_tokens=total.tokens.cache_read,
        cache_write_tokens=total.tokens.cache_write,
    )
