"""Presence records, in the hub's home and in each known project's `.coding-os/`."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.presence.identity import Identity, is_name
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.formats.coding_os.layout import StateFolders
from agent_hub.watchers.formats.coding_os.record import read_record
from agent_hub.watchers.formats.coding_os.workflow import Workflows


class RecordPresence:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context

    async def run(self, ready: Callable[[], None]) -> None:
        context = self._context
        folders = StateFolders(
            context.home, context.projects, context.watcher, partial(_Records, context)
        )
        with contextlib.closing(folders):
            ready()
            await asyncio.Event().wait()


class _Records:
    """The records of one state folder. `project` is None for the hub's own home."""

    def __init__(self, context: AdapterContext, folder: Path, project: str | None) -> None:
        self._context, self._project = context, project
        self._agent = folder.name if project and is_name(folder.name) else None
        self._sessions = folder / "sessions"
        self._workflows = Workflows(context, folder, has_panels=project is not None)
        self._unsubscribe = context.sessions.on_reaped(self._reaped)
        self._watch = context.watcher.watch(self._sessions, self._record)

    def close(self) -> None:
        self._unsubscribe()
        self._watch.close()
        self._workflows.close()

    def _record(self, path: Path) -> None:
        if path.suffix != ".json" or path.name.startswith("."):
            return
        sessions, health = self._context.sessions, self._context.health
        try:
            subject, record = read_record(path, self._agent, self._project)
        except FileNotFoundError:
            health.skip(path, None)
            sessions.withdraw(str(path))
        except (OSError, HubError) as error:
            health.skip(path, str(error))
        else:
            health.skip(path, None)
            sessions.report(str(path), subject, record)
            self._workflows.follow(subject)

    def _reaped(self, identity: Identity, sources: list[str]) -> None:
        for name in identity.names:
            self._workflows.unfollow(name)
        if self._project is None:  # a project's `.coding-os/` is another program's, and read-only
            for path in map(Path, sources):
                if path.parent == self._sessions:
                    with contextlib.suppress(OSError):
                        path.unlink()
