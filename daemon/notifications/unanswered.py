"""Notifying of each request that has gone unanswered for a while.

The wait counts from when the agent asked, and what was sent is stored. So a restart neither loses a
notification nor repeats one. A session that asks several things at once is told of once.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.inbox.questions import Question, needs_answer
from agent_hub.daemon.notifications.queue import Subjects
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.store.database import Database

# The pauses before trying again when no service took a notification, as just after a sleep.
RETRY_SECONDS = (30.0, 120.0, 600.0)
# Presence shows a wait a moment after its request is listed.
_SETTLE_SECONDS = 0.3
_KEEP_SECONDS = 30 * 86_400


@dataclass(slots=True)
class _Pending:
    # Epoch seconds. None once nothing more is to be sent.
    due: float | None
    tries: int = 0


class UnansweredRequests:
    def __init__(
        self,
        subjects: Subjects,
        db: Database,
        clock: Clock,
        *,
        delay_seconds: float,
        send: Callable[[Agent, Question], Awaitable[bool]],
    ) -> None:
        """`send` tells whether any service took the notification."""
        self._subjects, self._db, self._clock = subjects, db, clock
        self._delay_seconds, self._send = delay_seconds, send
        self._pending: dict[str, _Pending] = {}
        self._any_held = False
        self._changed = asyncio.Event()

    def on_event(self, event: Event) -> None:
        if isinstance(event, Question) or (self._any_held and isinstance(event, Agent)):
            self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            now, requests = self._clock.now(), self._subjects.questions()
            self._pending = {
                each.id: self._pending.get(each.id)
                or _Pending(max(each.asked_at + self._delay_seconds, now + _SETTLE_SECONDS))
                for each in requests
            }
            known = [each for each in requests if not self._is_held(each)]
            self._any_held = len(known) < len(requests)
            times = [(due, each) for each in known if (due := self._pending[each.id].due)]
            due, request = min(times, key=lambda pair: pair[0], default=(None, None))
            if request and due and due <= now:
                await self._notify(request, self._pending[request.id])
            else:
                await wait_for_event(self._clock, self._changed, due and due - now)

    def _is_held(self, request: Question) -> bool:
        """On a machine that does not answer, the request may be over, and can't be answered."""
        agent = self._subjects.peek(request.session_id)
        return agent is not None and not agent.reachable

    async def _notify(self, request: Question, pending: _Pending) -> None:
        agent = self._subjects.peek(request.session_id)
        wait = agent.since if agent and needs_answer(agent) else None
        if await self._db.row(
            "SELECT 1 FROM notified_requests WHERE id = ? OR (session_id = ? AND wait_since = ?)",
            (request.id, request.session_id, wait),
        ):
            pending.due = None
        elif agent and await self._send(agent, request):
            pending.due = None
            await self._record(request, wait)
        elif pending.tries < len(RETRY_SECONDS):
            pending.due = self._clock.now() + RETRY_SECONDS[pending.tries]
            pending.tries += 1
        else:
            pending.due = None

    async def _record(self, request: Question, wait: float | None) -> None:
        now = self._clock.now()
        async with self._db.transaction() as transaction:
            await transaction.execute(
                "DELETE FROM notified_requests WHERE sent_at < ?", (now - _KEEP_SECONDS,)
            )
            await transaction.execute(
                "INSERT OR REPLACE INTO notified_requests VALUES (?, ?, ?, ?)",
                (request.id, request.session_id, wait, now),
            )
