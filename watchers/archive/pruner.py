"""Deletes from the archive what is excluded or over a limit, and keeps count of its size."""

import asyncio
import math
from collections.abc import Callable

from agent_hub.daemon.archive import rows
from agent_hub.daemon.archive.limits import SessionSize, over_limits
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.settings import ArchiveSettings
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import FoundFile, Key
from agent_hub.daemon.history.retention_store import SessionKey
from agent_hub.watchers.archive.store import ArchiveStore

# Ages are looked at this often, as a timer does not count the time that a laptop sleeps.
_AGE_SECONDS = 3600.0
_DAY_SECONDS = 86_400


class ArchivePruner:
    def __init__(
        self,
        store: ArchiveStore,
        settings: ArchiveSettings,
        exclusion: Exclusion,
        is_kept: Callable[[SessionKey], bool],
        index: Index,
        indexer: Indexer,
        work: WorkQueue,
        clock: Clock,
    ) -> None:
        self._store, self._exclusion, self._is_kept = store, exclusion, is_kept
        self._index, self._indexer, self._work, self._clock = index, indexer, work, clock
        # An archive that is off is left as it is.
        self._max_size = settings.max_size if settings.enabled else None
        self._max_age_days = settings.max_age_days if settings.enabled else None
        # The bytes on disk, or None until they are measured.
        self.size: int | None = None
        # Each session that a limit keeps out, and whether it was dropped for the size.
        self.left_out: dict[SessionKey, bool] = {}
        self._newest_dropped = -math.inf
        self._excluded: set[Key] = set()
        self._wake = asyncio.Event()
        self._busy = True

    def pending(self) -> int:
        return int(self._busy or self._wake.is_set())

    def grew(self, size: int) -> None:
        self.size = None if self.size is None else self.size + size
        if size > 0 and self._max_size and (self.size or math.inf) > self._max_size:
            self._wake.set()

    def measure_again(self) -> None:
        self._wake.set()

    def exclude(self, key: Key) -> None:
        self._excluded.add(key)
        self._wake.set()

    def would_drop(self, file: FoundFile) -> bool:
        """Tell whether a new copy of this file would be over a limit at once."""
        session, changed_at = file.key[:2], file.stamp.mtime_ns / 1e9
        late = changed_at <= max(self._newest_dropped, self._oldest() or -math.inf)
        return late and not self._is_kept(session) and not self._store.folder(session).exists()

    async def run(self) -> None:
        """Start this once it is known which sessions tasks refer to."""
        try:
            if self._exclusion.globs:
                self._excluded.update(await self._index.read(rows.excluded))
                what = "Looking for excluded chats in the archive"
                self._excluded.update(await self._work.run("prune", what, self._excluded_by_path))
            while True:
                self._wake.clear()
                self._busy = True
                await self._prune()
                self._busy = False
                seconds = _AGE_SECONDS if self._max_age_days else None
                await wait_for_event(self._clock, self._wake, seconds)
        except OSError as error:
            raise Unavailable(f"Can't use {error.filename}: {error.strerror}.") from error

    async def _prune(self) -> None:
        for key in list(self._excluded):
            if not self._is_kept(key[:2]):
                await self._remove(key)
            self._excluded.discard(key)
        what = f"Measuring {self._store.root}"
        sizes: list[SessionSize] = await self._work.run("prune", what, self._store.sizes)
        self.size, oldest = sum(each.size for each in sizes), self._oldest()
        dropped = over_limits(sizes, self._is_kept, self._max_size, oldest)
        gone = {each.session for each in dropped}
        stay = (e.changed_at for e in sizes if not (e.session in gone or self._is_kept(e.session)))
        oldest_left = min(stay, default=-math.inf)
        for each in dropped:
            if not self._is_kept(each.session):
                self.left_out[each.session] = oldest is None or each.changed_at >= oldest
                if each.changed_at < oldest_left:
                    self._newest_dropped = max(self._newest_dropped, each.changed_at)
                await self._remove((*each.session, ""))

    def _oldest(self) -> float | None:
        days = self._max_age_days
        return None if days is None else self._clock.now() - days * _DAY_SECONDS

    async def _remove(self, key: Key) -> None:
        """Delete the copies of a subagent, or of a whole chat, and what was indexed from them."""
        if not self._store.folder(key[:2]).exists():
            return
        what = f"Deleting {key[1]} from the archive"
        self.grew(-await self._work.run("prune", what, self._store.remove, key[:2], key[2]))
        held = await self._index.read(rows.archived, *key[:2])
        await self._indexer.drop([file.transcript for file in held if key[2] in ("", file.key[2])])

    def _excluded_by_path(self) -> list[Key]:
        store = self._store
        return [
            key
            for session in store.sessions()
            for key in store.keys(session)
            if self._exclusion.covers(*(copy.state.original.path for copy in store.copies(key)))
        ]
