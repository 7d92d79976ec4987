"""Reads from the history's index what was spent, with each reply counted once.

SQLite sums the replies that have the same price and the same place in every report: those of one
file, model and size of prompt, in one quarter of an hour. Every time zone's days, and every change
of a listed price, begin at such a quarter.
"""

import contextlib
import json
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from msgspec import msgpack

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.history.digest import Facts
from agent_hub.daemon.store.sqlite import transaction
from agent_hub.daemon.usage.tariff import ServedModel, Tokens

# The agent, and its id of the session.
SessionKey = tuple[str, str]

_QUARTER_MS = 900_000
_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "web_searches")
_OF_SESSIONS = """
    SELECT files.id FROM json_each(:{0}) CROSS JOIN files
    ON agent = json_extract(value, '$[0]') AND sdk_uuid = json_extract(value, '$[1]')
"""
_SUMS = """
    WITH chosen AS MATERIALIZED ({chosen}), timed AS MATERIALIZED ({timed}),
    copied AS MATERIALIZED (SELECT reply FROM replies {near} GROUP BY reply HAVING count(*) > 1),
    once AS (
        SELECT file AS holders, file IN timed AS exact, model, at, {counts}
        FROM replies WHERE file IN chosen AND reply NOT IN copied
        UNION ALL
        SELECT group_concat(file), max(file IN timed), min(model), min(at), {largest}
        FROM replies WHERE reply IN copied GROUP BY reply
    )
    SELECT holders, model, min(at), max(input), count(*), {totals} FROM once WHERE at >= :since_ms
    GROUP BY holders, model, CASE WHEN exact THEN at ELSE at / {quarter} END, {band}
"""


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose replies to sum. None stands for all."""

    sessions: tuple[SessionKey, ...] | None = None
    project: str | None = None
    agent: str | None = None
    # In epoch seconds.
    since: float = 0.0


class Spender(NamedTuple):
    session: SessionKey
    project: str | None


class Spend(NamedTuple):
    spender: Spender
    # A key of `models`.
    model: int
    at: float
    # The largest of the requests' prompts.
    prompt_tokens: int
    tokens: Tokens


def models(db: Connection) -> tuple[dict[int, ServedModel], int]:
    """Give the models by id, and a number that differs after each change to the index."""
    rows = db.execute("SELECT id, name, provider, service_tier FROM models")
    found = {key: ServedModel(*names) for key, *names in rows}
    return found, db.execute("PRAGMA data_version").fetchone()[0]


def index_replies(db: Connection) -> None:
    """Make copies quick to find. Building this after the backlog costs less than keeping it up."""
    db.execute("CREATE INDEX IF NOT EXISTS replies_by_id ON replies (reply)")


def count_chats(db: Connection, scope: Scope) -> int:
    where = "listed AND updated_at >= :since AND " + _filters(scope)
    names = {"since": scope.since, "project": scope.project, "agent": scope.agent}
    return int(db.execute(f"SELECT count(*) FROM files WHERE {where}", names).fetchone()[0])


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """Open the index on a connection of its own, so that a long sum holds up no search."""
    try:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", isolation_level=None, uri=True)
        with contextlib.closing(connection) as db, transaction(db, write=False):
            yield db
    except sqlite3.DatabaseError as error:
        raise Unavailable(f"Can't read {path}: {error}") from error


def spending(
    db: Connection, scope: Scope, timed: Collection[SessionKey], sizes: Collection[int]
) -> list[Spend]:
    """`timed` sessions keep each reply's own time. At `sizes` of prompt, some price changes."""
    names = {
        "sessions": json.dumps(scope.sessions),
        "timed": json.dumps(list(timed)),
        "project": scope.project,
        "agent": scope.agent,
        "since": scope.since,
        "since_ms": int(scope.since * 1000),
    }
    chosen = _OF_SESSIONS.format("sessions")
    if scope.sessions is None:
        recent = "max(updated_at, mtime_ns / 1e9) >= :since"
        chosen = f"SELECT id FROM files WHERE {recent} AND {_filters(scope)}"
    own_replies = "WHERE reply IN (SELECT reply FROM replies WHERE file IN chosen)"
    sql = _SUMS.format(
        chosen=chosen,
        timed=_OF_SESSIONS.format("timed"),
        near="" if scope.sessions is None else own_replies,
        counts=", ".join(_COUNTS),
        largest=", ".join(f"max({name})" for name in _COUNTS),
        totals=", ".join(f"sum({name})" for name in _COUNTS),
        quarter=_QUARTER_MS,
        band=" + ".join(f"(input >= {size:d})" for size in {0, *sizes}),
    )
    rows = db.execute(sql, names).fetchall()
    spenders = {
        file: Spender((agent, uuid), project)
        for file, agent, uuid, project in db.execute(
            f"SELECT id, agent, sdk_uuid, project FROM files WHERE id IN ({chosen})", names
        )
    }
    originals = _originals(db, {row[0] for row in rows if isinstance(row[0], str)})
    return [
        Spend(spender, model, at / 1000, prompt, Tokens(*counts))
        for holders, model, at, prompt, *counts in rows
        if (spender := spenders.get(originals.get(holders, holders)))
    ]


def _filters(scope: Scope) -> str:
    given = (name for name in ("project", "agent") if getattr(scope, name))
    return " AND ".join(["true", *(f"{name} = :{name}" for name in given)])


def _originals(db: Connection, groups: set[str]) -> dict[str, int]:
    """For each list of files that hold the same replies, choose the one that they came from.

    A fork names its parent, or else starts later. A session that was copied to go on elsewhere
    does neither, but it ends sooner than its copy.
    """
    sql = "SELECT id, sdk_uuid, subagent, updated_at, facts FROM files WHERE id = ?"
    members = {group: list(map(int, group.split(","))) for group in groups}
    ids = {file for files in members.values() for file in files}
    rows = [db.execute(sql, (file,)).fetchone() for file in ids]
    facts = {row[0]: msgpack.decode(row[4], type=Facts) for row in rows}
    parents = {uuid: facts[file].forked_from for file, uuid, subagent, *_ in rows if not subagent}

    def ancestors(uuid: str) -> int:
        line = {uuid}
        while (parent := parents.get(uuid)) and parent not in line:
            line.add(uuid := parent)
        return len(line)

    ranks = {
        file: (ancestors(uuid), facts[file].started_at or 0.0, subagent > "", updated_at, uuid)
        for file, uuid, subagent, updated_at, _ in rows
    }
    return {group: min(files, key=ranks.__getitem__) for group, files in members.items()}
