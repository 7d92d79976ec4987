"""Keeps the word index in step with the bundles in `index.db`, and reads from it.

A commit costs threads and a dozen files, so a few new lines wait in the queue until a search needs
them. More is written unasked, by a child process. `index.db` holds the number of the last commit.
If the word index has another, as after a kill between the two writes, it is built again.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError

from agent_hub.daemon.core.clock import Clock, Timer, deadline, wait_for_event
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.memory import MemoryTrimmer
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.core.workers import ChildFailed, Worker
from agent_hub.daemon.history.index import passages
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.search import folder
from agent_hub.daemon.history.search.model import (
    Backlog,
    Batch,
    Places,
    SearchRequest,
    WordIndexDamaged,
    WordIndexFailed,
)

if TYPE_CHECKING:
    from agent_hub.daemon.history.search.ranking import WordReader
    from agent_hub.daemon.history.search.writer import WordWriter

# Takes the folder, a batch or None to finish, and the number of threads. Gives the commit, or None
# if a bundle is damaged.
WordWorker = Worker[tuple[Path, Batch | None, int], int | None]

# Up to this much waits for a search, which it delays by some hundredths of a second.
_FEW_CHARS, _FEW_REMOVALS = 400_000, 2000
# A larger batch needs less merging, and keeps a new line waiting longer.
_BATCH_CHARS = 48_000_000
# Each commit writes its own dictionary, so many small ones cost more than twice as much as a few.
# While a backlog is read there is one for each half of the newest files, and else one at this pace.
NEWEST_FILES, _PACE_SECONDS = 200, 2.0
_IDLE_SECONDS, _MAPPED_SECONDS, _CATCH_UP_SECONDS = 1.0, 2.0, 5.0
log = logging.getLogger(__name__)


class WordIndex:
    def __init__(
        self, path: Path, index: Index, worker: WordWorker, work: WorkQueue, clock: Clock
    ) -> None:
        self.path, self._index, self._worker = path, index, worker
        self._work, self._clock = work, clock
        self.backlog = Backlog(commit=None)
        # A backlog is being read. Tool output waits, so that all messages are searchable before it.
        self.is_reading: Callable[[], bool] = lambda: False
        self._writer: WordWriter | None = None
        self._reader: tuple[int, WordReader] | None = None
        self._unmap_timer: Timer | None = None
        self._lock, self._wake, self._changed = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        self._wanted = self._failing = self._child_has_written = False
        self._deletions = self._files_written = 0
        self._written_at = clock.monotonic()
        self._trimmer = MemoryTrimmer()
        index.on_written(self._note)
        index.on_emptied(lambda: self._note(Backlog(commit=None)))

    def wake(self) -> None:
        if self._is_due() or self._is_large():
            self._wake.set()

    def unsearchable(self, *, output: bool) -> int:
        """Count the files that a search would miss. It first writes a small backlog itself."""
        waiting = self.backlog.messages, self.backlog.output
        few = 0 if self._failing else _FEW_CHARS
        behind = [each.files for each in waiting[: 1 + output] if each.chars > few]
        return max(*behind, 0, self.backlog.commit is None)

    async def wait_for_messages(self) -> None:
        while self.unsearchable(output=False) and not self._failing:
            await self._changed.wait()

    async def expect_backlog(self) -> None:
        """Start the child ahead of its work. `run` ends it if none comes."""
        with contextlib.suppress(Unavailable):  # its first batch reports the error
            await self._worker.start()

    async def run(self) -> None:
        self._failing = False
        try:
            async with self._lock:
                await self._refresh()
                await self._check_commit()
            while True:
                is_busy = self._writer or self._worker.running or self.is_reading()
                seconds = _IDLE_SECONDS if is_busy else None
                if not (
                    await wait_for_event(self._clock, self._wake, seconds) or self.is_reading()
                ):
                    await self._rest()
                self._wake.clear()
                if self._is_due():
                    async with self._lock:
                        await self._step()
        except Exception:
            self._failing = True
            self._note(self.backlog)
            await self._worker.close()
            raise

    async def close(self) -> None:
        await self._worker.close()

    async def check(self) -> bool:
        """Look for damage, and tell whether the word index is now being built again."""
        before = self._deletions
        why = await self._work.run("check", f"Checking {self.path}", folder.damage, self.path)
        if why and before == self._deletions:
            await self._give_up(why)
        return bool(why)

    async def erase(self) -> None:
        """Delete the files now, if a write to `index.db` has given them up."""
        async with self._lock:
            if self.backlog.commit is None:
                await self._delete()
        with contextlib.suppress(TimeoutError):
            async with deadline(self._clock, _CATCH_UP_SECONDS):
                await self.wait_for_messages()

    async def catch_up(self, *, output: bool) -> None:
        """Have a small backlog written before a search."""
        if not self._lacks_a_few(output):
            return
        with contextlib.suppress(TimeoutError):
            async with deadline(self._clock, _CATCH_UP_SECONDS):
                # The commit under way may have begun before the last lines came.
                for _ in range(2):
                    commit = self.backlog.commit
                    while self._lacks_a_few(output) and self.backlog.commit == commit:
                        self._wanted = True
                        self._wake.set()
                        await self._changed.wait()

    async def search(self, request: SearchRequest) -> Places:
        """Give a page. Damage gives nothing, and starts a rebuild."""
        if not (commit := self.backlog.commit):
            return Places([])
        before = self._deletions
        try:
            return await self._work.run("search", "The search", self._search, commit, request)
        except WordIndexFailed as error:
            if before == self._deletions and not await self._is_damage(error):
                raise
            return Places([])
        finally:
            if self._unmap_timer:
                self._unmap_timer.cancel()
            self._unmap_timer = self._clock.call_later(_MAPPED_SECONDS, self._unmap)
            if before != self._deletions:
                self._unmap()

    def _note(self, backlog: Backlog) -> None:
        self.backlog = backlog
        self._changed.set()
        self._changed = asyncio.Event()
        self.wake()

    async def _refresh(self) -> None:
        """Every write tells the backlog, in the order of the writes."""
        await self._index.write(lambda _: None)

    def _search(self, commit: int, request: SearchRequest) -> Places:
        from agent_hub.daemon.history.search.ranking import WordReader

        if not (opened := self._reader) or opened[0] != commit:
            opened = self._reader = commit, WordReader(self.path)
        return opened[1].search(request, self._clock.now())

    def _unmap(self) -> None:
        """Give back the mapped pages, and end the thread with which tantivy watches its files."""
        self._reader = None
        self._trimmer.soon()

    def _lacks_a_few(self, output: bool) -> bool:
        backlog = self.backlog
        if self._failing or backlog.messages.chars > _FEW_CHARS:
            return False
        few_outputs = output and 0 < backlog.output.chars <= _FEW_CHARS
        is_void = backlog.commit is None
        return bool(backlog.messages.chars or backlog.removals or few_outputs or is_void)

    def _takes_output(self) -> bool:
        return self.backlog.output.chars <= _FEW_CHARS or not self.is_reading()

    def _is_large(self) -> bool:
        backlog = self.backlog
        chars = max(backlog.messages.chars, backlog.output.chars * self._takes_output())
        return chars > _FEW_CHARS or backlog.removals > _FEW_REMOVALS

    def _is_due(self) -> bool:
        if self._wanted or self.backlog.commit is None:
            return True
        return self._is_large() and not (self.is_reading() and self._is_early())

    def _is_early(self) -> bool:
        newest_left = NEWEST_FILES - self._files_written
        if 0 < min(newest_left, NEWEST_FILES // 2) <= self.backlog.messages.files:
            return False
        return self._clock.monotonic() < self._written_at + _PACE_SECONDS

    async def _step(self) -> None:
        await self._check_commit()
        # Many messages, or a few that a search needs, don't wait for a batch of tool output.
        is_urgent = self._wanted or self.backlog.messages.chars > _FEW_CHARS
        alone = is_urgent and self.backlog.output.chars > _FEW_CHARS
        self._wanted, by_child = False, self._worker.running or self._is_large()
        self._files_written += self.backlog.messages.files
        self._written_at = self._clock.monotonic()
        before, batch = (
            self.backlog.commit,
            await self._index.read(
                passages.next_batch,
                _BATCH_CHARS if by_child else 3 * _FEW_CHARS,
                output=self._takes_output() and not alone,
            ),
        )
        if before is None or not (batch.added or batch.removed):
            await self._refresh()
            return
        try:
            commit = await (self._write_in_child if by_child else self._write_here)(batch)
        except (WordIndexFailed, ChildFailed) as error:
            if not await self._is_damage(error):
                raise
            return
        if commit is None:
            await self._index.discard("a bundle of passages is damaged")
        else:
            await self._index.write(passages.mark_indexed, batch, before, commit)

    async def _write_in_child(self, batch: Batch) -> int | None:
        await self._close_writer()
        self._child_has_written = True
        # A second thread costs a quarter more processor time. It pays once the readers no longer
        # need their cores.
        threads = 1 if self.is_reading() else 2
        return await self._worker.ask(f"Writing {self.path}", (self.path, batch, threads))

    async def _write_here(self, batch: Batch) -> int | None:
        def write() -> int | None:
            from agent_hub.daemon.history.search.writer import WordWriter

            self._writer = self._writer or WordWriter(self.path)
            try:
                return self._writer.write(batch)
            except DecodeError:
                return None

        return await self._work.run("write", f"Writing {self.path}", write)

    async def _close_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            await self._work.run("write", f"Writing {self.path}", writer.close)

    async def _rest(self) -> None:
        async with self._lock:
            await self._close_writer()
            if self._worker.running:
                await self._worker.ask(f"Writing {self.path}", (self.path, None, 0))
                await self._worker.close()
                await self._index.tidy()
        self._trimmer.soon()

    async def _check_commit(self) -> None:
        if (known := self.backlog.commit) is not None:
            held = await self._work.run(
                "write", f"Reading {self.path}", folder.last_commit, self.path
            )
            if held != known:
                await self._give_up("it is not in step with index.db")
        if self.backlog.commit is None:
            await self._delete()

    async def _is_damage(self, error: Unavailable) -> bool:
        if not isinstance(error, WordIndexDamaged):
            return await self.check()
        await self._give_up(str(error))
        return True

    async def _give_up(self, why: str) -> None:
        log.warning("Rebuilding %s: %s", self.path, why)
        await self._index.write(passages.start_over)

    async def _delete(self) -> None:
        """No writer may be left that could merge the old words into a new file."""
        self._deletions += 1
        with contextlib.suppress(WordIndexFailed):
            await self._close_writer()
        if self._child_has_written:
            await self._worker.close()
        self._unmap()
        try:
            await self._work.run("write", f"Deleting {self.path}", folder.delete, self.path)
        except OSError as error:
            raise Unavailable(f"Can't delete {self.path}: {error.strerror}.") from error
        await self._index.write(passages.queue_all)
        await self._index.tidy()
