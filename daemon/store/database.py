"""`hub.db`: what can't be rebuilt. It is versioned, and never replaced when it is damaged.

Version N is the files `schema/00N_*.sql`, applied in one transaction. A released version's files
never change: a change of format is a new number.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.store import sqlite
from agent_hub.daemon.store.sqlite import ConnectionThread

Parameters = Sequence[object] | Mapping[str, object]
Row = sqlite3.Row

_SCHEMA = Path(__file__).parent / "schema"
# With WAL, a commit at NORMAL survives a kill of the daemon, and waits for no disk.
_PRAGMAS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON; PRAGMA cache_size = -512; PRAGMA wal_autocheckpoint = 250;
    PRAGMA journal_size_limit = 1048576;
"""
_READER_PRAGMAS = "PRAGMA query_only = ON; PRAGMA cache_size = -512;"


@dataclass(frozen=True, slots=True)
class StatementResult:
    rows: list[Row]
    rowcount: int
    lastrowid: int | None

    @classmethod
    def of(cls, cursor: sqlite3.Cursor) -> "StatementResult":
        return cls(cursor.fetchall(), cursor.rowcount, cursor.lastrowid)

    async def fetchall(self) -> list[Row]:
        return self.rows

    async def fetchone(self) -> Row | None:
        return self.rows.pop(0) if self.rows else None


class Transaction:
    """The statements of one `Database.transaction` block. Each runs to its end on the thread."""

    def __init__(self, thread: ConnectionThread) -> None:
        self._thread = thread

    async def execute(self, sql: str, parameters: Parameters = ()) -> StatementResult:
        return await self._thread.run(lambda db: StatementResult.of(db.execute(sql, parameters)))

    async def execute_fetchall(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        return (await self.execute(sql, parameters)).rows

    async def executemany(self, sql: str, rows: Iterable[Parameters]) -> StatementResult:
        return await self._thread.run(lambda db: StatementResult.of(db.executemany(sql, rows)))


class Database:
    """One connection writes, one transaction at a time; another reads what is committed."""

    def __init__(self, path: Path, writer: ConnectionThread, reader: ConnectionThread) -> None:
        self.path = path
        self._writer, self._reader = writer, reader
        self._lock = asyncio.Lock()

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        try:
            return await self._reader.run(lambda db: db.execute(sql, parameters).fetchall())
        except sqlite3.DatabaseError as error:
            raise self._error_for("read", error) from error

    async def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.rows(sql, parameters)), None)

    async def write(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """Commit one statement, and return what it returns."""
        async with self.transaction() as transaction:
            return await transaction.execute_fetchall(sql, parameters)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commit the block, or none of it. Keep it short: presence waits for the same lock.

        Raises Unavailable where the disk is at fault.
        """
        async with self._lock:
            try:
                try:
                    await self._writer.run(partial(sqlite.begin, write=True))
                    yield Transaction(self._writer)
                    await self._writer.run(Connection.commit)
                except BaseException:
                    await self._writer.finish(Connection.rollback)
                    raise
            except sqlite3.DatabaseError as error:
                raise self._error_for("write", error) from error

    def _error_for(self, verb: str, error: sqlite3.DatabaseError) -> Exception:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            return error
        return Unavailable(f"Can't {verb} {self.path}: {error}")


@asynccontextmanager
async def open_database(path: Path, schema: Path = _SCHEMA) -> AsyncIterator[Database]:
    _check_sqlite()
    if path.exists() and not path.is_file():
        raise Unavailable(f"{path} is not a file, and the hub's database goes there. Move it away.")
    async with AsyncExitStack() as stack:
        writer = ConnectionThread("hub.db writer", partial(sqlite.connect, path))
        reader = ConnectionThread("hub.db reader", partial(sqlite.connect, path))
        stack.push_async_callback(writer.disconnect)
        stack.push_async_callback(reader.disconnect)
        try:
            await writer.run(lambda db: _migrate(db, path, schema))
            await reader.run(lambda db: db.executescript(_READER_PRAGMAS).close())
        except sqlite3.OperationalError as error:
            raise Unavailable(f"Can't open {path}: {error}. Is its folder writable?") from error
        except sqlite3.DatabaseError as error:
            raise Unavailable(
                f"{path} is damaged ({error}), and was left as it is. Restore it from a backup, "
                "or move it aside to start without the ids, task history and ledgers in it."
            ) from error
        yield Database(path, writer, reader)


def _check_sqlite() -> None:
    """The hub's statements use RETURNING, which came with SQLite 3.35."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise Unavailable(
            f"Agent Hub needs SQLite 3.35 or newer, and this Python has {sqlite3.sqlite_version}. "
            "Install Agent Hub with a Python that has a newer one."
        )


def _migrate(db: Connection, path: Path, schema: Path) -> None:
    versions: dict[int, list[str]] = {}
    for file in sorted(schema.glob("*.sql")):
        versions.setdefault(int(file.name.partition("_")[0]), []).append(file.read_text("utf-8"))
    found = sqlite.version_of(db)
    if found > max(versions):
        raise Unavailable(
            f"{path} has format version {found}, and this Agent Hub knows up to {max(versions)}. "
            "It was left as it is: upgrade Agent Hub."
        )
    sqlite.check(db)
    [(tables,)] = db.execute("SELECT count(*) FROM sqlite_master")
    if found < 0 or bool(found) != bool(tables):
        raise Unavailable(
            f"{path} is not a database that Agent Hub made. It was left as it is: move it away."
        )
    db.executescript(_PRAGMAS)
    for version, scripts in sorted(versions.items()):
        if version > found:
            sqlite.upgrade(db, "\n".join(scripts), version)
