"""Decides when each transcript is copied into the archive.

What an agent has just written is copied within a moment. Older history waits until the index has
caught up, since search needs the processor first.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable

from agent_hub.daemon.archive import rows
from agent_hub.daemon.core.clock import Clock, deadline, wait_for_event
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.memory import MemoryTrimmer
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import CopyOrigin, FoundFile
from agent_hub.daemon.history.retention_store import SessionKey
from agent_hub.watchers.archive.copier import Copier, Unreadable
from agent_hub.watchers.archive.pruner import ArchivePruner
from agent_hub.watchers.archive.update import StillWritten

# A file that changed this lately is being written to.
_FRESH_SECONDS = 5.0
# Appends are gathered for this many times as long as the last round took. Rewriting costs more
# than appending, so this also bounds what an agent that always rewrites its file can cost.
_REST_FACTOR, _LEAST_REST, _MOST_REST = 20, 0.15, 5.0
# This long after its last change, a file is compared as a whole, and its frames are joined.
_QUIET_SECONDS = 300.0
_BATCH_BYTES, _BATCH_FILES = 16 * 1024 * 1024, 200
# A batch waits at most this long for the index, which a steady load may never let rest.
_YIELD_SECONDS = 60.0

Queue = dict[str, FoundFile]


class ArchiveWriter:
    def __init__(
        self,
        copier: Copier,
        pruner: ArchivePruner,
        wants: Callable[[FoundFile], bool],
        exclusion: Exclusion,
        index: Index,
        indexer: Indexer,
        work: WorkQueue,
        health: Health,
        clock: Clock,
    ) -> None:
        self._copier, self._pruner, self._wants, self._exclusion = copier, pruner, wants, exclusion
        self._index, self._indexer = index, indexer
        self._work, self._health, self._clock = work, health, clock
        # Each by location. The backlog is taken from its end.
        self._fresh: Queue = {}
        self._backlog: Queue = {}
        self._unchecked: dict[str, tuple[float, FoundFile]] = {}
        self._in_progress, self._swept = 0, False
        self._wake_fresh, self._wake_backlog = asyncio.Event(), asyncio.Event()
        self._trimmer = MemoryTrimmer()

    def pending(self) -> int:
        return len(self._fresh) + len(self._backlog) + self._in_progress + (not self._swept)

    def found(self, changed: Iterable[FoundFile]) -> None:
        """Take files that may differ from their copies."""
        since = (self._clock.now() - _FRESH_SECONDS) * 1e9
        for file in sorted(changed, key=lambda file: file.stamp.mtime_ns):
            if file.origin is not CopyOrigin.AGENT or not self._wants(file):
                continue
            place = file.transcript.location
            if file.stamp.mtime_ns >= since and len(self._fresh) < _BATCH_FILES * 2:
                self._backlog.pop(place, None)
                self._fresh[place] = file
                self._wake_fresh.set()
            else:
                self._backlog[place] = file
                self._wake_backlog.set()

    def stored(self, entry: IndexEntry) -> None:
        if entry.packed is None:
            self._pruner.exclude(entry.job.file.key)
        else:
            self.found([entry.job.file])

    async def keep(self, session: SessionKey) -> None:
        """Copy all of a session, as a task now refers to it."""
        self.found(await self._index.read(files.of_session, *session))

    async def sweep(self) -> None:
        """Compare all that the index holds, for what changed while no copy could be made."""
        held = await self._index.read(rows.originals)
        queued = self._fresh.keys() | self._backlog.keys()
        self.found(file for file in held if file.transcript.location not in queued)
        self._swept = True

    async def run_fresh(self) -> None:
        rest = _LEAST_REST
        while True:
            if not self._fresh:
                self._wake_fresh.clear()
                first = next(iter(self._unchecked.values()), None)
                seconds = first and max(first[0] - self._clock.monotonic(), 0)
                await wait_for_event(self._clock, self._wake_fresh, seconds)
            await self._clock.sleep(rest)
            started = self._clock.monotonic()
            await self.flush()
            await self._check_quiet()
            took = self._clock.monotonic() - started
            rest = min(max(took * _REST_FACTOR, _LEAST_REST), _MOST_REST)

    async def flush(self) -> None:
        """Copy what was written lately."""
        batch, self._fresh = self._fresh, {}
        due = self._clock.monotonic() + _QUIET_SECONDS
        for place, file in batch.items():
            self._unchecked.pop(place, None)
            self._unchecked[place] = due, file
        # A chat that does not fit would be copied and dropped again at each of its lines.
        fitting = [file for file in batch.values() if not self._pruner.left_out.get(file.key[:2])]
        await self._copy(fitting, "fresh")

    async def run_backlog(self) -> None:
        while True:
            while not self._backlog:
                self._wake_backlog.clear()
                await self._wake_backlog.wait()
            with contextlib.suppress(TimeoutError):
                async with deadline(self._clock, _YIELD_SECONDS):
                    await self._indexer.wait_idle()
            batch: list[FoundFile] = []
            size = 0
            while self._backlog and size < _BATCH_BYTES and len(batch) < _BATCH_FILES:
                batch.append(self._backlog.popitem()[1])
                size += batch[-1].stamp.size
            await self._copy(batch, "backlog")
            self._backlog = self._backlog or {}  # a dict never shrinks
            self._trimmer.soon()

    async def _check_quiet(self) -> None:
        now = self._clock.monotonic()
        due = [place for place, (at, _) in self._unchecked.items() if at <= now]
        if due:
            await self._copy([self._unchecked.pop(place)[1] for place in due], "fresh", quiet=True)
            self._trimmer.soon()

    async def _copy(self, batch: list[FoundFile], lane: str, *, quiet: bool = False) -> None:
        """If the archive can't be written, the loop fails and is started again after a pause."""
        self._in_progress += len(batch)
        try:
            if wanted := await self._admitted(batch):
                what = f"Archiving {wanted[0].transcript.location}"
                outcomes = await self._work.run(lane, what, self._copy_each, wanted, quiet)
                await self._note(wanted, outcomes)
        except BaseException:
            queue = self._fresh if lane == "fresh" else self._backlog
            for file in reversed(batch):
                queue.setdefault(file.transcript.location, file)
            raise
        finally:
            self._in_progress -= len(batch)

    async def _admitted(self, batch: list[FoundFile]) -> list[FoundFile]:
        """With `exclude`, a file waits until the index has found where its session ran."""
        if self._exclusion.globs and batch:
            known = await self._index.read(rows.admitted, [file.key for file in batch])
            batch = [file for file in batch if file.key in known]
            batch = [file for file in batch if not self._exclusion.covers(file.transcript.path)]
        fitting = []
        for file in batch:
            if self._pruner.would_drop(file):
                self._pruner.left_out.setdefault(file.key[:2], False)
            else:
                fitting.append(file)
        return fitting

    def _copy_each(self, batch: list[FoundFile], quiet: bool) -> list[int | Exception]:
        outcomes: list[int | Exception] = []
        for file in batch:
            try:
                outcomes.append(self._copier.copy(file, quiet=quiet))
            except (Unreadable, StillWritten, OSError) as error:
                outcomes.append(error)
        return outcomes

    async def _note(self, batch: list[FoundFile], outcomes: list[int | Exception]) -> None:
        failures = []
        for file, outcome in zip(batch, outcomes, strict=True):
            place = file.transcript.location
            why = f"it can't be archived: {outcome}" if isinstance(outcome, Unreadable) else None
            self._health.skip(f"{place} (archive)", why)
            if isinstance(outcome, StillWritten):
                self._fresh.setdefault(place, file)
                self._wake_fresh.set()
            elif isinstance(outcome, OSError):
                failures.append(outcome)
            elif isinstance(outcome, int):
                self._pruner.grew(outcome)
                if self._pruner.left_out.pop(file.key[:2], None) is not None:
                    await self.keep(file.key[:2])  # it is back, so its older files are too
        if failures:
            raise Unavailable(
                f"Can't write to the archive: {failures[0].strerror}. What it holds is safe, and "
                "it catches up by itself."
            )
