"""The chat providers that the adapters declare. One that is broken is reported, and left out."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.digest import Digester
from agent_hub.daemon.history.listings import is_used
from agent_hub.daemon.history.packing import CopyOrigin
from agent_hub.daemon.history.provider import ChatProvider, ConversationSource
from agent_hub.daemon.presence.projects import Projects
from agent_hub.watchers.adapters import CHAT_PROVIDER, Adapters
from agent_hub.watchers.formats.coding_os.layout import StateFolders
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.watcher import FileWatcher
from agent_hub.watchers.transcripts.containers import Containers
from agent_hub.watchers.transcripts.finder import Finder
from agent_hub.watchers.transcripts.snapshots import SnapshotStore
from agent_hub.watchers.transcripts.sources import Source


@dataclass(frozen=True, slots=True)
class _ProjectSource:
    finder: Finder
    source: Source | None

    def close(self) -> None:
        if self.source:
            self.finder.remove(self.source)


class Providers:
    def __init__(self, adapters: Adapters, health: Health, *copies: Path) -> None:
        """An agent that is not on this machine is loaded only if there are copies of its chats."""
        self._adapters, self._health = adapters, health
        # Each of these by agent.
        self.working: dict[str, ConversationSource] = {}
        self.digesters: dict[str, Digester] = {}
        self.faults: dict[str, str] = {}
        self._sources: list[Source] = []
        self._containers: list[tuple[str, str, ContainerProvider]] = []
        # Hands a new provider's sources to the finder, once there is one.
        self._add_sources_of: Callable[[str], None] = lambda _: None
        for agent in adapters.by_id:
            if agent in adapters.present or any((folder / agent).is_dir() for folder in copies):
                self._load(agent)
        adapters.on_present(self._load)

    def get(self, agent: str) -> ConversationSource:
        self._load(agent)
        if agent in self.faults:
            raise Unavailable(self.faults[agent])
        if agent not in self.working:
            raise NotFound(f"There is no transcript: no adapter reads the chats of {agent}.")
        return self.working[agent]

    def any_used(self) -> bool:
        """Tell whether any agent has stored transcripts on this machine."""
        return any(map(is_used, self.working.values()))

    def add_sources(
        self,
        finder: Finder,
        containers: Containers,
        snapshot_store: SnapshotStore,
        home: Home,
        projects: Projects,
        watcher: FileWatcher,
    ) -> None:
        """Have the finder look wherever these agents' transcripts, or copies of them, may lie."""

        def opened(state_folder: Path, project: str | None) -> _ProjectSource:
            agent, source = state_folder.name, None
            if project:
                self._load(agent)
            if project and agent in self.working:
                source = snapshot_store.project_source(state_folder, agent, self.working[agent])
                finder.add(source)
            return _ProjectSource(finder, source)

        def add_sources_of(agent: str) -> None:
            own = (source for source in self._sources if source.agent == agent)
            for source in (*own, snapshot_store.source(agent)):
                finder.add(source)
            for owner, path, provider in self._containers:
                if owner == agent:
                    containers.add(agent, path, provider)

        def look_for_absent_agents() -> None:
            for agent in self._adapters.by_id.keys() - self._adapters.present:
                for folder in self._adapters.by_id[agent].homes:
                    watcher.reread(str(folder))

        finder.on_finding_new(look_for_absent_agents)
        for agent in self.working:
            add_sources_of(agent)
        self._add_sources_of = add_sources_of
        StateFolders(home, projects, watcher, opened)

    async def close(self) -> None:
        await asyncio.gather(*(provider.close() for provider in self.working.values()))

    def _load(self, agent: str) -> None:
        if agent in self.working or agent in self.faults:
            return
        try:
            self._take(agent, self._adapters.part(agent, CHAT_PROVIDER))
        except NotFound:
            return
        except Unavailable as error:
            self.faults[agent] = str(error)
        except Exception as error:
            self.faults[agent] = one_line(f"The chat_provider of {agent} is broken: {error!r}")
            self._health.problem(f"{agent} chat_provider", self.faults[agent])
        else:
            self._add_sources_of(agent)

    def _take(self, agent: str, provider: object) -> None:
        if not isinstance(provider, ChatProvider | ContainerProvider):
            name = type(provider).__name__
            raise TypeError(f"{name} is no subclass of ChatProvider or ContainerProvider")
        digester = provider.digest
        if isinstance(provider, ContainerProvider):
            paths = [str(Path(path).absolute()) for path in provider.containers()]
            self._containers += [(agent, path, provider) for path in dict.fromkeys(paths)]
        else:
            roots = [Path(root).absolute() for root in provider.roots()]
            source = Source(
                agent,
                CopyOrigin.AGENT,
                roots,
                int(provider.depth),
                provider.identify,
                provider.enters,
                is_stub=provider.is_stub,
            )
            self._sources.append(source)
        self.working[agent], self.digesters[agent] = provider, digester
