"""Asks agents for their own lists of chats. That may start a process, so it is done on demand."""

import os
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.index import writes
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile
from agent_hub.daemon.history.provider import ChatProvider, ConversationSource, ListedChat

_EVERY_SECONDS = 60.0

Spawn = Callable[[str, Coroutine[Any, Any, object]], object]


class AgentListings:
    def __init__(
        self,
        index: Index,
        indexer: Indexer,
        providers: dict[str, ConversationSource],
        spawn: Spawn,
        clock: Clock,
    ) -> None:
        self._index, self._indexer = index, indexer
        self._providers, self._spawn, self._clock = providers, spawn, clock
        self._current: set[str] = set()
        self._asked_at: dict[str, float] = {}
        self._failures: dict[str, str] = {}
        indexer.on_stored(lambda entry: self._current.discard(entry.job.file.agent))

    def refresh(self) -> None:
        """Ask, in the background, each agent whose files have changed since it was last asked."""
        now = self._clock.monotonic()
        for agent in self._providers.keys() - self._current:
            if now - self._asked_at.get(agent, -_EVERY_SECONDS) >= _EVERY_SECONDS:
                self._asked_at[agent] = now
                self._current.add(agent)
                self._spawn(f"{agent} listing", self._ask(agent))

    def problems(self) -> dict[str, str]:
        problems = dict(self._failures)
        for agent, provider in self._providers.items():
            try:
                # An agent that is not used on this machine needs nothing installed.
                if (problem := provider.problem()) and is_used(provider):
                    problems[agent] = problem
            except Exception as error:
                problems[agent] = one_line(f"Its chat provider failed: {error!r}")
        return problems

    async def _ask(self, agent: str) -> None:
        try:
            listed = await self._providers[agent].listing()
            if listed:
                await self._indexer.update(_files_of(agent, listed))
                own = (one for one in listed if not one.transcript.subagent)
                titles = {one.transcript.sdk_uuid: one.title for one in own}
                await self._index.write(writes.retitle, agent, titles)
        except Exception as error:
            self._current.discard(agent)
            self._failures[agent] = one_line(f"Its own list of chats can't be read: {error}", 500)
        else:
            self._failures.pop(agent, None)


def is_used(provider: ConversationSource) -> bool:
    """Tell whether an agent has stored anything on this machine."""
    if isinstance(provider, ContainerProvider):
        return any(map(os.path.exists, provider.containers()))
    return isinstance(provider, ChatProvider) and any(map(os.path.isdir, provider.roots()))


def _files_of(agent: str, listed: Sequence[ListedChat]) -> list[FoundFile]:
    return [
        FoundFile(
            agent, one.transcript, CopyOrigin.AGENT, FileStamp.of(os.stat(one.transcript.path))
        )
        for one in listed
        if not one.transcript.key and os.path.isfile(one.transcript.path)
    ]
