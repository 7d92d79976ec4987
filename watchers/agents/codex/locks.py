"""Which process holds a thread's writer lock: `thread-writer-locks/<thread id>.lock`.

The file is empty and outlives a killed Codex, so only the OS can tell. The lock is never taken
to test it, as Codex would then fail to open the thread.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from agent_hub.watchers.hooks import ancestry
from agent_hub.watchers.sdk import Process, start_time


@dataclass(frozen=True, slots=True)
class LockHolder:
    process: Process
    inode: int
    # When it took the lock.
    since: float
    # An app-server, which serves terminals, editors or an SDK.
    shared: bool
    # The app-server that listens on the control socket.
    is_daemon: bool = False


def lock_of(home: Path, thread: str) -> Path:
    return home / "thread-writer-locks" / f"{thread}.lock"


def process_of(pid: int) -> Process:
    """Name a process that runs now, so that a later one with its pid is not taken for it."""
    known = ancestry.look_up(pid) if ancestry.has_proc() else None
    return Process(pid, start=known.start) if known else Process(pid, ran_at=time.time())


def find_holders(locks: Sequence[Path]) -> dict[Path, LockHolder]:
    """Ask the OS about each lock. One that nobody holds is left out."""
    files: dict[Path, os.stat_result] = {}
    for lock in locks:
        with contextlib.suppress(OSError):
            files[lock] = lock.stat()
    if not files:
        return {}
    native = ancestry.has_proc() and os.path.exists("/proc/locks")
    holders = {}
    for lock, pid in _from_proc(files) if native else _from_open_files(files):
        with contextlib.suppress(psutil.Error, OSError):
            process, status = psutil.Process(pid), files[lock]
            words = process.cmdline()[1:]
            holders[lock] = LockHolder(
                process_of(pid),
                status.st_ino,
                # A file that a killed Codex left is used again, and keeps its time.
                min(max(status.st_mtime, start_time(process)), time.time()),
                shared="app-server" in words,
                is_daemon=any("unix://" in word for word in words),
            )
    return holders


def _from_proc(files: dict[Path, os.stat_result]) -> Iterator[tuple[Path, int]]:
    by_inode = {str(status.st_ino): lock for lock, status in files.items()}
    # 7: FLOCK  ADVISORY  WRITE 12173 fe:00:2285578 0 EOF. A waiter has `->` before FLOCK.
    for words in map(str.split, Path("/proc/locks").read_text().splitlines()):
        if len(words) < 6 or words[1] != "FLOCK" or not words[4].isdigit():
            continue
        device, _, inode = words[5].rpartition(":")
        if (lock := by_inode.get(inode)) and (pid := int(words[4])):
            own = files[lock].st_dev
            # On btrfs and overlayfs the two name the device differently.
            if device == f"{os.major(own):02x}:{os.minor(own):02x}" or _has_open(pid, lock):
                yield lock, pid


def _has_open(pid: int, lock: Path) -> bool:
    try:
        return os.path.realpath(lock) in {file.path for file in psutil.Process(pid).open_files()}
    except (psutil.Error, OSError):
        return False


def _from_open_files(files: dict[Path, os.stat_result]) -> Iterator[tuple[Path, int]]:
    """Only the holder keeps the file open. The name only narrows down whom to ask."""
    by_path = {os.path.realpath(lock): lock for lock in files}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).name().startswith("codex"):
                for file in process.open_files():
                    if file.path in by_path:
                        yield by_path[file.path], pid
