"""The parts of a running daemon, which every feature is built from."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.store.database import Database
from agent_hub.watchers.adapters import Adapters
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.watcher import FileWatcher


@dataclass(eq=False)
class Hub:
    home: Home
    settings: Settings
    db: Database
    bus: Bus
    health: Health
    supervisor: Supervisor
    watcher: FileWatcher
    processes: ProcessTable
    projects: Projects
    adapters: Adapters
    sessions: Sessions
    # Use the OS probes that need no /proc, as on macOS. `AGENT_HUB_PORTABLE=1` forces it.
    portable: bool
    farewells: list[Callable[[], Awaitable[object]]] = field(default_factory=list)

    def run(self, name: str, loop: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run a loop until shutdown. If it fails, that shows in health and it starts again."""
        return self.supervisor.run(name, loop)

    def spawn(self, name: str, job: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run a job once, in the background. It is cancelled at shutdown."""
        return self.supervisor.spawn(name, job)

    async def catch_up(self) -> None:
        """Bring presence up to date with the disk, before an answer that depends on it."""
        self.watcher.catch_up()
        await asyncio.shield(self.sessions.settle())  # it must not stop halfway with its caller

    def on_shutdown(self, farewell: Callable[[], Awaitable[object]]) -> None:
        """Await this at shutdown, while requests, loops and the database still run."""
        self.farewells.append(farewell)
