"""The cost of each session that was asked for lately, and its share in each task."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.model import Chat
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.usage.charges import Cost, totals
from agent_hub.daemon.usage.holds import TaskName
from agent_hub.daemon.usage.meter import Meter
from agent_hub.daemon.usage.queries import SessionKey

_MAX_KEPT = 1000


@dataclass(slots=True)
class SessionCost:
    whole: Cost = field(default_factory=Cost)
    tasks: dict[TaskName, Cost] = field(default_factory=dict)


def key_of(agent: Agent) -> SessionKey:
    return agent.agent, agent.sdk_uuid or agent.session_id


class SessionCosts:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._kept: dict[SessionKey, SessionCost] = {}
        self._changes = 0
        # A session's cost may have changed. None stands for any session.
        self.on_stale: Listeners[[SessionKey | None]] = Listeners()

    async def of(self, sessions: Collection[SessionKey]) -> dict[SessionKey, SessionCost]:
        found = {key: self._kept[key] for key in sessions if key in self._kept}
        if missing := {key: SessionCost() for key in sessions if key not in found}:
            changes = self._changes
            charges = await self._meter.of_sessions(list(missing))
            for (key, task), total in totals(charges, lambda c: (c.session, c.task)).items():
                missing[key].whole.add(total.cost.usd, total.cost.unpriced)
                if task:
                    missing[key].tasks[task] = total.cost
            if len(self._kept) + len(missing) > _MAX_KEPT:
                self._kept.clear()
            if changes == self._changes and len(missing) <= _MAX_KEPT:
                self._kept |= missing
        return found | missing

    async def price_chats(self, chats: Sequence[Chat]) -> None:
        """Set each chat's cost. If that fails it stays null, as the chat can still be read."""
        with contextlib.suppress(Unavailable):
            costs = await self.of([(chat.agent, chat.sdk_uuid) for chat in chats])
            for chat in chats:
                cost = costs[chat.agent, chat.sdk_uuid].whole
                chat.cost_usd, chat.unpriced = cost.cost_usd, sorted(cost.unpriced)
                if chat.input_tokens is None:  # its adapter counts no tokens
                    chat.cost_usd = chat.reported_cost_usd

    async def priced_agent(self, agent: Agent) -> Agent:
        with contextlib.suppress(Unavailable):
            [cost] = (await self.of([key_of(agent)])).values()
            return agent.model_copy(update=cost.whole.fields())
        return agent

    def stored(self, entry: IndexEntry) -> None:
        agent, uuid, _ = entry.job.file.key
        anew = entry.job.anew or entry.packed is None or entry.packed.digest.reset
        if anew:  # it may be the original of replies that counted for another session
            self.invalidate(None)
        if anew or (entry.packed and entry.packed.replies.models):
            self.invalidate((agent, uuid))

    def invalidate(self, session: SessionKey | None) -> None:
        self._changes += 1
        if session:
            self._kept.pop(session, None)
        else:
            self._kept.clear()
        self.on_stale.notify(session)
