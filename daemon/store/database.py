"""`hub.db`: what can't be rebuilt. It is versioned, and never replaced when it is damaged.

Version N is the files `schema/00N_*.sql`, applied in one transaction. A released version's files
never change: a change of format is a new number.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from agent_hub.daemon.core.errors import Unavailable

Parameters = Sequence[Any] | Mapping[str, Any]
Row = sqlite3.Row
Transaction = aiosqlite.Connection

_SCHEMA = Path(__file__).parent / "schema"
# With WAL, a commit at NORMAL survives a kill of the daemon, and waits for no disk.
_PRAGMAS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON; PRAGMA cache_size = -512; PRAGMA wal_autocheckpoint = 250;
    PRAGMA journal_size_limit = 1048576;
"""


class Database:
    """One connection writes, one transaction at a time; another reads what is committed."""

    def __init__(self, path: Path, writer: Transaction, reader: aiosqlite.Connection) -> None:
        self.path = path
        self._writer, self._reader = writer, reader
        self._turn = asyncio.Lock()

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        try:
            return list(await self._reader.execute_fetchall(sql, parameters))
        except sqlite3.DatabaseError as error:
            raise self._trouble("read", error) from error

    async def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.rows(sql, parameters)), None)

    async def write(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """Commit one statement, and return what it returns."""
        async with self.transaction() as transaction:
            return list(await transaction.execute_fetchall(sql, parameters))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commit the block, or none of it. Keep it short: presence waits for the same turn.

        Raises Unavailable where the disk is at fault.
        """
        async with self._turn:
            try:
                try:
                    await self._writer.execute_fetchall("BEGIN IMMEDIATE")
                    yield self._writer
                    await self._writer.commit()
                except BaseException:
                    await self._writer.rollback()
                    raise
            except sqlite3.DatabaseError as error:
                raise self._trouble("write", error) from error

    def _trouble(self, verb: str, error: sqlite3.DatabaseError) -> Exception:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            return error
        return Unavailable(f"Can't {verb} {self.path}: {error}")


@asynccontextmanager
async def open_database(path: Path, schema: Path = _SCHEMA) -> AsyncIterator[Database]:
    _check_sqlite()
    if path.exists() and not path.is_file():
        raise Unavailable(f"{path} is not a file, and the hub's database goes there. Move it away.")
    async with AsyncExitStack() as stack:

        async def connect() -> aiosqlite.Connection:
            connection = aiosqlite.connect(path, isolation_level=None)
            await stack.enter_async_context(connection)
            connection.row_factory = Row
            return connection

        try:
            writer = await connect()
            await _migrate(writer, path, schema)
            reader = await connect()
            await reader.executescript("PRAGMA query_only = ON; PRAGMA cache_size = -512;")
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


async def _migrate(connection: aiosqlite.Connection, path: Path, schema: Path) -> None:
    versions: dict[int, list[str]] = {}
    for file in sorted(schema.glob("*.sql")):
        versions.setdefault(int(file.name.partition("_")[0]), []).append(file.read_text("utf-8"))
    [(found,)] = await connection.execute_fetchall("PRAGMA user_version")
    if found > max(versions):
        raise Unavailable(
            f"{path} has format version {found}, and this Agent Hub knows up to {max(versions)}. "
            "It was left as it is: upgrade Agent Hub."
        )
    [(state,)] = await connection.execute_fetchall("PRAGMA quick_check(1)")
    if state != "ok":
        raise sqlite3.DatabaseError(" ".join(state.split()))
    [(tables,)] = await connection.execute_fetchall("SELECT count(*) FROM sqlite_master")
    if found < 0 or bool(found) != bool(tables):
        raise Unavailable(
            f"{path} is not a database that Agent Hub made. It was left as it is: move it away."
        )
    await connection.executescript(_PRAGMAS)
    for version, scripts in sorted(versions.items()):
        if version > found:
            steps = "\n".join(scripts)
            await connection.executescript(
                f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {version}; COMMIT;"
            )
