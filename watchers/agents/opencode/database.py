"""Read-only access to the sessions in OpenCode's database, or to the hub's copy of one.

The database also holds the user's credentials. SQLite itself refuses any read outside `_TABLES`.
"""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.opencode.rows import START, MessageRow, Position
from agent_hub.watchers.formats.fields import Json, count, mapping, string
from agent_hub.watchers.formats.jsonl import Tail, decode

_TABLES = ("session", "message", "part", "event_sequence", "session_message", "sqlite_master")
_FOR_IMPORT = ("slug", "project_id", "parent_id", "version")
_LOCK_SECONDS = 1.0
_RECORDS = """
    SELECT id, time_created, time_updated, CAST(data AS BLOB) FROM message
    WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id"""
_PARTS = "SELECT id, time_updated, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"


class Listed(NamedTuple):
    id: str
    # The session that a subagent works for, through any others. Else the same as `id`.
    root: str
    directory: str
    updated_at: float
    # It grows with each change of the session's messages.
    changes: int
    revision: str


class StoredSession(Protocol):
    # Its `title`, `directory`, `time_created` and `revert`, and the count of `unread` messages.
    fields: Json

    def records(self, after: Position = START) -> Iterator[MessageRow]: ...

    def count_up_to(self, position: Position) -> int: ...


def databases(homes: Sequence[Path]) -> list[Path]:
    """A build from another channel than the released one has a database of its own."""
    return [path for home in homes for path in (home / "opencode.db", *home.glob("opencode-*.db"))]


@contextlib.contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Give one consistent view of the database. Raises Unavailable with the cause."""
    try:
        with contextlib.closing(
            sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_LOCK_SECONDS)
        ) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.set_authorizer(_authorize)
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        if str(error).startswith("no such"):
            raise Unavailable(f"OpenCode's database has an unknown schema ({error}).") from None
        raise Unavailable(f"OpenCode's database can't be read: {error}.") from None


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    forbidden = action == sqlite3.SQLITE_READ and table not in _TABLES
    return sqlite3.SQLITE_DENY if forbidden else sqlite3.SQLITE_OK


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def list_sessions(db: sqlite3.Connection) -> list[Listed]:
    # A session's own row does not change with its messages. Older versions count no events.
    changes = (
        "SELECT count(*) + total(time_updated % 65536) FROM part WHERE session_id = session.id"
    )
    if _has_table(db, "event_sequence"):
        changes = "SELECT seq FROM event_sequence WHERE aggregate_id = session.id"
    rows = db.execute(
        f"SELECT id, parent_id, directory, time_updated, CAST(({changes}) AS INT) FROM session"
    ).fetchall()
    parents = {name: parent for name, parent, *_ in rows}

    def root_of(name: str) -> str:
        passed = set()
        while parents[name] in parents and name not in passed:
            passed.add(name)
            name = parents[name]
        return name

    return [
        Listed(name, root_of(name), str(folder), count(at) / 1000, count(seq), f"{at} {seq}")
        for name, _, folder, at, seq in rows
    ]


def last_write(db: sqlite3.Connection, session: str) -> float:
    """Give the time at which a session's messages last changed. A new title is no such change."""
    sql = "SELECT max(time_updated) FROM message WHERE session_id = ?"
    return count(db.execute(sql, (session,)).fetchone()[0]) / 1000


@contextlib.contextmanager
def open_session(transcript: Transcript) -> Iterator[StoredSession]:
    """Raises FileNotFoundError if the session is gone."""
    if transcript.key:
        with connect(Path(transcript.path)) as db:
            yield SessionRows(db, transcript.key)
    else:
        yield _Snapshot(transcript.path)


def export(session: StoredSession) -> Iterator[bytes]:
    yield json.dumps(session.fields).encode()
    for record in session.records():
        yield json.dumps(record._asdict()).encode()


class SessionRows:
    def __init__(self, db: sqlite3.Connection, session: str) -> None:
        self._db, self._id = db, session
        found = db.execute("SELECT * FROM session WHERE id = ?", (session,))
        if (row := found.fetchone()) is None:
            raise FileNotFoundError(f"OpenCode has no session {session}")
        columns = dict(zip((column[0] for column in found.description), row, strict=True))
        self.fields: Json = {
            "title": string(columns.get("title")),
            "directory": string(columns.get("directory")),
            "time_created": count(columns.get("time_created")),
            "revert": decode((string(columns.get("revert")) or "").encode()),
            "unread": self._count_unread(),
            **{name: string(columns.get(name)) for name in _FOR_IMPORT},
        }

    def records(self, after: Position = START) -> Iterator[MessageRow]:
        for name, created, updated, data in self._db.execute(_RECORDS, (self._id, *after)):
            rows = self._db.execute(_PARTS, (name,)).fetchall()
            written = max([count(updated), *(count(row[1]) for row in rows)])
            parts = {part: decode(content or b"") or {} for part, _, content in rows}
            yield MessageRow(
                (count(created), name), written / 1000, decode(data or b"") or {}, parts
            )

    def count_up_to(self, position: Position) -> int:
        sql = "SELECT count(*) FROM message WHERE session_id = ? AND (time_created, id) <= (?, ?)"
        return count(self._db.execute(sql, (self._id, *position)).fetchone()[0])

    def _count_unread(self) -> int:
        """Count the messages in the table to which OpenCode is moving, and which is not read."""
        if not _has_table(self._db, "session_message"):
            return 0
        sql = "SELECT count(*) FROM session_message WHERE session_id = ? AND type IN (?, ?)"
        return count(self._db.execute(sql, (self._id, "user", "assistant")).fetchone()[0])


class _Snapshot:
    def __init__(self, path: str) -> None:
        self._path = path
        self.fields = next(self._lines(), {})

    def records(self, after: Position = START) -> Iterator[MessageRow]:
        for line in self._lines():
            if "position" in line and (position := tuple(line["position"])) > after:
                yield MessageRow(position, line["written_at"], mapping(line["data"]), line["parts"])

    def count_up_to(self, position: Position) -> int:
        return sum(record.position <= position for record in self.records())

    def _lines(self) -> Iterator[Json]:
        return filter(None, (decode(line) for _, line in Tail().read(self._path)))
