"""A database in the shape that OpenCode 1.19.5 writes, with only the columns that matter."""

import json
import sqlite3
import time

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (
    id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, revert TEXT,
    time_created INTEGER, time_updated INTEGER);
CREATE TABLE message (
    id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE TABLE part (
    id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_updated INTEGER, data TEXT);
CREATE TABLE event_sequence (aggregate_id TEXT PRIMARY KEY, seq INTEGER);
CREATE TABLE credential (id TEXT, value TEXT);
"""
TOKENS = {"input": 100, "output": 15, "reasoning": 5, "cache": {"read": 900, "write": 0}}


def text(words):
    return {"type": "text", "text": words}


def tool(name, arguments, status="completed", **state):
    state = {"status": status, "input": arguments, **state}
    return {"type": "tool", "tool": name, "callID": f"call_{name}", "state": state}


class Database:
    def __init__(self, user_home):
        self.path = user_home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True)
        self.db, self._last = sqlite3.connect(self.path), 0
        self.db.executescript(SCHEMA)

    def _now(self):
        self._last = max(self._last + 1, int(time.time() * 1000))
        return self._last

    def session(self, name, folder, parent=None):
        now, title = self._now(), "New session - 2026-01-01T00:00:00.000Z"
        with self.db:
            row = (name, parent, str(folder), title, now, now)
            self.db.execute("INSERT INTO session VALUES (?, ?, ?, ?, NULL, ?, ?)", row)
            self.db.execute("INSERT INTO event_sequence VALUES (?, 0)", (name,))

    def prompt(self, session, words):
        return self._write(session, None, {"role": "user"}, [text(words)])

    def reply(self, session, *parts, replacing=None, finish="stop", **more):
        """With no `finish`, the reply is still under way. `replacing` changes one in place."""
        fields = {"role": "assistant", "modelID": "mock-model", **more}
        if finish:
            fields |= {"finish": finish, "tokens": TOKENS, "cost": 0.25}
        return self._write(session, replacing, fields, parts)

    def delete_from(self, session, message):
        with self.db:
            self.db.execute("DELETE FROM message WHERE id >= ?", (message,))
            self._count_event(session)

    def _write(self, session, name, fields, parts):
        now = self._now()
        name = name or f"msg_{now}"
        created = int(name.removeprefix("msg_"))
        done = {"completed": now} if {"finish", "error"} & fields.keys() else {}
        data = json.dumps(fields | {"time": {"created": created, **done}})
        with self.db:
            row = (name, session, created, now, data)
            self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
            for place, part in enumerate(parts):
                row = (f"prt_{created}_{place}", name, session, now, json.dumps(part))
                self.db.execute("REPLACE INTO part VALUES (?, ?, ?, ?, ?)", row)
            self._count_event(session)
        return name

    def _count_event(self, session):
        self.db.execute(
            "UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = ?", (session,)
        )
