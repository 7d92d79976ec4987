"""The one way to use SQLite: plain functions of a connection, in explicit transactions.

Code on the event loop runs them through a `ConnectionThread`. Code that is already in a thread or
a child process calls them directly.
"""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

T = TypeVar("T")
# Sets the pragmas and functions of a new connection.
Setup = Callable[[Connection], object]

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
log = logging.getLogger(__name__)


def connect(path: Path, setup: Setup | None = None) -> Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.row_factory = sqlite3.Row
    try:
        if setup:
            setup(db)
    except BaseException:
        db.close()
        raise
    return db


def begin(db: Connection, *, write: bool) -> None:
    """A writer takes the lock at once, so that it can't fail halfway for want of it."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")


@contextlib.contextmanager
def transaction(db: Connection, *, write: bool) -> Iterator[None]:
    """Commit the block, or none of it."""
    with db:
        begin(db, write=write)
        yield


def version_of(db: Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def upgrade(db: Connection, script: str, version: int) -> None:
    """Run a schema's script and set the version, in one transaction."""
    db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {version}; COMMIT;")


def check(db: Connection) -> None:
    """Read the whole file, and raise DatabaseError if it is damaged."""
    if (state := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(state.split()))


def is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE


def open_cache(path: Path, schema: str, version: int, setup: Setup) -> Connection:
    """Open a database that can be rebuilt. One that is damaged or of another version is emptied."""
    with contextlib.ExitStack() as stack:
        try:
            db = stack.enter_context(contextlib.closing(connect(path, setup)))
            if version_of(db) == version:
                stack.pop_all()
                return db
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            log.warning("Rebuilding %s: %s", path, error)
    delete(path)

    def create(db: Connection) -> None:
        setup(db)
        upgrade(db, schema, version)

    return connect(path, create)


def delete(path: Path) -> None:
    """Delete a database and the files beside it. Every connection to it must be closed."""
    for suffix in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class ConnectionThread:
    """One connection on its own thread. It opens at the first use, and runs work in order."""

    def __init__(self, name: str, open_connection: Callable[[], Connection]) -> None:
        self._thread, self._open = ThreadPoolExecutor(1, name), open_connection
        self._connection: Connection | None = None

    async def run(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._call, work))

    async def finish(self, work: Callable[[Connection], object]) -> None:
        """Run work that must happen even if the caller is cancelled, such as a rollback."""
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._call, work)))

    async def disconnect(self) -> None:
        """Close the connection after the work that waits. The next `run` opens a new one."""
        await asyncio.wrap_future(self._thread.submit(self._close))

    def abandon(self) -> None:
        """Interrupt the running statement, and end the thread without waiting for it."""
        if connection := self._connection:
            connection.interrupt()
        self._thread.submit(self._close)
        self._thread.shutdown(wait=False)

    def _call(self, work: Callable[[Connection], T]) -> T:
        self._connection = self._connection or self._open()
        return work(self._connection)

    def _close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
