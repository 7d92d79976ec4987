"""What the archive reads and changes in the index's table of files."""

import os
from collections.abc import Iterable
from sqlite3 import Connection

from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.packing import CopyOrigin, FoundFile, Key

_OF_KEY = "(agent, sdk_uuid, subagent) = (?, ?, ?)"


def keys(db: Connection) -> set[Key]:
    return {tuple(row) for row in db.execute("SELECT agent, sdk_uuid, subagent FROM files")}


def originals(db: Connection) -> list[FoundFile]:
    """List the agents' own files, the oldest first."""
    sql = "SELECT * FROM files WHERE origin = ? AND NOT excluded ORDER BY mtime_ns"
    return [files.file_of(row) for row in db.execute(sql, (CopyOrigin.AGENT.value,))]


def archived(db: Connection, agent: str, sdk_uuid: str) -> list[FoundFile]:
    sql = "SELECT * FROM files WHERE (agent, sdk_uuid, origin) = (?, ?, ?)"
    return list(map(files.file_of, db.execute(sql, (agent, sdk_uuid, CopyOrigin.ARCHIVE.value))))


def excluded(db: Connection) -> list[Key]:
    sql = "SELECT agent, sdk_uuid, subagent FROM files WHERE excluded"
    return [tuple(row) for row in db.execute(sql)]


def admitted(db: Connection, wanted: Iterable[Key]) -> set[Key]:
    """Keep the transcripts that are in the index, where neither they nor their chat is excluded."""
    sql = f"SELECT excluded FROM files WHERE {_OF_KEY}"

    def is_excluded(key: Key) -> bool | None:
        row = db.execute(sql, key).fetchone()
        return bool(row[0]) if row else None

    return {key for key in wanted if is_excluded(key) is False and not is_excluded((*key[:2], ""))}


def repoint(db: Connection, moves: Iterable[tuple[FoundFile, FoundFile]]) -> set[Key]:
    """Let what was read from one file stand for another with the same content.

    Gives the keys for which that worked, as the index held all of the first file.
    """
    done = set()
    for old, new in moves:
        changed = db.execute(
            f"""
            UPDATE files SET (origin, folder, name, key, revision, inode, size, mtime_ns)
                = (?, ?, ?, ?, ?, ?, ?, ?)
            WHERE {_OF_KEY}
                AND (folder, name, key, revision, inode, size, mtime_ns) = (?, ?, ?, ?, ?, ?, ?)
            """,
            (new.origin.value, *_place(new), *old.key, *_place(old)),
        )
        if changed.rowcount:
            done.add(old.key)
    return done


def _place(file: FoundFile) -> tuple[object, ...]:
    folder, name = os.path.split(os.fsencode(file.transcript.path))
    stamp = file.stamp
    return (
        folder,
        name,
        file.transcript.key,
        stamp.revision,
        stamp.inode,
        stamp.size,
        stamp.mtime_ns,
    )
