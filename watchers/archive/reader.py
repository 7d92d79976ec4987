"""Opens archived chats for their adapters. What is unpacked for that is wiped soon after."""

import contextlib
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.digest import Digester, Transcript
from agent_hub.daemon.history.listings import Spawn
from agent_hub.daemon.history.packing import STEP_BYTES, Key
from agent_hub.watchers.archive.store import ArchiveStore
from agent_hub.watchers.archive.unpacking import (
    CopyVersion,
    UnpackedFile,
    unpack,
    unpack_ancestors,
    versions_of,
)

# How long an unpacked chat stays after its last page was asked for.
_KEPT_SECONDS = 120.0
DAMAGE = "its end is damaged, so only the start of the chat can be read"


@dataclass(frozen=True, slots=True)
class _Opened:
    version: CopyVersion
    file: UnpackedFile
    state: bytes


class ArchiveReader:
    def __init__(
        self,
        store: ArchiveStore,
        digesters: Mapping[str, Digester],
        is_forgotten: Callable[[str, str], bool],
        work: WorkQueue,
        health: Health,
        clock: Clock,
        spawn: Spawn,
    ) -> None:
        self._store, self._digesters, self._is_forgotten = store, digesters, is_forgotten
        self._work, self._health, self._clock, self._spawn = work, health, clock, spawn
        # Both by scratch folder. The first is only used under the session's lock.
        self._opened: dict[Path, _Opened] = {}
        self._timers: dict[Path, Timer] = {}

    async def open(self, key: Key, version: int | None = None) -> tuple[Transcript, bytes]:
        """Give a plain file of a transcript, and the adapter's state from reading all of it."""
        folder = self._store.unpacked.joinpath(*key[:2], f"read-{version or 0}-{key[2]}")
        self._wipe_later(key, folder)
        what = f"Unpacking the archived chat {key[1]}"
        try:
            opened = await self._work.run(key[1], what, self._open, key, version, folder)
        except OSError as error:
            raise Unavailable(f"{what} failed in {folder}: {error.strerror}.") from error
        finally:
            self._wipe_later(key, folder)
        self._health.skip(opened.file.copy.path, DAMAGE if opened.file.damaged else None)
        return opened.file.transcript, opened.state

    def find(self, key: Key, version: int | None) -> CopyVersion:
        """Give a version by its number, or else the newest. It blocks."""
        if version is None:
            if copies := self._store.copies(key):
                return CopyVersion(copies[-1])
            raise NotFound(f"The archive holds no copy of {key[2] or key[1]}.")
        versions = versions_of(self._store, key)
        if not 1 <= version <= len(versions):
            raise NotFound(
                f"There is no version {version}: the archive holds {len(versions)} of this chat."
            )
        return versions[version - 1][0]

    async def wipe_all(self) -> None:
        """Delete all that was unpacked, also by a daemon that was killed."""
        if (folder := self._store.unpacked).exists():
            await self._work.run("wipe", f"Deleting {folder}", shutil.rmtree, folder, True)

    def _open(self, key: Key, number: int | None, folder: Path) -> _Opened:
        with self._store.lock(key[:2]):
            if self._is_forgotten(*key[:2]):
                raise NotFound(f"{key[1]} was removed by `agent-hub forget`.")
            version, held = self.find(key, number), self._opened.get(folder)
            if held and held.version == version and os.path.exists(held.file.transcript.path):
                return held
            [file] = unpack(self._store, [version], folder)
            unpack_ancestors(self._store, key, folder)
            # The state in the index is of another file, which an adapter may notice.
            digest = self._digesters[key[0]]
            found = digest(file.transcript, None, STEP_BYTES)
            while found.more:
                before, found = found.state, digest(file.transcript, found.state, STEP_BYTES)
                if found.state == before:
                    break
            self._opened[folder] = _Opened(version, file, found.state)
            return self._opened[folder]

    def _wipe_later(self, key: Key, folder: Path) -> None:
        def due() -> None:
            del self._timers[folder]
            job = self._work.run(key[1], f"Emptying {folder}", self._wipe, key, folder)
            self._spawn("unpacked chat", job)

        if timer := self._timers.get(folder):
            timer.cancel()
        self._timers[folder] = self._clock.call_later(_KEPT_SECONDS, due)

    def _wipe(self, key: Key, folder: Path) -> None:
        """The transcript stays as an empty file, since a page's cursor may hold its inode."""
        with self._store.lock(key[:2]):
            if folder in self._timers:  # it was opened again meanwhile
                return
            opened = self._opened.pop(folder, None)
            for parent, _, names in os.walk(folder):
                for path in (os.path.join(parent, name) for name in names):
                    with contextlib.suppress(FileNotFoundError):
                        if opened and path == opened.file.transcript.path:
                            os.truncate(path, 0)
                        else:
                            os.unlink(path)
