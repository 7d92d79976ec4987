"""Copies one transcript and its side files into the archive. All of it blocks."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile
from agent_hub.daemon.history.provider import ChatProvider, ConversationSource
from agent_hub.watchers.archive.copy_file import CHUNK, CopyState, Original, make_private_folder
from agent_hub.watchers.archive.store import SIDE_HASH_DIGITS, ArchiveStore, state_of
from agent_hub.watchers.archive.update import spooled, update_copy
from agent_hub.watchers.formats.compressed import SUFFIX, is_compressed, open_content
from agent_hub.watchers.formats.jsonl import open_regular

# The archive never takes the last of a disk: it leaves the lesser of these two.
_RESERVE_BYTES, _RESERVE_SHARE = 256 * 1024 * 1024, 0.02
# File times come from a coarse clock.
_TICK_SECONDS = 2.0


class Unreadable(Exception):
    """The fault lies with the original or its adapter, and not with the archive's disk."""


class Copier:
    def __init__(
        self,
        store: ArchiveStore,
        providers: Mapping[str, ConversationSource],
        wants: Callable[[FoundFile], bool],
        clock: Clock,
    ) -> None:
        """`wants` is asked under the session's lock, as it may just have been forgotten."""
        self._store, self._providers, self._wants, self._clock = store, providers, wants, clock

    def copy(self, file: FoundFile, *, quiet: bool = False) -> int:
        """Give the bytes by which the archive grew. Raises Unreadable, StillWritten or OSError."""
        with self._store.lock(file.key[:2]), contextlib.suppress(FileNotFoundError):
            if not self._wants(file):
                return 0
            original = self._describe(file)
            path, state = self._choose(file, original)
            grown = self._copy_side_files(file, original, state)
            if state and _is_same(state.original, original):
                if not (quiet or state.unchecked):
                    return grown
                quiet = True
            original = replace(original, continues=self._continues(file, original, state))
            return grown + self._update(path, file, original, quiet=quiet)
        return 0

    def _describe(self, file: FoundFile) -> Original:
        path, now = file.transcript.path, self._clock.now()
        if file.transcript.key:
            return Original("rows", "", file.stamp, seen_at=now)
        with _blaming_the_original():
            stamp = FileStamp.of(os.stat(path))
        if file.origin is CopyOrigin.HUB:
            return Original("transcript", "", stamp)
        homes = (str(home) for home in self._providers[file.agent].homes)
        home = next((home for home in homes if path.startswith(home + os.sep)), "")
        # What was found as a stub may have got its first message since.
        stub = file.stub and (stamp == file.stamp or self._is_stub(file))
        return Original("transcript", path, stamp, home, stub, now)

    def _is_stub(self, file: FoundFile) -> bool:
        provider = self._providers[file.agent]
        with _blaming_the_original():
            return isinstance(provider, ChatProvider) and provider.is_stub(
                Path(file.transcript.path)
            )

    def _continues(self, file: FoundFile, original: Original, state: CopyState | None) -> str:
        if state and state.size and state.original.path:
            return state.original.continues
        provider = self._providers.get(file.agent)
        if not original.path or not isinstance(provider, ChatProvider):
            return ""
        with _blaming_the_original():
            return provider.continues(Path(original.path)) or ""

    def _choose(self, file: FoundFile, original: Original) -> tuple[Path, CopyState | None]:
        """Find the copy of this very file, which may have been moved or compressed since."""
        held = [(path, state_of(path)) for path in self._store.places(file.key)]
        known = [(path, state, state.original.path) for path, state in held if state]
        plain = original.path.removesuffix(SUFFIX)
        for path, state, was in known:
            if was.removesuffix(SUFFIX) == plain:
                return path, state
        for path, state, was in known:
            same_name = os.path.basename(was.removesuffix(SUFFIX)) == os.path.basename(plain)
            if not was or (same_name and not os.path.exists(was)):
                return path, state
        damaged = (path for path, state in held if state is None)
        return next(damaged, self._store.place(file.key, len(held) + 1)), None

    def _copy_side_files(self, file: FoundFile, own: Original, state: CopyState | None) -> int:
        """They go first, so one that is older than the transcript's copy is already kept."""
        provider, grown = self._providers.get(file.agent), 0
        if not own.path or not isinstance(provider, ChatProvider):
            return 0
        with _blaming_the_original():
            sides = [os.path.normpath(side) for side in provider.side_files(file.transcript)]
        moved = state is None or state.original.path != own.path
        since = 0.0 if state is None or moved else state.original.seen_at - _TICK_SECONDS
        for side in sides:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, Unreadable):
                with _blaming_the_original():
                    status = os.lstat(side)  # a link could lead to anything, such as a key
                if not stat.S_ISREG(status.st_mode) or status.st_ctime < since:
                    continue
                name = os.fsencode(os.path.relpath(side, os.path.dirname(own.path)))
                parts = ("side", hashlib.sha256(name).hexdigest()[:SIDE_HASH_DIGITS], file.key[2])
                path = self._store.folder(file.key[:2]) / f"{'-'.join(filter(None, parts))}.zst"
                original = Original("side", side, FileStamp.of(status), own.home)
                if (held := state_of(path)) is None or not _is_same(held.original, original):
                    grown += self._update(path, file, original, quiet=True)
        return grown

    def _update(self, path: Path, file: FoundFile, original: Original, *, quiet: bool) -> int:
        make_private_folder(path.parent)
        disk = shutil.disk_usage(path.parent)
        if disk.free < min(_RESERVE_BYTES, disk.total * _RESERVE_SHARE):
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        before = _size(path)
        with self._open(file, original, path.parent) as source:
            # No rows mean that the chat is gone, and the last copy is all that is left of it.
            if original.kind != "rows" or os.fstat(source.fileno()).st_size:
                update_copy(path, source, original, quiet=quiet)
        return _size(path) - before

    def _open(
        self, file: FoundFile, original: Original, folder: Path
    ) -> contextlib.AbstractContextManager[BinaryIO]:
        path = original.path or file.transcript.path
        if original.kind == "rows":
            return spooled(self._rows(file), folder)
        if original.kind == "transcript" and is_compressed(path):
            return spooled(_decompressed(path), folder)
        with _blaming_the_original():
            return open_regular(path)

    def _rows(self, file: FoundFile) -> Iterator[bytes]:
        provider = self._providers[file.agent]
        assert isinstance(provider, ContainerProvider)
        with _blaming_the_original():
            for line in provider.export(file.transcript):
                yield line + b"\n"


def _decompressed(path: str) -> Iterator[bytes]:
    with _blaming_the_original(), open_content(path) as file:
        yield from iter(lambda: file.read(CHUNK), b"")


def _is_same(held: Original, now: Original) -> bool:
    return (held.path, held.stamp) == (now.path, now.stamp)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


@contextlib.contextmanager
def _blaming_the_original() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from error
    except Exception as error:
        raise Unreadable(f"its adapter failed with {error!r}") from error
