"""The archive's folder. Every method blocks, and may raise OSError.

archive/<agent>/<sdk_uuid>/chat.zst            `chat~2.zst` if the agent has two files of it
archive/<agent>/<sdk_uuid>/subagent-<id>.zst
archive/<agent>/<sdk_uuid>/side-<hash>.zst     a file that belongs to one of these
"""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from agent_hub.daemon.archive.limits import SessionSize
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile, Key
from agent_hub.daemon.history.retention_store import SessionKey
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.archive.copy_file import SCRATCH_SUFFIX, CopyState, last_state

SIDE_HASH_DIGITS = 16
_TRANSCRIPT_NAME = re.compile(r"(?:chat|subagent-(?P<subagent>[^~]+))(?:~[0-9]+)?\.zst")


@dataclass(frozen=True, slots=True)
class Copy:
    path: Path
    key: Key
    state: CopyState

    @property
    def file(self) -> FoundFile:
        """Give the copy as the index names it."""
        agent, sdk_uuid, subagent = self.key
        original = self.state.original
        stamp = FileStamp(0, self.state.size, original.stamp.mtime_ns)
        transcript = Transcript(str(self.path), sdk_uuid, subagent)
        stub = original.stub or not stamp.size
        return FoundFile(agent, transcript, CopyOrigin.ARCHIVE, stamp, stub)


class ArchiveStore:
    def __init__(self, root: Path, unpacked: Path) -> None:
        """`unpacked` is for the plain files from which archived chats are read."""
        self.root, self.unpacked = root, unpacked
        self._locks: WeakValueDictionary[SessionKey, threading.RLock] = WeakValueDictionary()
        self._guard = threading.Lock()
        # The files of each session that were unpacked in the folder of a chat that continues it.
        self.unpacked_elsewhere: dict[SessionKey, set[Path]] = {}

    def lock(self, session: SessionKey) -> threading.RLock:
        """Hold this to write any file of a session, so that none follows its removal."""
        with self._guard:
            return self._locks.setdefault(session, threading.RLock())

    def folder(self, session: SessionKey) -> Path:
        return self.root.joinpath(*session)

    def place(self, key: Key, number: int = 1) -> Path:
        name = f"subagent-{key[2]}" if key[2] else "chat"
        return self.folder(key[:2]) / f"{name}{f'~{number}' if number > 1 else ''}.zst"

    def places(self, key: Key) -> Iterator[Path]:
        """Give the files of one transcript's copies, in the order in which they were made."""
        number = 1
        while (path := self.place(key, number)).exists():
            yield path
            number += 1

    def copies(self, key: Key) -> list[Copy]:
        """Give a transcript's copies. The last is the one to read, as the agent wrote it last."""
        found = [Copy(path, key, state) for path in self.places(key) if (state := state_of(path))]
        return sorted(found, key=_merit)

    def ancestors(self, key: Key) -> list[SessionKey]:
        """Give the other chats whose files hold the start of this transcript."""
        found, keys = [key[:2]], [key]
        while keys:
            for name in {copy.state.original.continues for copy in self.copies(keys.pop())}:
                if is_name(name) and (key[0], name) not in found:
                    found.append((key[0], name))
                    keys.append((key[0], name, ""))
        return found[1:]

    def side_copies(self, session: SessionKey) -> list[Copy]:
        paths = sorted(self.folder(session).glob("side-*.zst"))
        return [Copy(path, (*session, ""), state) for path in paths if (state := state_of(path))]

    def keys(self, session: SessionKey) -> set[Key]:
        matches = map(_TRANSCRIPT_NAME.fullmatch, _names(self.folder(session)))
        return {(*session, match["subagent"] or "") for match in matches if match}

    def sessions(self) -> list[SessionKey]:
        agents = filter(is_name, _names(self.root))
        return [(a, name) for a in agents for name in _names(self.root / a) if is_name(name)]

    def sizes(self) -> list[SessionSize]:
        """Measure each session, and delete the files that a kill left half written."""
        measured = []
        for session in self.sessions():
            size, changed_at = 0, 0.0
            with self.lock(session), contextlib.suppress(FileNotFoundError, NotADirectoryError):
                for entry in list(os.scandir(self.folder(session))):
                    if entry.name.endswith(SCRATCH_SUFFIX):
                        os.unlink(entry)
                    else:
                        status = entry.stat()
                        size, changed_at = size + status.st_size, max(changed_at, status.st_mtime)
            measured.append(SessionSize(session, size, changed_at))
        return measured

    def has(self, session: SessionKey) -> bool:
        return bool(self.keys(session))

    def remove(self, session: SessionKey, subagent: str = "") -> int:
        """Delete a session's files, or one subagent's, and count the bytes that were copies."""
        with self.lock(session):
            folder = self.folder(session)
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(self.unpacked.joinpath(*session))
            for path in self.unpacked_elsewhere.pop(session, ()):
                path.unlink(missing_ok=True)
            if subagent:
                paths = list(self.places((*session, subagent)))
                paths += folder.glob(f"side-{'?' * SIDE_HASH_DIGITS}-{subagent}.zst")
            else:
                paths = [folder / name for name in _names(folder)]
            size = sum(path.lstat().st_size for path in paths)
            for path in reversed(paths):
                path.unlink()
            if not subagent:
                with contextlib.suppress(FileNotFoundError):
                    folder.rmdir()
            return size


def state_of(path: Path) -> CopyState | None:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        if last := last_state(file):
            return last[0]
    return None


def _merit(copy: Copy) -> tuple[bool, bool, int]:
    original = copy.state.original
    return not original.stub, bool(original.path), original.stamp.mtime_ns


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
