"""The full-text index of one checkout's Markdown. A cache: if it is damaged, it is made anew."""

import contextlib
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.graph.model import DocHit, Document, Section
from agent_hub.daemon.store import sqlite

MAX_HITS_A_FILE = 2
_VERSION = 1
_SCHEMA = """
    CREATE TABLE documents (
        path TEXT PRIMARY KEY, kind TEXT NOT NULL, stamp TEXT NOT NULL, mtime REAL NOT NULL,
        title TEXT, links TEXT NOT NULL
    );
    CREATE TABLE sections (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL, heading_path TEXT NOT NULL,
        line INTEGER NOT NULL, content TEXT NOT NULL
    );
    CREATE INDEX sections_by_path ON sections (path);
    CREATE VIRTUAL TABLE words USING fts5(
        path, heading_path, content, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    );
"""
_WORDS = "id, spaced(path), spaced(heading_path), spaced(content) FROM sections WHERE path = ?"
# Chinese, Japanese and Thai put no spaces between words, so each character is indexed as one.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")
_T = TypeVar("_T")


class DocIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def stamps(self, kind: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT path, stamp FROM documents WHERE kind = ?", (kind,)))

    def documents(self) -> list[Document]:
        """List the files that are not tasks."""
        rows = self._db.execute("SELECT path, title, links FROM documents WHERE kind = 'doc'")
        return [Document(path, title, tuple(json.loads(links))) for path, title, links in rows]

    def put(self, document: Document, sections: list[Section], stamp: str, mtime: float) -> None:
        path = document.path
        self.remove(path)
        self._db.execute(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)",
            (path, document.kind, stamp, mtime, document.title, json.dumps(document.links)),
        )
        self._db.executemany(
            "INSERT INTO sections VALUES (NULL, ?, ?, ?, ?)",
            ((path, part.heading_path, part.line, part.content) for part in sections),
        )
        self._db.execute(
            f"INSERT INTO words (rowid, path, heading_path, content) SELECT {_WORDS}", (path,)
        )

    def commit(self) -> None:
        self._db.commit()

    def remove(self, path: str) -> None:
        if self._db.execute("DELETE FROM documents WHERE path = ?", (path,)).rowcount:
            columns = "words, rowid, path, heading_path, content"
            self._db.execute(f"INSERT INTO words ({columns}) SELECT 'delete', {_WORDS}", (path,))
            self._db.execute("DELETE FROM sections WHERE path = ?", (path,))

    def search(self, query: str, limit: int, kind: str | None) -> list[DocHit]:
        """Find the sections with every word, or if there are none, with any."""
        # In quotes, nothing is an operator: `NOT`, `a:b` and `x*` are words like any other.
        words = (word for word in query.split() if any(map(str.isalnum, word)))
        phrases = ['"{}"'.format(_spaced(re.sub('["\0]', " ", word))) for word in words]
        if not phrases:
            return []
        return self._best(" AND ".join(phrases), limit, kind) or self._best(
            " OR ".join(phrases), limit, kind
        )

    def _best(self, match: str, limit: int, kind: str | None) -> list[DocHit]:
        ranked = self._db.execute(
            """
            SELECT id, sections.path, kind, mtime, -bm25(words, 2, 4, 1) AS score
            FROM words JOIN sections ON id = words.rowid
            JOIN documents ON documents.path = sections.path
            WHERE words MATCH ? AND kind = coalesce(?, kind) ORDER BY score DESC, 2, line
            """,
            (match, kind),
        )
        hits: list[DocHit] = []
        taken: Counter[str] = Counter()
        with contextlib.closing(ranked):
            for number, path, source_type, mtime, score in ranked:
                taken[path] += 1
                if taken[path] > MAX_HITS_A_FILE:
                    continue
                sql = "SELECT heading_path, line, content FROM sections WHERE id = ?"
                heading_path, line, content = self._db.execute(sql, (number,)).fetchone()
                hits.append(
                    DocHit(
                        source_path=path,
                        source_type=source_type,
                        heading_path=heading_path,
                        line=line,
                        content=content,
                        score=score,
                        mtime=mtime,
                    )
                )
                if len(hits) == limit:
                    break
        return hits


def use_index(path: Path, ask: Callable[[DocIndex], _T]) -> _T:
    """Open the index for one transaction. Nothing of it stays in memory afterwards."""
    try:
        try:
            return _use(path, ask)
        except sqlite3.DatabaseError:
            sqlite.delete(path)
            return _use(path, ask)
    except (OSError, sqlite3.DatabaseError) as error:
        raise Unavailable(f"Can't write the index {path}: {error}") from error


def _use(path: Path, ask: Callable[[DocIndex], _T]) -> _T:
    db = sqlite.open_cache(path, _SCHEMA, _VERSION, _set_up)
    with contextlib.closing(db), sqlite.transaction(db, write=False):  # most uses only read
        return ask(DocIndex(db))


def _set_up(db: sqlite3.Connection) -> None:
    db.create_function("spaced", 1, _spaced, deterministic=True)
    db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -1024;")


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)
