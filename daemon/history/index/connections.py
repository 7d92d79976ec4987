"""The index's two connections, each on its own thread, and its recovery from damage."""

import asyncio
import contextlib
import logging
import sqlite3
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import DecodeError

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.listeners import Listeners

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[sqlite3.Connection, P], T]

_PRAGMAS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1024; PRAGMA journal_size_limit = 4194304;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
log = logging.getLogger(__name__)


def schema_for(sqlite_version: tuple[int, int, int]) -> str:
    """Turn on FTS5's secure-delete where SQLite has it.

    Without it, a removal only adds a marker that holds the word, and from SQLite 3.45 on such a
    marker can outlast a merge of the whole index.
    """
    schema = (Path(__file__).parent / "schema.sql").read_text("utf-8")
    if sqlite_version >= (3, 42):
        schema += "INSERT INTO words (words, rank) VALUES ('secure-delete', 1);"
    return schema


class _Connection:
    def __init__(self, name: str) -> None:
        self.thread = ThreadPoolExecutor(1, f"index-{name}")
        self.connection: sqlite3.Connection | None = None

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection:
            connection.close()


class Index:
    """Runs plain functions of a connection. Each write is one transaction."""

    def __init__(self, path: Path, recipe: str) -> None:
        """`recipe` is all that decides the content but the transcripts. A new one rebuilds it."""
        self.path = path
        self._schema = schema_for(sqlite3.sqlite_version_info)
        self._version = zlib.crc32((self._schema + recipe).encode()) % 2**31 or 1
        self._writer, self._reader = _Connection("writer"), _Connection("reader")
        self._lock = asyncio.Lock()
        self._ready = False
        self._generation = 0
        # The index is thrown away. Whatever is asked of it from now on finds it empty.
        self.on_emptied: Listeners[[]] = Listeners()

    async def read(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._reader, "BEGIN", lambda db: work(db, *args, **kwargs))

    async def write(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        begin = "BEGIN IMMEDIATE"
        return await self._run(self._writer, begin, lambda db: work(db, *args, **kwargs))

    async def tidy(self) -> None:
        """Empty the log, which holds old copies of pages, and give back the cache's memory."""
        script = "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory;"
        await self._run(self._writer, None, lambda db: db.executescript(script).close())

    async def check(self) -> None:
        """Look for damage that no query has met yet. It holds up neither connection."""
        checker = _Connection("checker")
        try:
            await self._run(checker, None, _check)
        finally:
            if checker.connection:
                checker.connection.interrupt()
            checker.thread.submit(checker.close)
            checker.thread.shutdown(wait=False)

    async def discard(self, why: str) -> None:
        log.warning("Rebuilding %s: %s", self.path, why)
        self._generation += 1
        async with self._lock:
            self._ready = False
            self.on_emptied.notify()
            for side in (self._reader, self._writer):
                await _on(side, side.close)
            await _on(self._writer, self._remove)

    async def _run(
        self, side: _Connection, begin: str | None, work: Callable[[sqlite3.Connection], T]
    ) -> T:
        def transact() -> T:
            db = side.connection = side.connection or self._connect()
            with db:
                if begin:
                    db.execute(begin)
                return work(db)

        for _ in ("as it is", "rebuilt"):
            generation = self._generation
            try:
                while not self._ready:
                    async with self._lock:
                        self._ready = self._ready or await _on(self._writer, self._prepare)
                return await _on(side, transact)
            except (sqlite3.DatabaseError, DecodeError) as error:
                if isinstance(error, sqlite3.ProgrammingError):
                    raise
                if isinstance(error, sqlite3.OperationalError) and not _is_damage(error):
                    raise Unavailable(f"Can't use {self.path}: {error}") from error
                if generation == self._generation:
                    await self.discard(str(error))
                if side not in (self._reader, self._writer):
                    break
        raise Unavailable("The history index was damaged, and is being rebuilt.")

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, isolation_level=None)
        db.row_factory = sqlite3.Row
        db.create_function("casefold", 1, lambda text: text and text.casefold())
        try:
            db.executescript(_PRAGMAS)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _prepare(self) -> bool:
        try:
            with contextlib.closing(self._connect()) as db:
                if db.execute("PRAGMA user_version").fetchone()[0] == self._version:
                    return True
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            log.warning("Rebuilding %s: %s", self.path, error)
        self._remove()
        self._writer.connection = db = self._connect()
        db.executescript(f"BEGIN; {self._schema} PRAGMA user_version = {self._version}; COMMIT;")
        return True

    def _remove(self) -> None:
        try:
            for suffix in ("-wal", "-shm", ""):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Can't replace {self.path}: {error.strerror}") from error


async def _on(side: _Connection, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(side.thread, work)


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE


def _check(db: sqlite3.Connection) -> None:
    if (state := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(state.split()))
