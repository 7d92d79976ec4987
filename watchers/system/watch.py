"""One watch, and comparing what it last reported with what is on the disk."""

import functools
import logging
import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.watchers.system.files import is_utf8

_RECENT_SECONDS = 86_400

Callback = Callable[[Path], object]
log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class Watch:
    """One caller's interest in a folder's children, or in the one child `name`."""

    folder: str
    name: str | None
    callback: Callback
    bulk: bool
    _on_close: Callable[["Watch"], None]
    # A hash of each child's inode, size and mtime, as last reported to the callback.
    known: dict[str, int] = field(default_factory=dict)
    closed: bool = False

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._on_close(self)


def differences(watch: Watch, listing: dict[str, int]) -> list[str]:
    if listing == watch.known:
        return []
    changed = [name for name, signature in listing.items() if watch.known.get(name) != signature]
    return [*changed, *(name for name in watch.known if name not in listing)]


def call_back(watch: Watch, name: str, signature: int | None) -> None:
    if watch.closed:
        return
    if signature is None:
        watch.known.pop(name, None)
    else:
        watch.known[name] = signature
    try:
        watch.callback(_path(watch.folder, name))
    except Exception:
        log.exception("Reading %r failed", os.path.join(watch.folder, name))


@functools.lru_cache(maxsize=1024)
def _path(folder: str, name: str) -> Path:
    """Making a Path costs as much as reading a line, and the same files change again and again."""
    return Path(folder, name)


def signature_of(path: str) -> int | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def is_recent(path: str) -> bool:
    """Keep a first listing of old files from crowding out those that are being written."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and time.time() - status.st_mtime < _RECENT_SECONDS


def list_children(watch: Watch) -> dict[str, int]:
    try:
        names = [watch.name] if watch.name else sorted(os.listdir(watch.folder))
    except (OSError, ValueError):
        return {}
    signatures = ((name, signature_of(f"{watch.folder}/{name}")) for name in names if is_utf8(name))
    return {name: signature for name, signature in signatures if signature is not None}
