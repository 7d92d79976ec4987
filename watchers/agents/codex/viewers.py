"""Keeps up with who shows each thread of a shared daemon, and asks the OS only after a change."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agent_hub.watchers.agents.codex.clients import JOINED, Viewer, find_viewers
from agent_hub.watchers.agents.codex.control import LoadedThread, SharedDaemon
from agent_hub.watchers.sdk import AdapterContext, Doing, wait_for_event

# Nothing announces that a client has come or gone, so a thread without a terminal is polled.
_POLL_SECONDS = 3.0


class Viewers:
    def __init__(self, context: AdapterContext, daemon: SharedDaemon) -> None:
        self._context, self._daemon = context, daemon
        self._wake = asyncio.Event()
        self._seen: object = None
        self._viewers: dict[str, Viewer] = {}
        daemon.on_change(self._daemon_changed)
        context.processes.on_exit(self._exited)

    async def follow(
        self, daemon_pid: Callable[[], int | None], report: Callable[[dict[str, Viewer]], None]
    ) -> None:
        watch = self._context.watcher.watch(self._daemon.home / JOINED, lambda _: self._wake.set())
        try:
            while True:
                await wait_for_event(self._context.clock, self._wake, self._pause())
                self._wake.clear()
                report(await self.look(daemon_pid()))
        finally:
            watch.close()

    async def look(self, daemon_pid: int | None) -> dict[str, Viewer]:
        """Ask the OS now. A thread whose port the daemon has yet to name is left out."""
        home, threads, found = self._daemon.home, self._threads(), {}
        if threads and daemon_pid:
            found = await self._context.work.run(
                str(home), "Finding Codex's terminals", find_viewers, home, daemon_pid, threads
            )
        self._viewers = {name: each for name, each in found.items() if threads[name].port_known}
        for viewer in self._viewers.values():
            if viewer.terminal:
                self._context.processes.probe(viewer.terminal)  # so that its exit is announced
        return self._viewers

    def _threads(self) -> dict[str, LoadedThread]:
        threads = self._daemon.threads.items()
        return {name: replace(thread) for name, thread in threads if not thread.is_helper}

    def _pause(self) -> float | None:
        for name, thread in self._threads().items():
            viewer = self._viewers.get(name, Viewer())
            if not viewer.terminal and (thread.port or thread.state.doing is Doing.WAITING):
                return _POLL_SECONDS
        return None

    def _daemon_changed(self) -> None:
        seen = {
            name: (thread.port_known, thread.port, thread.state.doing is Doing.WAITING)
            for name, thread in self._threads().items()
        }
        if seen != self._seen:
            self._seen = seen
            self._wake.set()

    def _exited(self, pid: int) -> None:
        if any(each.terminal and each.terminal.pid == pid for each in self._viewers.values()):
            self._wake.set()
