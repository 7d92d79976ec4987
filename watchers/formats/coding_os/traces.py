"""Reading, watching and deleting the trace files of a state folder."""

import contextlib
import gzip
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.presence.identity import is_name
from agent_hub.daemon.trace.model import EventLog
from agent_hub.daemon.trace.retention import StoredTrace
from agent_hub.watchers.formats.jsonl import Json, decode, open_regular
from agent_hub.watchers.system.watcher import FileWatcher, Watch

MAX_LOG_BYTES = 16 * 1024 * 1024
MAX_EVENT_BYTES = 1024 * 1024
MAX_EVENT_DEPTH = 64
# Some agents keep one folder for each session. This many of the newest are watched.
MAX_WATCHED_FOLDERS = 256
_RAW_CHARS = 2000
_OWN_FILE = "trace.jsonl"
_FILE_NAME = re.compile(r"(?P<name>.+?)(?:\.(?P<rotated>\d{8}T\d{6}))?\.jsonl(?:\.gz)?")


def trace_files(folders: Iterable[Path], names: Sequence[str]) -> list[Path]:
    """List the trace files kept under any of these ids, the rotated ones first and in order."""
    wanted = set(filter(is_name, names))
    found: list[tuple[str, Path]] = []
    for folder in folders:
        for match in _listed(folder):
            if match["name"] in wanted:
                found.append((match["rotated"] or "now", folder / "traces" / match[0]))
        own = (folder / "sessions" / name / _OWN_FILE for name in wanted)
        found += (("now", path) for path in own if os.path.lexists(path))
    return [path for _, path in sorted(found)]


def stored_traces(folder: Path) -> list[StoredTrace]:
    """List what a state folder's `traces/` holds."""
    found: dict[str, StoredTrace] = {}
    for match in _listed(folder):
        with contextlib.suppress(OSError):
            status, name = (folder / "traces" / match[0]).lstat(), match["name"]
            if stat.S_ISREG(status.st_mode):
                _, at, size = found.get(name) or (name, 0.0, 0)
                found[name] = StoredTrace(name, max(at, status.st_mtime), size + status.st_size)
    return list(found.values())


def delete_traces(folder: Path, names: Sequence[str]) -> None:
    """Delete the trace files under these ids. One that fails keeps no other from going."""
    failure = None
    for path in trace_files([folder], names):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            failure = f"Can't delete {path}: {error.strerror}."
    if failure:
        raise Unavailable(failure)


def _listed(folder: Path) -> Iterator[re.Match[str]]:
    with contextlib.suppress(OSError):
        yield from filter(None, map(_FILE_NAME.fullmatch, os.listdir(folder / "traces")))


def read_events(paths: Sequence[Path]) -> EventLog:
    """Read the newest `MAX_LOG_BYTES` of these files. One that fails costs only its own events."""
    log, room = EventLog(), MAX_LOG_BYTES
    pieces: list[tuple[Path, bytes]] = []
    for path in reversed(paths):
        try:
            data, whole = _last_bytes(path, room)
        except FileNotFoundError:  # rotated just now
            continue
        except (OSError, EOFError, zlib.error) as error:
            log.notes.append(
                f"{path.name} can't be read: {getattr(error, 'strerror', '') or error}"
            )
            continue
        pieces.append((path, data))
        room -= len(data)
        if not whole:
            log.notes.append(f"Only the newest {MAX_LOG_BYTES >> 20} MiB of events are read.")
            break
    seen: set[str] = set()
    for path, data in reversed(pieces):
        *lines, rest = data.split(b"\n")
        # An unfinished line is still being written, unless it only lacks its line break.
        for line in filter(bytes.strip, [*lines, rest] if decode(rest) else lines):
            if len(line) > MAX_EVENT_BYTES:
                log.notes.append(f"{path.name} has an event of over 1 MiB, which is left out.")
            elif _is_new(event := _event(line), seen):
                log.lines.append(event)
    return log


def _last_bytes(path: Path, room: int) -> tuple[bytes, bool]:
    """Return the whole lines in a file's last `room` bytes, and whether that is all of it."""
    with open_regular(path) as file:
        if path.suffix == ".gz":  # its end can't be reached without unpacking all of it
            data = gzip.GzipFile(fileobj=file).read(room + 1)
            return (data, True) if len(data) <= room else (b"", False)
        size = os.fstat(file.fileno()).st_size
        if size <= room:
            return file.read(size), True
        file.seek(size - room - 1)
        return file.read(room + 1).partition(b"\n")[2], False


def _event(line: bytes) -> Json:
    event = decode(line)
    if event is None or (
        line.count(b"{") + line.count(b"[") > MAX_EVENT_DEPTH and _too_deep(event)
    ):
        return {"raw": line.decode(errors="replace").strip()[:_RAW_CHARS]}
    return event


def _too_deep(event: Json) -> bool:
    """Tell whether an event nests deeper than the API can write out."""
    level: list[object] = [event]
    for _ in range(MAX_EVENT_DEPTH):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        level = [item for items in nested for item in items]
    return bool(level)


def _is_new(event: Json, seen: set[str]) -> bool:
    """The same event may be in two files, such as a rotated one and its packed copy."""
    if not event.get("span_id"):
        return True
    key = repr((event["span_id"], event.get("kind"), event.get("ts")))
    new = key not in seen
    seen.add(key)
    return new


class TraceWatch:
    """Calls `grew` with the id in the name of each trace file that is written from now on."""

    def __init__(self, watcher: FileWatcher, folder: Path, grew: Callable[[str], None]) -> None:
        self._watcher, self._grew = watcher, grew
        # A new state folder is noticed a moment after its first lines were written.
        self._since = time.time() - 2
        self._own: dict[Path, Watch] = {}
        self._watches = [
            watcher.watch(folder / "traces", self._in_traces, bulk=True),
            watcher.watch(folder / "sessions", self._in_sessions),
        ]

    def close(self) -> None:
        for watch in (*self._watches, *self._own.values()):
            watch.close()

    def _in_traces(self, path: Path) -> None:
        if match := _FILE_NAME.fullmatch(path.name):
            self._tell(path, match["name"])

    def _in_sessions(self, path: Path) -> None:
        if path.suffix == ".json":
            return
        if not (is_name(path.name) and path.is_dir()):
            if watch := self._own.pop(path, None):
                watch.close()
        elif path not in self._own:
            if len(self._own) == MAX_WATCHED_FOLDERS:
                self._own.pop(next(iter(self._own))).close()
            self._own[path] = self._watcher.watch_file(
                path / _OWN_FILE, lambda file: self._tell(file, path.name)
            )

    def _tell(self, path: Path, name: str) -> None:
        with contextlib.suppress(OSError):
            # The first listing tells of every old file too.
            if path.stat().st_mtime >= min(self._since, time.time() - 2):
                self._grew(name)
