"""Puts archived copies in the index, in the place of originals that are gone.

When an original goes, its row is only pointed at the copy. A copy that the index lacks, as after a
rebuild, is unpacked for the indexer and then deleted again.
"""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from agent_hub.daemon.archive import rows
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile, Key
from agent_hub.daemon.history.retention_store import SessionKey
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.archive.copy_file import make_private_folder
from agent_hub.watchers.archive.reader import DAMAGE
from agent_hub.watchers.archive.store import ArchiveStore, Copy
from agent_hub.watchers.archive.unpacking import CopyVersion, UnpackedFile, unpack
from agent_hub.watchers.transcripts.providers import Providers

# About how much is unpacked at a time.
_BATCH_BYTES, _BATCH_FILES = 96 * 1024 * 1024, 1000


class ArchiveIndexing:
    def __init__(
        self,
        store: ArchiveStore,
        index: Index,
        indexer: Indexer,
        admission: Admission,
        exclusion: Exclusion,
        providers: Providers,
        work: WorkQueue,
        health: Health,
    ) -> None:
        self._store, self._index, self._indexer = store, index, indexer
        self._admission, self._exclusion, self._providers = admission, exclusion, providers
        self._work, self._health = work, health
        # The transcripts that the index may lack, and how many others are being looked at.
        self._missing: set[Key] = set()
        self._in_progress = 0
        self._wake, self._idle = asyncio.Event(), asyncio.Event()
        self._idle.set()

    def pending(self) -> int:
        return len(self._missing) + self._in_progress

    async def wait_idle(self) -> None:
        await self._idle.wait()

    def offer(self, keys: Iterable[Key]) -> None:
        """Index the copies of these transcripts, where the index has nothing better."""
        self._missing.update(keys)
        if self._missing:
            self._idle.clear()
            self._wake.set()

    def stored(self, entry: IndexEntry) -> None:
        """A file without a message never takes the place of a copy that has some."""
        file = entry.job.file
        if file.origin is CopyOrigin.AGENT and _is_empty(file):
            self.offer([file.key])

    async def survey(self) -> None:
        """Offer all that the index neither holds nor is about to read."""
        store = self._store
        with contextlib.suppress(OSError):  # the writer's health says what is wrong
            held = await self._work.run(
                "survey",
                f"Listing {store.root}",
                lambda: {key for session in store.sessions() for key in store.keys(session)},
            )
            if held := held - self._waiting():
                self.offer(held - await self._index.read(rows.keys))

    async def take_over(self, gone: list[FoundFile]) -> list[FoundFile]:
        """Point the rows of these files at their copies, and give those that have no equal one."""

        def equal_copies() -> list[tuple[FoundFile, FoundFile]]:
            return [(file, copy.file) for file in gone if (copy := self._equal_copy(file))]

        moves = await self._work.run("gone", "Looking for archived copies", equal_copies)
        moved = await self._index.write(rows.repoint, moves) if moves else set()
        return [file for file in gone if file.key not in moved]

    async def index_now(self, sdk_uuid: str) -> None:
        """Index what the index lacks of one session, ahead of the rest."""
        if not is_name(sdk_uuid):
            return
        sessions = [(agent, sdk_uuid) for agent in self._providers.working]
        keys = await self._work.run(
            sdk_uuid,
            f"Looking for {sdk_uuid} in the archive",
            lambda: [key for session in sessions for key in self._store.keys(session)],
        )
        await self._index_batch(await self._copies_of(keys), now=True)

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            keys, self._missing = self._missing, set()
            self._in_progress = len(keys)
            try:
                copies = await self._copies_of(keys)
                while copies:
                    self._in_progress = len(copies)
                    await self._index_batch(_take_batch(copies), now=False)
            except BaseException:
                self.offer(keys)
                raise
            finally:
                self._in_progress = 0
            if not self._missing:
                self._idle.set()

    def _equal_copy(self, file: FoundFile) -> Copy | None:
        with self._store.lock(file.key[:2]), contextlib.suppress(OSError):
            for copy in self._store.copies(file.key)[-1:]:
                if copy.state.original.stamp == file.stamp and not copy.state.longer:
                    return copy
        return None

    def _waiting(self) -> set[Key]:
        return {file.key for file in self._indexer.waiting() if not _is_empty(file)}

    async def _copies_of(self, keys: Iterable[Key]) -> list[Copy]:
        """Give the copy of each that may be indexed, the oldest first."""
        keys = [key for key in keys if key[0] in self._providers.working]

        def find() -> list[Copy]:
            found = [copy for key in keys for copy in self._store.copies(key)[-1:]]
            return sorted(found, key=lambda copy: copy.state.original.stamp.mtime_ns)

        copies = await self._work.run("copies", "Reading the archive", find) if keys else []
        return [copy for copy in copies if not self._exclusion.covers(copy.state.original.path)]

    async def _index_batch(self, copies: list[Copy], *, now: bool) -> None:
        if not copies:
            return
        jobs = await self._index.read(files.jobs_for, [copy.file for copy in copies])
        wanted = jobs.keys() - self._waiting()
        if not (copies := [copy for copy in copies if copy.key in wanted]):
            return
        folders: list[Path] = []
        try:
            what = f"Unpacking {copies[0].path}"
            unpacked = await self._work.run(copies[0].key[1], what, self._unpack, copies, folders)
            waiting = self._waiting()  # an original may have come back meanwhile
            moves = [(file, each.copy.file) for file, each in unpacked if file.key not in waiting]
            await self._indexer.update([file for file, _ in moves], now=now)
            if not now:
                await self._indexer.wait_idle()
            await self._index.write(rows.repoint, moves)
            for _, each in unpacked:
                self._health.skip(each.copy.path, DAMAGE if each.damaged else None)
        except OSError as error:
            why = f"Can't unpack archived chats in {self._store.unpacked}: {error.strerror}."
            raise Unavailable(why) from error
        finally:
            await self._work.run("delete", "Deleting unpacked chats", _delete, folders)

    def _unpack(
        self, copies: list[Copy], folders: list[Path]
    ) -> list[tuple[FoundFile, UnpackedFile]]:
        """Adds each folder that it makes to `folders`, so that a failure leaves none behind."""
        by_session: dict[SessionKey, list[CopyVersion]] = defaultdict(list)
        for copy in copies:
            by_session[copy.key[:2]].append(CopyVersion(copy))
        found = []
        for session, wanted in by_session.items():
            with self._store.lock(session), contextlib.suppress(FileNotFoundError):
                if not self._admission.wants(wanted[0].copy.file):
                    continue
                make_private_folder(parent := self._store.unpacked.joinpath(*session))
                folders.append(Path(tempfile.mkdtemp(prefix="index-", dir=parent)))
                for each in unpack(self._store, wanted, folders[-1]):
                    stamp = FileStamp.of(os.stat(each.transcript.path))
                    file = replace(each.copy.file, transcript=each.transcript, stamp=stamp)
                    found.append((file, each))
        return found


def _is_empty(file: FoundFile) -> bool:
    return file.stub or not file.stamp.size


def _take_batch(copies: list[Copy]) -> list[Copy]:
    batch: list[Copy] = []
    size = 0
    while copies and size < _BATCH_BYTES and len(batch) < _BATCH_FILES:
        batch.append(copies.pop())
        size += batch[-1].state.size
    return batch


def _delete(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            folder.parent.rmdir()
