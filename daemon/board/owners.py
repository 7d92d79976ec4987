"""A cache of the sessions that own tasks, including those that ended long ago."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable

from agent_hub.daemon.board.cards import Cards
from agent_hub.daemon.core.actor import Executor
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions


class Owners:
    def __init__(
        self,
        sessions: Sessions,
        notes: SessionNotes,
        agent_of: Callable[[str], Awaitable[Agent]],
        executor: Callable[[Agent], Executor],
        keep: Callable[[str], None],
    ) -> None:
        """`agent_of` finds any session. `keep` asks for a session's transcript to be kept."""
        self.notes, self.agent_of = notes, agent_of
        self.sessions, self.executor, self.keep = sessions, executor, keep
        # The last that is known of each name; None for one that the hub has never seen.
        self._known: dict[str, Agent | None] = {}

    def agent(self, name: str) -> Agent | None:
        return self.sessions.peek(name) or self._known.get(name)

    def remember(self, agent: Agent) -> None:
        for name in self._known.keys() & Identity.of(agent).names:
            self._known[name] = agent

    def retain(self, names: set[str]) -> None:
        self._known = {name: agent for name, agent in self._known.items() if name in names}

    async def learn(self, cards: Cards) -> None:
        """Look up the owners that are new to a board."""
        for name in set(cards.holders.values()) - self._known.keys():
            try:
                agent = self.sessions.peek(name) or await self.agent_of(name)
            except (NotFound, Conflict):
                self._known[name] = None
                continue
            # `get` also takes the start of an id, which in a file is more likely a coincidence.
            self._known[name] = agent if name in Identity.of(agent).names else None
            self.keep(name)
        cards.show(
            [key for key, name in cards.holders.items() if self._lacks_agent(cards, key, name)]
        )

    async def name_models(self, executors: Iterable[Executor]) -> None:
        """Fill in the model of a call that came before the session's first reply was on disk."""
        models: dict[str, str | None] = {}
        for executor in (each for each in executors if each.model is None and each.sdk_uuid):
            name = executor.session_id
            if name not in models:
                models[name] = None
                with contextlib.suppress(NotFound, Conflict):
                    models[name] = (await self.agent_of(name)).model
            executor.model = models[name]

    def _lacks_agent(self, cards: Cards, task_id: str, name: str) -> bool:
        owner = cards.tasks[task_id].owner
        return owner is not None and owner.agent is None and self._known.get(name) is not None
