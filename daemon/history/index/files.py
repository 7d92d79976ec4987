"""Queries for the transcripts that the index holds, and for what is left to read of them."""

import os
from collections.abc import Iterable
from sqlite3 import Connection, Row
from typing import Any

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import (
    STEP_BYTES,
    CopyOrigin,
    FileStamp,
    FoundFile,
    Key,
    ReadJob,
)

_COLUMNS = """
    agent, sdk_uuid, subagent, folder, name, key, revision, origin, inode, size, mtime_ns, listed,
    excluded
"""


def file_of(row: Row | dict[str, Any]) -> FoundFile:
    path = os.fsdecode(os.path.join(row["folder"], row["name"]))
    transcript = Transcript(path, row["sdk_uuid"], row["subagent"], row["key"])
    stamp = FileStamp(row["inode"], row["size"], row["mtime_ns"], row["revision"])
    stub = not (row["listed"] or row["excluded"] or row["subagent"] or row["size"] < 0)
    return FoundFile(row["agent"], transcript, CopyOrigin(row["origin"]), stamp, stub)


def in_folders(db: Connection, folders: Iterable[str]) -> list[dict[str, FoundFile]]:
    """Give each folder's files, by path."""
    sql = f"SELECT {_COLUMNS} FROM files WHERE folder = ? AND key = ''"
    held = (map(file_of, db.execute(sql, (os.fsencode(folder),))) for folder in folders)
    return [{file.transcript.path: file for file in each} for each in held]


def at_path(db: Connection, path: str) -> FoundFile | None:
    sql = f"SELECT {_COLUMNS} FROM files WHERE folder = ? AND name = ? AND key = ''"
    row = db.execute(sql, os.path.split(os.fsencode(path))).fetchone()
    return file_of(row) if row else None


def of_session(db: Connection, agent: str, sdk_uuid: str) -> list[FoundFile]:
    sql = f"SELECT {_COLUMNS} FROM files WHERE agent = ? AND sdk_uuid = ? AND NOT excluded"
    return [file_of(row) for row in db.execute(sql, (agent, sdk_uuid))]


def folders(db: Connection) -> list[str]:
    rows = db.execute("SELECT DISTINCT folder FROM files WHERE key = ''")
    return [os.fsdecode(folder) for (folder,) in rows]


def containers(db: Connection) -> list[tuple[str, str]]:
    """Give the agent and the path of each file that holds many conversations."""
    rows = db.execute("SELECT DISTINCT agent, folder, name FROM files WHERE key != ''")
    return [(agent, os.fsdecode(os.path.join(folder, name))) for agent, folder, name in rows]


def in_container(db: Connection, agent: str, path: str) -> dict[str, FoundFile]:
    """Give a container's conversations, by key."""
    sql = f"SELECT {_COLUMNS} FROM files WHERE (agent, folder, name) = (?, ?, ?) AND key != ''"
    rows = db.execute(sql, (agent, *os.path.split(os.fsencode(path))))
    return {row["key"]: file_of(row) for row in rows}


def count(db: Connection) -> int:
    total: int = db.execute("SELECT count(*) FROM files").fetchone()[0]
    return total


def size(db: Connection) -> float:
    """Give the bytes of all the files that were read to their ends."""
    total: float = db.execute("SELECT total(size) FROM files").fetchone()[0]
    return total


def extent(db: Connection) -> tuple[int | None, int | None, int | None]:
    """Give the first passage id of the lowest and the highest step, and the oldest file's time."""
    low, high, oldest = db.execute(
        """
        SELECT (SELECT min(first) FROM bundles WHERE first > 0), (SELECT max(first) FROM bundles),
            (SELECT min(mtime_ns) FROM files)
        """
    ).fetchone()
    return low, high, oldest


def job_for(db: Connection, file: FoundFile) -> ReadJob | None:
    """Say how to bring the index up to this file. None if it is, or holds a better copy."""
    row = db.execute(
        f"""
        SELECT {_COLUMNS}, state FROM files
        WHERE (agent, sdk_uuid, subagent) = (?, ?, ?)
        """,
        file.key,
    ).fetchone()
    if row is None:
        return ReadJob(file, None, anew=True, unread=file.stamp.size)
    held = file_of(row)
    if held.transcript != file.transcript:
        if file.rank >= held.rank and os.path.exists(held.transcript.path):
            return None
        return ReadJob(file, row["state"], anew=True, unread=file.stamp.size)
    same_file = held.stamp.inode == file.stamp.inode and held.stamp.size <= file.stamp.size
    if held.stamp == file.stamp or (row["excluded"] and same_file):
        return None
    appended = same_file and not file.transcript.key
    # A digest looks only at the ends of what it has read, and would miss an edit between them.
    if appended and held.stamp.size == file.stamp.size <= STEP_BYTES:
        return ReadJob(file, row["state"], anew=True, unread=file.stamp.size)
    unread = file.stamp.size - max(held.stamp.size, 0) if appended else file.stamp.size
    return ReadJob(file, row["state"], anew=row["state"] is None, unread=unread)


def jobs_for(db: Connection, files: Iterable[FoundFile]) -> dict[Key, ReadJob]:
    """Choose one job for each transcript, from its best copy."""
    jobs: dict[Key, ReadJob] = {}
    for file in sorted(files, key=lambda file: file.rank):
        if file.key not in jobs and (job := job_for(db, file)):
            jobs[file.key] = job
    return jobs
