"""Presence for Codex, in each of its folders. It needs nothing installed in Codex."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from agent_hub.watchers.agents.codex import control
from agent_hub.watchers.agents.codex.clients import Viewer
from agent_hub.watchers.agents.codex.home import HomeThreads
from agent_hub.watchers.agents.codex.thread import Thread
from agent_hub.watchers.agents.codex.viewers import Viewers
from agent_hub.watchers.sdk import (
    PRESENCE,
    AdapterContext,
)


class CodexPresence:
    """It holds the one connection to each shared daemon, which the adapter's other parts use."""

    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self.daemons = {home: control.SharedDaemon(home) for home in context.homes}
        self._viewers = {home: Viewers(context, each) for home, each in self.daemons.items()}
        self._homes: dict[Path, HomeThreads] = {}

    def thread(self, thread_id: str | None) -> Thread | None:
        found = (home.thread(thread_id or "") for home in self._homes.values())
        return next(filter(None, found), None)

    def daemon_of(self, thread_id: str | None) -> control.SharedDaemon | None:
        return next((each for each in self.daemons.values() if thread_id in each.threads), None)

    async def viewer_now(self, thread_id: str | None) -> Viewer:
        if (daemon := self.daemon_of(thread_id)) is None:
            return Viewer()
        viewers = await self._viewers[daemon.home].look(self._homes[daemon.home].daemon_pid())
        return viewers.get(thread_id or "", Viewer())

    def chat_said(
        self,
        home: Path,
        thread: str,
        state: control.ThreadState,
        about: control.ThreadDescription | None,
    ) -> None:
        """Take what the app-server of a hub chat says of a thread."""
        if home in self._homes:
            self._homes[home].server_said(thread, state, about)

    async def run(self, ready: Callable[[], None]) -> None:
        self._homes = {
            home: HomeThreads(self._context, each) for home, each in self.daemons.items()
        }
        homes = self._homes.values()
        try:
            for home in homes:
                await home.open()
            ready()
            async with asyncio.TaskGroup() as tasks:
                for home in homes:
                    tasks.create_task(home.follow_files(), name=f"codex files in {home.folder}")
                    tasks.create_task(home.follow_daemon(), name=f"codex daemon in {home.folder}")
                    viewers = self._viewers[home.folder].follow(home.daemon_pid, home.viewers_found)
                    tasks.create_task(viewers, name=f"codex terminals in {home.folder}")
        finally:
            for home in homes:
                home.close()


def presence_of(context: AdapterContext) -> CodexPresence:
    presence = context.part(PRESENCE)
    assert isinstance(presence, CodexPresence)
    return presence
