"""The index's two connections, each on its own thread, and its recovery from damage."""

import asyncio
import logging
import sqlite3
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import DecodeError

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.history.index import passages
from agent_hub.daemon.history.search.model import Backlog
from agent_hub.daemon.store import sqlite
from agent_hub.daemon.store.sqlite import ConnectionThread

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[sqlite3.Connection, P], T]

_PRAGMAS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1024; PRAGMA journal_size_limit = 4194304;
"""
SCHEMA = Path(__file__).with_name("schema.sql")
log = logging.getLogger(__name__)


class Index:
    """Runs plain functions of a connection. Each write is one transaction."""

    def __init__(self, path: Path, recipe: str) -> None:
        """`recipe` names the settings and rules that shape the index. A new one rebuilds it."""
        self.path = path
        schema = SCHEMA.read_text("utf-8")
        version = zlib.crc32((schema + recipe).encode()) % 2**31 or 1
        self._connect = partial(sqlite.connect, path, _set_up)
        open_or_rebuild = partial(sqlite.open_cache, path, schema, version, _set_up)
        self._writer = ConnectionThread("index writer", open_or_rebuild)
        self._reader = ConnectionThread("index reader", self._connect)
        self._lock = asyncio.Lock()
        self._ready = False
        self._generation = 0
        # The index is thrown away. Whatever is asked of it from now on finds it empty.
        self.on_emptied: Listeners[[]] = Listeners()
        # What the word index lacks after each write.
        self.on_written: Listeners[[Backlog]] = Listeners()

    async def read(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def read(db: sqlite3.Connection) -> T:
            with sqlite.transaction(db, write=False):
                return work(db, *args, **kwargs)

        return await self._run(self._reader, read)

    async def write(self, work: Work[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def write(db: sqlite3.Connection) -> tuple[T, Backlog]:
            with sqlite.transaction(db, write=True):
                return work(db, *args, **kwargs), passages.backlog(db)

        result, backlog = await self._run(self._writer, write)
        self.on_written.notify(backlog)
        return result

    async def tidy(self) -> None:
        """Empty the log, which holds old copies of pages, and give back the cache's memory."""
        script = "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory;"
        await self._run(self._writer, lambda db: db.executescript(script).close())

    async def check(self) -> None:
        """Look for damage that no query has met yet. It holds up neither connection."""
        checker = ConnectionThread("index check", self._connect)
        try:
            await self._run(checker, sqlite.check, attempts=1)
        finally:
            checker.abandon()

    async def discard(self, why: str) -> None:
        log.warning("Rebuilding %s: %s", self.path, why)
        self._generation += 1
        async with self._lock:
            self._ready = False
            self.on_emptied.notify()
            await self._reader.disconnect()
            await self._writer.disconnect()
            try:
                sqlite.delete(self.path)
            except OSError as error:
                raise self._cannot_replace(error) from error

    async def _run(
        self, thread: ConnectionThread, work: Callable[[sqlite3.Connection], T], attempts: int = 2
    ) -> T:
        """Run work. If it meets damage, empty the index and run it again."""
        for _ in range(attempts):
            generation = self._generation
            try:
                while not self._ready:
                    await self._open()
                return await thread.run(work)
            except (sqlite3.DatabaseError, DecodeError) as error:
                if isinstance(error, sqlite3.ProgrammingError):
                    raise
                if isinstance(error, sqlite3.OperationalError) and not sqlite.is_damage(error):
                    raise Unavailable(f"Can't use {self.path}: {error}") from error
                if generation == self._generation:
                    await self.discard(str(error))
        raise Unavailable("The history index was damaged, and is being rebuilt.")

    async def _open(self) -> None:
        """The writer connects first, as it creates the tables."""
        async with self._lock:
            try:
                self._ready = self._ready or await self._writer.run(lambda _: True)
            except OSError as error:
                raise self._cannot_replace(error) from error

    def _cannot_replace(self, error: OSError) -> Unavailable:
        return Unavailable(f"Can't replace {self.path}: {error.strerror}")


def _set_up(db: sqlite3.Connection) -> None:
    db.create_function("casefold", 1, lambda text: text and text.casefold())
    db.executescript(_PRAGMAS)
