"""Moves the snapshots of the first release into the archive.

A snapshot is deleted only after its copy was read back and synced, so after a kill at any moment
this starts again and loses nothing. Until then the snapshot itself is read.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.packing import FoundFile
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.watchers.archive.copier import Copier, Unreadable
from agent_hub.watchers.archive.store import ArchiveStore
from agent_hub.watchers.archive.unpacking import holds_all_of
from agent_hub.watchers.transcripts.snapshots import SnapshotStore


class SnapshotMigration:
    def __init__(
        self,
        snapshots: SnapshotStore,
        store: ArchiveStore,
        copier: Copier,
        retention_store: RetentionStore,
        work: WorkQueue,
    ) -> None:
        self._snapshots, self._store, self._copier = snapshots, store, copier
        self._retention_store, self._work = retention_store, work
        self.tried, self.done = asyncio.Event(), False

    async def run(self, drop_missing: Callable[[list[FoundFile]], Awaitable[None]]) -> None:
        try:
            found = await self._work.run("migrate", "Listing snapshots", self._snapshots.all)
            # The release made a snapshot only for a task, and kept it for good.
            await self._retention_store.keep(file.transcript.sdk_uuid for file in found)
            failures = {file: why for file in found if (why := await self._try(file))}
            if moved := [file for file in found if file not in failures]:
                await drop_missing(moved)
            for file, why in failures.items():
                raise Unavailable(f"Can't move {file.transcript.path} into the archive: {why}.")
            await self._work.run("migrate", "Tidying snapshots", self._snapshots.tidy)
            self.done = True
        finally:
            self.tried.set()

    async def _try(self, file: FoundFile) -> str | None:
        """Say why a snapshot could not be moved."""
        try:
            await self._work.run("migrate", f"Moving {file.transcript.path}", self._move, file)
        except OSError as error:
            return error.strerror or str(error)
        except Unreadable as error:
            return str(error)
        return None

    def _move(self, file: FoundFile) -> None:
        with self._store.lock(file.key[:2]), contextlib.suppress(FileNotFoundError):
            if not self._retention_store.is_forgotten(*file.key[:2]):
                self._copier.copy(file, quiet=True)
                if not holds_all_of(self._store, file):
                    raise Unreadable("its copy does not read back the same")
            self._snapshots.delete(file)
