"""Changing the index. A file's bookmark commits with what was found, so nothing is read twice."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from sqlite3 import Connection, Cursor

from msgspec import msgpack

from agent_hub.daemon.history.bundles import unbundle
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import Key, PackedDigest, ReadJob, hash_name, texts_of
from agent_hub.daemon.history.replies import PackedReplies

# The row id of the first text, the scope, and a JSON array of texts.
_Run = tuple[int, str, bytes]
_DELETE_BUNDLES = 200
# One step of a merge writes about 2 MB, which takes a twentieth of a second.
_MERGE_PAGES = 500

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
    # The row id of its first passage.
    first: int = 0
    # When it was admitted, in epoch seconds.
    at: float = 0.0


def scope_word(kind: str, name: str) -> str:
    return f"{kind}{hash_name(name):x}"


def store(db: Connection, entries: Iterable[IndexEntry]) -> list[bool]:
    """Store each entry, unless its file was stored by another since it was read."""
    runs: list[_Run] = []
    stored = [_store(db, entry, runs) for entry in entries]
    _index(db, runs)
    return stored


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
    """Remove whole sessions so that no word of them stays in the file. Counts their transcripts.

    An ordinary removal only adds markers that hold the words, and from SQLite 3.45 on a marker can
    outlast a merge. FTS5's secure-delete leaves none, but is 25 times slower, so it is used only
    here. If a session has had an ordinary removal, the word table is built again.
    """
    sessions = list(sessions)
    sql = "SELECT agent, sdk_uuid, subagent FROM files WHERE agent = ? AND sdk_uuid = ?"
    keys = [tuple(row) for session in sessions for row in db.execute(sql, session)]
    sql, hashes = "SELECT 1 FROM leftovers WHERE session = ?", list(map(_session_hash, sessions))
    if any(db.execute(sql, (each,)).fetchone() for each in hashes):
        remove(db, keys)
        _rebuild_words(db)
    elif keys:
        _secure_delete(db, on=True)
        remove(db, keys)
        _secure_delete(db, on=False)
        db.executemany("DELETE FROM leftovers WHERE session = ?", zip(hashes))
        # Removed words stay in the keys of pages until their segment is written again. A lone
        # segment is not, so a row is added to make a second one.
        db.execute("INSERT INTO words (rowid, scope) VALUES (0, 'x')")
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        db.execute("INSERT INTO words (words, rowid, scope) VALUES ('delete', 0, 'x')")
    return len(keys)


def merge(db: Connection, *, begin: bool) -> bool:
    """Take one step of merging all of FTS5's segments into one, and tell if more may follow."""
    before = db.total_changes
    pages = -_MERGE_PAGES if begin else _MERGE_PAGES
    db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1


def retitle(db: Connection, agent: str, titles: Mapping[str, str | None]) -> None:
    db.executemany(
        """
        UPDATE files SET listed_title = ?1 WHERE (agent, sdk_uuid, subagent) = (?2, ?3, '')
        AND NOT excluded AND listed_title IS NOT ?1
        """,
        ((title, agent, uuid) for uuid, title in titles.items()),
    )


def rename(db: Connection, agent: str, sdk_uuid: str, session_id: str) -> None:
    sql = "UPDATE files SET session_id = ? WHERE agent = ? AND sdk_uuid = ? AND NOT excluded"
    db.execute(sql, (session_id, agent, sdk_uuid))


def _store(db: Connection, entry: IndexEntry, runs: list[_Run]) -> bool:
    job, packed = entry.job, entry.packed
    sql = "SELECT id, state FROM files WHERE (agent, sdk_uuid, subagent) = (?, ?, ?)"
    row = db.execute(sql, job.file.key).fetchone()
    if (row["state"] if row else None) != job.base:
        return False
    kept = row and packed and not job.anew and not packed.digest.reset
    if row and packed is None:  # it has moved to an excluded folder
        _erase_file(db, job.file.key)
    elif row and not kept:
        remove(db, [job.file.key])
    if packed and job.file.transcript.subagent:
        entry = replace(entry, project=_project_of_chat(db, job.file.key) or entry.project)
    elif packed and entry.project:
        _move(db, job.file.key, entry.project, runs)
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
        _add_passages(db, file, entry, packed, runs)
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


def _move(db: Connection, key: Key, project: str, runs: list[_Run]) -> None:
    """Put what is held of a session and its subagents under the project that it is in now."""
    moved = db.execute(
        """
        UPDATE files SET project = ?1
        WHERE agent = ?2 AND sdk_uuid = ?3 AND project IS NOT ?1 AND NOT excluded RETURNING id
        """,
        (project, *key[:2]),
    ).fetchall()
    if not moved:
        return
    _index(db, runs)  # some may be of these files, and only what was added can be deleted
    runs.clear()
    scope = _scope(key, project)
    for (file,) in moved:
        for held in _runs_of(db, file):
            _delete_words(db, held, key)
            _index(db, [(first, scope, texts) for first, _, texts in held])
        db.execute("UPDATE bundles SET scope = ? WHERE file = ?", (scope, file))


def _scope(key: Key, project: str | None) -> str:
    agent, uuid, _ = key
    names = {"a": agent, "p": project or "", "s": f"{agent}/{uuid}"}
    return " ".join(scope_word(kind, name) for kind, name in names.items())


def _runs_of(db: Connection, file: int) -> Iterator[list[_Run]]:
    return _runs_in(
        db.execute("SELECT first, scope, passages FROM bundles WHERE file = ?", (file,))
    )


def _runs_in(bundles: Cursor) -> Iterator[list[_Run]]:
    while rows := bundles.fetchmany(_DELETE_BUNDLES):
        yield [(first, scope, texts_of(unbundle(bundle))) for first, scope, bundle in rows]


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


def _add_passages(
    db: Connection, file: int, entry: IndexEntry, packed: PackedDigest, runs: list[_Run]
) -> None:
    if not packed.bundles:
        return
    scope = _scope(entry.job.file.key, entry.project)
    runs.append((entry.first, scope, packed.texts))
    first = entry.first
    for count, bundle in packed.bundles:
        db.execute("INSERT INTO bundles VALUES (?, ?, ?, ?)", (first, file, scope, bundle))
        first += count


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
    """The word table keeps no text, so it is told the words that it must drop."""
    for held in _runs_of(db, file):
        _delete_words(db, held, key)
    for table in ("bundles", "replies", "rounds"):
        db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))


def _delete_words(db: Connection, runs: list[_Run], key: Key) -> None:
    _index(db, runs, "delete")
    db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (_session_hash(key[:2]),))


def _erase_file(db: Connection, key: Key) -> None:
    _secure_delete(db, on=True)
    remove(db, [key])
    _secure_delete(db, on=False)


def _session_hash(session: tuple[str, str]) -> int:
    return hash_name("/".join(session))


def _secure_delete(db: Connection, *, on: bool) -> None:
    """SQLite has the option from 3.42 on. Before that, a merge drops every marker."""
    [(version,)] = db.execute("SELECT sqlite_version()")
    if tuple(map(int, version.split(".")[:2])) >= (3, 42):
        db.execute("INSERT INTO words (words, rank) VALUES ('secure-delete', ?)", (int(on),))


def _rebuild_words(db: Connection) -> None:
    db.execute("INSERT INTO words (words) VALUES ('delete-all')")
    db.execute("DELETE FROM leftovers")
    for runs in _runs_in(db.execute("SELECT first, scope, passages FROM bundles ORDER BY first")):
        _index(db, runs)


def _index(db: Connection, runs: list[_Run], command: str | None = None) -> None:
    """Add or delete the runs' words in one statement, in rising order of row ids.

    FTS5 then writes one segment, and SQLite needs Python's lock only once.
    """
    if runs:
        members = (b'"%d %s":%s' % (n, scope.encode(), texts) for n, scope, texts in sorted(runs))
        db.execute(
            """
            INSERT INTO words (words, rowid, text, scope)
            SELECT ?, CAST(run.key AS INTEGER) + passage.key, passage.value,
                substr(run.key, instr(run.key, ' ') + 1)
            FROM json_each(CAST(? AS TEXT)) run, json_each(run.value) passage
            """,
            (command, b"{%s}" % b",".join(members)),
        )
