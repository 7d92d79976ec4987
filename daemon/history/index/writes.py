"""Changing the index. A file's bookmark commits with what was found, so nothing is read twice."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from sqlite3 import Connection

from msgspec import msgpack

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.index import passages
from agent_hub.daemon.history.packing import Key, PackedDigest, ReadJob, hash_name
from agent_hub.daemon.history.replies import PackedReplies

_NEW_REPLIES = """
    SELECT json_extract(value, '$[0]') AS reply, json_extract(value, '$[1]') AS input,
        json_extract(value, '$[2]') AS output, json_extract(value, '$[3]') AS inline,
        json_extract(value, '$[4]'), json_extract(value, '$[5]'), json_extract(value, '$[6]'),
        json_extract(value, '$[7]'), json_extract(value, '$[8]'), json_extract(value, '$[9]')
    FROM json_each(:replies)
"""
_KEEP_REPLIES = f"""
    INSERT INTO replies SELECT :file, * FROM ({_NEW_REPLIES}) WHERE true
    ON CONFLICT DO UPDATE SET input = max(input, excluded.input),
        output = max(output, excluded.output), cache_read = max(cache_read, excluded.cache_read),
        cache_write = max(cache_write, excluded.cache_write),
        cache_write_1h = max(cache_write_1h, excluded.cache_write_1h),
        web_searches = max(web_searches, excluded.web_searches)
"""
_HELD_REPLIES = "SELECT input, output, inline FROM replies WHERE file = :file"
_GAIN_OF_REPLIES = f"""
    SELECT max(new.input - coalesce(old.input, 0), 0),
        max(new.output - coalesce(old.output, 0), 0), new.inline
    FROM ({_NEW_REPLIES}) new LEFT JOIN replies old ON old.file = :file AND old.reply = new.reply
"""
_ADD_GAIN = """
    WITH gain (input, output, inline) AS ({gain})
    UPDATE files SET (input_tokens, output_tokens, inline_input_tokens, inline_output_tokens) = (
        SELECT coalesce(input_tokens, 0) + sum(input * (NOT inline)),
            coalesce(output_tokens, 0) + sum(output * (NOT inline)),
            inline_input_tokens + sum(input * inline),
            inline_output_tokens + sum(output * inline)
        FROM gain)
    WHERE id = :file
"""


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """A packed digest, with what only the daemon knows of it."""

    job: ReadJob
    # None for an excluded file.
    packed: PackedDigest | None
    session_id: str | None = None
    project: str | None = None
    # The id of its first passage.
    first: int = 0
    # When it was admitted, in epoch seconds.
    at: float = 0.0


def store(db: Connection, entries: Iterable[IndexEntry]) -> list[bool]:
    """Store each entry, unless its file was stored by another since it was read."""
    return [_store(db, entry) for entry in entries]


def remove(db: Connection, keys: Iterable[Key]) -> None:
    sql = "DELETE FROM files WHERE (agent, sdk_uuid, subagent) = (?, ?, ?) RETURNING id"
    for key in keys:
        for (file,) in db.execute(sql, key).fetchall():
            _clear(db, file, key)


def remove_paths(db: Connection, transcripts: Iterable[Transcript]) -> None:
    """Remove what was read from these places."""
    sql = "SELECT agent, sdk_uuid, subagent FROM files WHERE (folder, name, key) = (?, ?, ?)"
    for transcript in transcripts:
        place = (*os.path.split(os.fsencode(transcript.path)), transcript.key)
        remove(db, db.execute(sql, place).fetchall())


def erase(db: Connection, sessions: Iterable[tuple[str, str]]) -> int:
    """Remove whole sessions, and count their transcripts. `WordIndex.erase` must follow."""
    sessions = list(sessions)
    sql = "SELECT agent, sdk_uuid, subagent FROM files WHERE agent = ? AND sdk_uuid = ?"
    keys = [tuple(row) for session in sessions for row in db.execute(sql, session)]
    remove(db, keys)
    _erase_words(db, sessions)
    return len(keys)


def retitle(db: Connection, agent: str, titles: Mapping[str, str | None]) -> None:
    sql = """
        UPDATE files SET listed_title = ?1 WHERE (agent, sdk_uuid, subagent) = (?2, ?3, '')
        AND NOT excluded AND listed_title IS NOT ?1
        RETURNING id, coalesce(listed_title, title),
            coalesce((SELECT max(first) FROM bundles WHERE file = files.id), 0)
    """
    for uuid, listed in titles.items():
        for file, title, first in db.execute(sql, (listed, agent, uuid)).fetchall():
            passages.set_title(db, file, title, first)


def rename(db: Connection, agent: str, sdk_uuid: str, session_id: str) -> None:
    sql = "UPDATE files SET session_id = ? WHERE agent = ? AND sdk_uuid = ? AND NOT excluded"
    db.execute(sql, (session_id, agent, sdk_uuid))


def _store(db: Connection, entry: IndexEntry) -> bool:
    job, packed = entry.job, entry.packed
    sql = """
        SELECT id, state, iif(listed, title, NULL) AS title, listed_title FROM files
        WHERE (agent, sdk_uuid, subagent) = (?, ?, ?)
    """
    row = db.execute(sql, job.file.key).fetchone()
    if (row["state"] if row else None) != job.base:
        return False
    kept = row and packed and not job.anew and not packed.digest.reset
    if row and not kept:
        remove(db, [job.file.key])
    if row and packed is None:  # it has moved to an excluded folder
        _erase_words(db, [job.file.key[:2]])
    if packed and job.file.transcript.subagent:
        entry = replace(entry, project=_project_of_chat(db, job.file.key) or entry.project)
    elif packed and entry.project:
        _move(db, job.file.key, entry.project)
    columns = _columns(entry)
    if kept:
        file = row["id"]
        changes = ", ".join(f"{name} = ?" for name in columns)
        db.execute(f"UPDATE files SET {changes} WHERE id = ?", (*columns.values(), file))
    else:
        columns |= zip(("agent", "sdk_uuid", "subagent"), job.file.key, strict=True)
        sql = f"INSERT INTO files ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        file = db.execute(sql, tuple(columns.values())).lastrowid
    if packed:
        passages.add(db, file, entry.first, packed.bundles)
        title = packed.digest.facts.title if columns["listed"] else None
        if title and not (kept and (row["listed_title"] or row["title"] == title)):
            passages.set_title(db, file, title, entry.first)
        _add_replies(db, file, packed.replies, first=not kept)
        for answered in packed.digest.rounds:
            # Taken from the clock, so that the order also holds across a rebuild.
            db.execute(
                "INSERT INTO rounds SELECT max(?, coalesce(max(seq), 0) + 1), ?, ? FROM rounds",
                (int(entry.at * 1e6), file, msgpack.encode(answered)),
            )
    return True


def _project_of_chat(db: Connection, key: Key) -> str | None:
    sql = "SELECT project FROM files WHERE (agent, sdk_uuid, subagent) = (?, ?, '')"
    row = db.execute(sql, key[:2]).fetchone()
    return row["project"] if row else None


def _move(db: Connection, key: Key, project: str) -> None:
    """Put what is held of a session and its subagents under the project that it is in now."""
    moved = db.execute(
        """
        UPDATE files SET project = ?1
        WHERE agent = ?2 AND sdk_uuid = ?3 AND project IS NOT ?1 AND NOT excluded RETURNING id
        """,
        (project, *key[:2]),
    ).fetchall()
    for (file,) in moved:
        passages.renew(db, file)


def _columns(entry: IndexEntry) -> dict[str, object]:
    file, found = entry.job.file, entry.packed.digest if entry.packed else None
    facts = found.facts if found else None
    folder, name = os.path.split(os.fsencode(file.transcript.path))
    updated = facts.updated_at if facts else None
    spoken = facts is not None and bool(facts.prompts or facts.updated_at or facts.model)
    return {
        "session_id": entry.session_id,
        "folder": folder,
        "name": name,
        "key": file.transcript.key,
        "revision": file.stamp.revision,
        "origin": file.origin.value,
        "inode": file.stamp.inode,
        "size": -1 if found and found.more else file.stamp.size,
        "mtime_ns": file.stamp.mtime_ns,
        "excluded": found is None,
        "state": found.state if found else None,
        "facts": msgpack.encode(facts) if facts else None,
        "listed": spoken and not file.transcript.subagent,
        "project": entry.project,
        "updated_at": updated if updated and math.isfinite(updated) else file.stamp.mtime_ns / 1e9,
        "title": facts.title if facts else None,
        "tool_calls": facts.tool_calls if facts else 0,
        "unknown_records": facts.unknown_records if facts else 0,
    }


def _add_replies(db: Connection, file: int, replies: PackedReplies, *, first: bool) -> None:
    """Add to the file's totals what each reply has over its earlier lines."""
    if not replies.models:
        return
    db.executemany("INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?)", replies.models)
    names = {"file": file, "replies": replies.rows.decode()}
    if first:  # with nothing to compare, the JSON need be read only once
        db.execute(_KEEP_REPLIES, names)
        db.execute(_ADD_GAIN.format(gain=_HELD_REPLIES), names)
    else:
        db.execute(_ADD_GAIN.format(gain=_GAIN_OF_REPLIES), names)
        db.execute(_KEEP_REPLIES, names)


def _clear(db: Connection, file: int, key: Key) -> None:
    if db.execute("DELETE FROM bundles WHERE file = ?", (file,)).rowcount:
        db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (_session_hash(key[:2]),))
    for table in ("replies", "rounds"):
        db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))


def _erase_words(db: Connection, sessions: list[tuple[str, str]]) -> None:
    """tantivy keeps removed words until a merge, which can't be asked for. So it starts over."""
    sql = "SELECT 1 FROM leftovers WHERE session = ?"
    if any(db.execute(sql, (_session_hash(session),)).fetchone() for session in sessions):
        passages.start_over(db)


def _session_hash(session: tuple[str, str]) -> int:
    return hash_name("/".join(session))
