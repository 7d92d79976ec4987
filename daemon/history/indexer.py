"""Keeps the index up to date with the transcripts that were found.

A small change is read at once: in a thread, or in a child process if many files grow at a time. A
large one goes to the backlog, which other children work through, newest first, while the daemon
inserts the previous batch. Two readers may take the same file at once. A step is stored only if the
index still has the state that it started from, and is planned again otherwise.

A search by time gives the highest passage ids first. As the backlog is read backwards in time,
each file gets its ids before it is read: below all others if it is older than all, else above.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from sqlite3 import Connection

from agent_hub.daemon.core import memory
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import MAX_SKIPPED, Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.digest import Digester, Transcript
from agent_hub.daemon.history.index import files, writes
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.model import Progress
from agent_hub.daemon.history.packing import (
    STEP_BYTES,
    FoundFile,
    Key,
    PackedDigest,
    ReadFailure,
    ReadJob,
    pack,
)
from agent_hub.daemon.history.reader import DigestReaders
from agent_hub.daemon.history.search.word_index import NEWEST_FILES, WordIndex

# More than this is not parsed in the daemon, where it would compete with the event loop.
_INLINE_BYTES = 2 * 1024 * 1024
_INLINE_APPENDS = 24
_BATCH_FILES = 200
# Large batches are cheaper, and keep a new line waiting for a fifth of a second. The newest files
# go in small ones, so that little else is read before they are searchable.
_SMALL_BATCH_BYTES, _LARGE_BATCH_BYTES = STEP_BYTES // 2, STEP_BYTES * 2
_BATCHES_AHEAD = 3
# A file is allotted one passage id for this many bytes. One that needs more is put on top instead.
_BYTES_PER_ID = 200
_MAX_IDS_OF_STEP = 2**24
_MIDDLE_ID = 2**40
_IDLE_SECONDS = 1.0


@dataclass(slots=True)
class _Plan:
    job: ReadJob
    ids: range


class Indexer:
    def __init__(
        self,
        index: Index,
        words: WordIndex,
        digesters: Mapping[str, Digester],
        readers: DigestReaders,
        admission: Admission,
        work: WorkQueue,
        health: Health,
        clock: Clock,
    ) -> None:
        self._index, self._words, self._digesters = index, words, digesters
        self._work, self._clock = work, clock
        self._admission, self._health = admission, health
        self._readers = readers
        # Taken from the end, where the newest are.
        self._backlog: dict[Key, _Plan] = {}
        self._reading: list[_Plan] = []
        self._wake = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()
        self._failures: dict[Key, str] = {}
        self._stored = 0
        self._low = self._high = _MIDDLE_ID
        self._oldest: int | None = None
        self.on_stored: Listeners[[IndexEntry]] = Listeners()
        self.on_dropped: Listeners[[]] = Listeners()
        self.on_rounds: Listeners[[]] = Listeners()
        words.is_reading = lambda: bool(self._backlog or self._reading)

    async def load(self) -> None:
        """Start from what the index holds."""
        self._backlog.clear()
        self._stored = await self._index.read(files.count)
        low, high, self._oldest = await self._index.read(files.extent)
        self._low = min(self._low, low or _MIDDLE_ID)
        self._high = max(self._high, (high or 0) + _MAX_IDS_OF_STEP)

    def progress(self, unplanned: int, *, output: bool = False) -> Progress:
        """`unplanned` counts the changes that were seen and have not come here yet."""
        reading = {plan.job.file.key: plan for plan in self._reading}
        plans = (reading | self._backlog).values()
        left = len(plans) + unplanned + self._words.unsearchable(output=output)
        total = max(self._stored + sum(plan.job.base is None for plan in plans), min(left, 1))
        return Progress(done=max(total - left, 0), total=total)

    def waiting(self, sdk_uuid: str | None = None) -> list[FoundFile]:
        """List the files in the backlog, or only those of one session."""
        found = (plan.job.file for plan in (*self._backlog.values(), *self._reading))
        return [file for file in found if sdk_uuid in (None, file.transcript.sdk_uuid)]

    def unread(self, sdk_uuid: str) -> int:
        """Count the bytes of a session's files that wait in the backlog."""
        jobs = (plan.job for plan in (*self._backlog.values(), *self._reading))
        return sum(job.unread for job in jobs if job.file.transcript.sdk_uuid == sdk_uuid)

    def failure(self, agent: str, sdk_uuid: str) -> str | None:
        """Say why a chat's own file could not be read."""
        return self._failures.get((agent, sdk_uuid, ""))

    async def wait_idle(self) -> None:
        """Wait until all is read, and all but tool output is searchable."""
        await self._idle.wait()
        await self._words.wait_for_messages()

    async def update(self, found: Iterable[FoundFile], *, now: bool = False) -> None:
        """Index these files. With `now`, all is stored on return, however much it is."""
        plans = await self._plans_for(found)
        while plans:
            if now:
                plans = await self._step_now(plans)
                continue
            small, later = _split(plans, _INLINE_BYTES, at_least_one=False)
            self._postpone(later)
            if not small:
                return
            if sum(plan.job.base is not None for plan in small) > _INLINE_APPENDS:
                results = await self._readers.appends.read([plan.job for plan in small])
            else:
                results = await self._read_inline(small)
            plans = await self._store(small, results)

    async def begin(self, found: Iterable[FoundFile]) -> None:
        """Store one step of each of these files now, and leave the rest to the backlog."""
        for plan in await self._plans_for(found):
            self._postpone(await self._step_now([plan]) if plan.job.anew else [plan])

    async def _plans_for(self, found: Iterable[FoundFile]) -> list[_Plan]:
        found = [file for file in found if self._admission.wants(file)]
        # A stub must not take the place of a file that waits in the backlog.
        stubs = [file.key for file in found if file.stub]
        found += [self._backlog[key].job.file for key in stubs if key in self._backlog]
        jobs = await self._index.read(files.jobs_for, found) if found else {}
        return self._plan(jobs.values())

    async def _step_now(self, plans: list[_Plan]) -> list[_Plan]:
        """Read and store one batch, and give the plans that remain."""
        batch, later = _split(plans, STEP_BYTES, at_least_one=True)
        try:
            if sum(plan.job.unread for plan in batch) > _INLINE_BYTES:
                results = await self._readers.requests.read([plan.job for plan in batch])
            else:
                results = await self._read_inline(batch)
            return await self._store(batch, results) + later
        except BaseException:
            self._postpone(plans)  # they were taken from the backlog
            raise

    async def drop(self, transcripts: list[Transcript]) -> None:
        """Remove what was read from these files, unless another copy has taken their place."""
        await self._index.write(writes.remove_paths, transcripts)
        self.on_dropped.notify()
        self._stored = await self._index.write(files.count)

    async def erase(self, sessions: list[tuple[str, str]]) -> int:
        """Leave no word of these sessions in the index's files, and count their transcripts."""
        erased = await self._index.write(writes.erase, sessions)
        self.on_dropped.notify()
        self._stored = await self._index.write(files.count)
        await self._index.tidy()
        await self._words.erase()
        return erased

    async def expect_backlog(self) -> None:
        """Start the readers ahead of their work. `run` ends them if none comes."""
        # A reader that fails to start is started again for its first batch, which reports the
        # error.
        with contextlib.suppress(Unavailable):
            await self._readers.backlog.start()

    async def run(self) -> None:
        """Work through the backlog whenever there is one."""
        while True:
            if not self._backlog and not self._readers.backlog.running:
                self._idle.set()
                self._wake.clear()
                await self._wake.wait()
            try:
                await self._drain()
            finally:
                self._postpone(self._reading)
                self._reading = []
                await self._readers.backlog.close()
            self._backlog = dict(self._backlog)  # a dict never shrinks
            await self._release_memory()

    async def _release_memory(self) -> None:
        await self._index.tidy()
        await self._work.run("memory", "Releasing memory", memory.trim)

    async def _drain(self) -> None:
        """Store the batches in order while later ones are read."""
        ahead: deque[tuple[list[_Plan], asyncio.Task[list[PackedDigest | ReadFailure]]]] = deque()
        taken = 0

        def read_ahead() -> None:
            nonlocal taken
            while self._backlog and len(ahead) < _BATCHES_AHEAD:
                if taken < NEWEST_FILES:
                    batch = self._take_batch(_SMALL_BATCH_BYTES, NEWEST_FILES - taken)
                else:
                    batch = self._take_batch(_LARGE_BATCH_BYTES, _BATCH_FILES)
                taken += len(batch)
                reading = self._readers.backlog.read([plan.job for plan in batch])
                ahead.append((batch, group.create_task(reading, name="backlog batch")))

        try:
            async with asyncio.TaskGroup() as group:
                while ahead or self._backlog or await self._wait_for_more():
                    read_ahead()
                    if not ahead:
                        continue
                    results = await ahead[0][1]
                    batch, _ = ahead.popleft()
                    read_ahead()
                    again = await self._store(batch, results)
                    del self._reading[: len(batch)]
                    self._postpone(again)
        except ExceptionGroup as failures:  # health shows the cause, such as a full disk
            raise failures.exceptions[0] from None

    async def _wait_for_more(self) -> bool:
        """Wait a moment for more work, so that a steady load does not keep restarting children."""
        self._wake.clear()
        self._idle.set()
        self._words.wake()
        return await wait_for_event(self._clock, self._wake, _IDLE_SECONDS)

    def _take_batch(self, most_bytes: int, most_files: int) -> list[_Plan]:
        batch: list[_Plan] = []
        size = 0
        while self._backlog and size < most_bytes and len(batch) < most_files:
            batch.append(self._backlog.popitem()[1])
            size += batch[-1].job.unread
        self._reading += batch
        return batch

    def _postpone(self, plans: list[_Plan]) -> None:
        for plan in reversed(plans):
            self._backlog.pop(plan.job.file.key, None)
            self._backlog[plan.job.file.key] = plan
            self._idle.clear()
            self._wake.set()

    def _plan(self, jobs: Iterable[ReadJob]) -> list[_Plan]:
        """Allot passage ids, and give the plans newest first."""
        jobs = sorted(jobs, key=lambda job: job.file.stamp.mtime_ns)
        oldest = self._oldest
        older = [job for job in jobs if oldest is None or job.file.stamp.mtime_ns < oldest]
        plans = [_Plan(job, self._ids_above(_ids_for(job))) for job in jobs[len(older) :]][::-1]
        for job in reversed(older):
            self._low -= _ids_for(job)
            self._oldest = job.file.stamp.mtime_ns
            plans.append(_Plan(job, range(self._low, self._low + _ids_for(job))))
        for plan in plans:
            before = self._backlog.pop(plan.job.file.key, None)
            if before and before.job.file == plan.job.file:
                plan.ids = before.ids
        return plans

    def _ids_above(self, count: int) -> range:
        self._high += count
        return range(self._high - count, self._high)

    async def _read_inline(self, plans: list[_Plan]) -> list[PackedDigest | ReadFailure]:
        def read() -> list[PackedDigest | ReadFailure]:
            return [pack(self._digesters[plan.job.file.agent], plan.job) for plan in plans]

        first = plans[0].job.file.transcript.location
        try:
            return await self._work.run(first, f"Indexing {first}", read)
        except Unavailable:  # a child process can be killed, and finds which file is at fault
            return await self._readers.appends.read([plan.job for plan in plans])

    async def _store(
        self, plans: list[_Plan], results: list[PackedDigest | ReadFailure]
    ) -> list[_Plan]:
        """Store the steps taken, and give those that must follow."""
        read: dict[Key, _Plan] = {}
        steps: list[tuple[ReadJob, PackedDigest, int]] = []
        for plan, result in zip(plans, results, strict=True):
            self._note(plan.job.file, result)
            if isinstance(result, PackedDigest):
                needed = result.passages
                ids = plan.ids if needed <= len(plan.ids) else self._ids_above(needed)
                plan.ids, read[plan.job.file.key] = ids[needed:], plan
                steps.append((plan.job, result, ids.start))
        if not steps:
            return []
        now = self._clock.now()
        entries = [replace(entry, at=now) for entry in await self._admission.admit(steps)]
        stored, following, count = await self._index.write(_commit, entries, self._admission)
        self._stored = self._stored if count is None else count
        for entry in stored:
            self.on_stored.notify(entry)
        if any(entry.packed and entry.packed.digest.rounds for entry in stored):
            self.on_rounds.notify()
        return [_Plan(job, read[key].ids) for key, job in following.items()]

    def _note(self, file: FoundFile, result: PackedDigest | ReadFailure) -> None:
        why = result.why if isinstance(result, ReadFailure) and not result.gone else None
        self._health.skip(file.transcript.location, why)
        self._failures.pop(file.key, None)
        if why and len(self._failures) < MAX_SKIPPED:
            self._failures[file.key] = why


def _split(plans: list[_Plan], room: int, *, at_least_one: bool) -> tuple[list[_Plan], list[_Plan]]:
    """Choose about `room` bytes to read at once, and give the rest too.

    New lines go ahead of a large file. Old history keeps its order, so that an index which was cut
    short holds the newest.
    """
    inline: list[_Plan] = []
    later: list[_Plan] = []
    for plan in plans:
        in_turn = not later or plan.ids.start >= _MIDDLE_ID
        if (plan.job.unread <= room and in_turn) or (at_least_one and not inline):
            room -= plan.job.unread
            inline.append(plan)
        else:
            later.append(plan)
    return inline, later


def _commit(
    db: Connection, entries: list[IndexEntry], admission: Admission
) -> tuple[list[IndexEntry], dict[Key, ReadJob], int | None]:
    """Give the entries stored, the jobs that remain, and the count of files if it changed."""
    # A session may have been forgotten since its file was read.
    entries = [entry for entry in entries if admission.wants(entry.job.file)]
    entries.sort(key=lambda entry: entry.first)  # rising keys fill the pages best
    stored, unfinished = [], []
    for entry, taken in zip(entries, writes.store(db, entries), strict=True):
        if taken:
            stored.append(entry)
        if not taken or (entry.packed and entry.packed.digest.more):
            unfinished.append(entry.job.file)
    added = any(entry.job.base is None for entry in stored)
    return stored, files.jobs_for(db, unfinished), files.count(db) if added else None


def _ids_for(job: ReadJob) -> int:
    return job.unread // _BYTES_PER_ID + 8
