"""The bundles of passages, and the queue of those that the word index has yet to take or drop.

Triggers in `schema.sql` fill the queue, so it changes in the same transaction as the bundles.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection, Row

from agent_hub.daemon.history.bundles import Bundle, Content, bundle_title, unbundle
from agent_hub.daemon.history.digest import Passage
from agent_hub.daemon.history.search.model import Backlog, Batch, Place, QueuedBundle, Waiting

_INSERT = "INSERT INTO bundles (file, first, content, chars, passages)"


@dataclass(frozen=True, slots=True)
class Match:
    place: Place
    file: Row
    passage: Passage


def add(db: Connection, file: int, first: int, bundles: Iterable[Bundle]) -> None:
    rows = ((file, first, each.content, each.chars, each.data) for each in bundles)
    db.executemany(f"{_INSERT} VALUES (?, ?, ?, ?, ?)", rows)


def set_title(db: Connection, file: int, title: str | None, first: int) -> None:
    db.execute("DELETE FROM bundles WHERE file = ? AND content = ?", (file, Content.TITLE))
    if title:
        add(db, file, first, [bundle_title(title)])


def renew(db: Connection, file: int) -> None:
    """Have a file's passages indexed again, as when its project has changed."""
    for (held,) in db.execute("SELECT id FROM bundles WHERE file = ?", (file,)).fetchall():
        copy = "SELECT file, first, content, chars, passages FROM bundles WHERE id = ?"
        db.execute(f"{_INSERT} {copy}", (held,))
        db.execute("DELETE FROM bundles WHERE id = ?", (held,))


def start_over(db: Connection) -> None:
    """Have the word index deleted and built again."""
    db.execute("UPDATE word_index SET last_commit = NULL")


def queue_all(db: Connection) -> None:
    """Note that the word index was deleted."""
    db.execute("UPDATE word_index SET last_commit = 0")
    db.execute("DELETE FROM removed_bundles")
    db.execute("DELETE FROM leftovers")
    db.execute(
        """
        INSERT OR IGNORE INTO queued_bundles
        SELECT id, file, content = 1, first, chars FROM bundles
        """
    )


def backlog(db: Connection) -> Backlog:
    sql = "SELECT last_commit, (SELECT count(*) FROM removed_bundles) FROM word_index"
    commit, removals = db.execute(sql).fetchone()
    messages, output = db.execute("SELECT files, chars FROM queue_totals ORDER BY output")
    return Backlog(commit, Waiting(*messages), Waiting(*output), removals)


def next_batch(db: Connection, chars: int, *, output: bool) -> Batch:
    """Give about so many characters: messages before tool output, and of each the newest."""
    added = []
    for size, *fields in db.execute(
        """
        SELECT queued.chars, bundle, queued.first, content, passages, agent, sdk_uuid, project,
            updated_at
        FROM queued_bundles queued CROSS JOIN bundles ON bundles.id = bundle
        CROSS JOIN files ON files.id = queued.file
        WHERE output <= ? ORDER BY output, queued.first DESC
        """,
        (output,),
    ):
        added.append(queued := QueuedBundle(*fields))
        queued.content = Content(queued.content)
        if (chars := chars - size) <= 0:
            break
    removed = [bundle for (bundle,) in db.execute("SELECT bundle FROM removed_bundles")]
    return Batch(added, removed)


def mark_indexed(db: Connection, batch: Batch, before: int, commit: int) -> None:
    """Take a batch off the queue, unless the word index was given up since it was read."""
    sql = "UPDATE word_index SET last_commit = ? WHERE last_commit = ?"
    if db.execute(sql, (commit, before)).rowcount:
        added = ((queued.id,) for queued in batch.added)
        db.executemany("DELETE FROM queued_bundles WHERE bundle = ?", added)
        db.executemany("DELETE FROM removed_bundles WHERE bundle = ?", zip(batch.removed))


def matches(db: Connection, places: list[Place]) -> list[Match]:
    """Read the passages at these places. Those that were removed meanwhile are left out."""
    found: list[Match] = []
    row: Row | None = None
    opened: dict[int, Passage] = {}
    for place in places:
        if row is None or row["id"] != place.bundle:
            row = db.execute(
                """
                SELECT bundles.id, first, content, passages, agent, sdk_uuid, subagent, session_id,
                    project, updated_at, origin,
                    (SELECT coalesce(listed_title, title) FROM files own
                     WHERE (own.agent, own.sdk_uuid, own.subagent) = (f.agent, f.sdk_uuid, '')
                    ) AS title
                FROM bundles CROSS JOIN files f ON f.id = file WHERE bundles.id = ?
                """,
                (place.bundle,),
            ).fetchone()
            opened = unbundle(row["passages"]) if row else {}
        if row and (passage := opened.get(place.passage - row["first"])):
            found.append(Match(place, row, passage))
    return found
