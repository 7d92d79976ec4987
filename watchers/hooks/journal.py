"""Writing an event to a session's presence record and trace, with or without a daemon."""

import fcntl
import json
import os
import re

from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks.event import HookEvent, Kind, updated
from agent_hub.watchers.system.files import read_text, write_atomically

MAX_RECORD_BYTES = 64 * 1024
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,127}")
# coding-os groups a trace by these.
_NODES = {Kind.START: "n-sinit", Kind.END: "n-end"}


def check_name(what: str, name: object) -> str:
    """Pass an id only if it is safe as a file's name."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise Invalid(
            f"The {what} must be 1 to 128 letters, digits, `_` or `-`, "
            f"and it is `{one_line(str(name), 60)}`."
        )
    return name


def write(path: str, agent: str, session_id: str, event: HookEvent) -> None:
    """Update the record at `path`, and the trace if the record lies in a `sessions` folder."""
    check_name("agent", agent)
    check_name("session id", session_id)
    folder = os.path.dirname(os.path.abspath(path))
    home, name = os.path.split(folder)
    _make(folder)
    try:
        if not event.trace_only:
            _update(path, folder, {"agent": agent, "session_id": session_id}, event)
    finally:
        if name == "sessions" and event.kind is not Kind.IDLE:
            _make(traces := os.path.join(home, "traces"))
            _append(os.path.join(traces, f"{session_id}.jsonl"), _traced(session_id, event))


def _make(folder: str) -> None:
    if not os.path.isdir(folder):
        # `makedirs` gives its mode to the last folder alone, and the hub's home is private too.
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)


def _update(path: str, folder: str, names: Json, event: HookEvent) -> None:
    # The lock is on the folder: a record is replaced and reaped, and a lock file would stay behind.
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = _read(path)
        if before and not before.keys() & {*names, "pid", "started_at"}:
            raise Invalid(f"{path} is no presence record, and was left as it is.")
        write_atomically(path, _line(names | updated(before, event) | names))
    finally:
        os.close(lock)


def _read(path: str) -> Json:
    try:
        return mapping(json.loads(read_text(path, MAX_RECORD_BYTES), parse_constant=lambda _: None))
    except (FileNotFoundError, HubError, ValueError, RecursionError):
        return {}


def _traced(session_id: str, event: HookEvent) -> Json:
    return {
        "ts": event.at,
        "session_id": session_id,
        "trace_id": session_id,
        "span_id": os.urandom(6).hex(),
        "parent_span": None,
        "kind": event.kind,
        "node": _NODES.get(event.kind, "n-impl"),
        "role": None,
        "phase": None,
        "data": {key: value for key, value in event.data.items() if value is not None},
    }


def _append(path: str, entry: Json) -> None:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    with open(os.open(path, flags, 0o600), "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        # A writer that was killed may have left its line unfinished.
        torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * torn + _line(entry))


def _line(value: Json) -> bytes:
    return json.dumps(scrub(value), separators=(",", ":")).encode() + b"\n"
