"""Keeps `cost_usd` up to date on current agents and on tasks. It sleeps while nothing is spent."""

import asyncio
from collections import defaultdict

from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.history.service import History
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.usage.charges import Cost
from agent_hub.daemon.usage.hold_store import HoldStore
from agent_hub.daemon.usage.holds import TaskName
from agent_hub.daemon.usage.queries import SessionKey
from agent_hub.daemon.usage.session_costs import SessionCosts, key_of

# Changes are gathered for this long, so that a busy turn costs one sum a second.
_GATHER_SECONDS = 1.0


class LiveCosts:
    def __init__(
        self,
        costs: SessionCosts,
        holds: HoldStore,
        history: History,
        notes: SessionNotes,
        boards: Boards,
        clock: Clock,
    ) -> None:
        self._costs, self._holds, self._history = costs, holds, history
        self._sessions, self._notes, self._boards = history.sessions, notes, boards
        self._clock = clock
        self._wake = asyncio.Event()
        self._shown: dict[str, Cost] = {}
        # Each session's share in its tasks. One that is missing has to be worked out again.
        self._shares: dict[SessionKey, dict[TaskName, Cost]] = {}
        # None stands for all, as after a chat is forgotten.
        self._stale: set[SessionKey | None] = set()
        costs.on_stale(self._cost_changed)
        self._sessions.on_change(self._agent_changed)
        self._sessions.on_reaped(lambda identity, _: self._take_back(identity.session_id))
        boards.on_ownership(self._wake.set)
        boards.on_announce(lambda _: self._wake.set())

    async def run(self) -> None:
        self._wake.set()
        while True:
            await self._wake.wait()
            await self._clock.sleep(_GATHER_SECONDS)
            if not self._shown and not self._shares:
                await self._history.indexer.wait_idle()  # the first backlog has the cores
            self._wake.clear()
            await self._update_tasks()
            await self._update_agents()

    async def _update_agents(self) -> None:
        agents = self._sessions.recent()
        costs = await self._costs.of({key_of(agent) for agent in agents})
        for agent in agents:
            name, cost = agent.session_id, costs[key_of(agent)].whole
            if self._sessions.peek(name) and cost != self._shown.get(name, Cost()):
                self._shown[name] = cost
                self._notes.annotate(name, cost_usd=cost.cost_usd, unpriced=sorted(cost.unpriced))

    async def _update_tasks(self) -> None:
        holders = (await self._holds.current()).keys()
        stale, self._stale = self._stale, set()
        kept = () if None in stale else self._shares.keys() - stale
        self._shares = {session: self._shares[session] for session in kept}
        found = await self._costs.of(holders - self._shares.keys())
        self._shares |= {session: cost.tasks for session, cost in found.items()}
        sums: dict[str, dict[str, Cost]] = defaultdict(lambda: defaultdict(Cost))
        for shares in self._shares.values():
            for task, share in shares.items():
                sums[task.project][task.id].add(share.usd, share.unpriced)
        for project, board in self._boards.loaded.items():
            board.cards.set_costs({name: cost.fields() for name, cost in sums[project].items()})

    def _cost_changed(self, session: SessionKey | None) -> None:
        if session is None or self._holds.has(session):
            self._stale.add(session)
        if session is None or session in self._stale or self._sessions.peek(session[1]):
            self._wake.set()

    def _agent_changed(self, before: Agent | None, agent: Agent) -> None:
        if before is None or key_of(before) != key_of(agent):
            self._wake.set()

    def _take_back(self, session_id: str) -> None:
        if self._shown.pop(session_id, None):
            self._notes.annotate(session_id, cost_usd=None, unpriced=None)
