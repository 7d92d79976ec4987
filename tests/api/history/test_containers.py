import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from agent_hub.watchers.formats.compressed import zstd
from tests.rig.hub import eventually

SAMPLE = Path(__file__).parents[2] / "samples" / "adapters" / "notebook"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE chats (id TEXT PRIMARY KEY, parent, cwd, edits, updated_at);
    CREATE TABLE notes (id INTEGER PRIMARY KEY, chat, who, said, at);
"""


@pytest.fixture
def db(unstarted_hub):
    """The agent's database, which stays open as that of a running agent does."""
    shutil.copytree(SAMPLE, unstarted_hub.home / "adapters" / "notebook")
    (folder := unstarted_hub.user_home / ".notebook").mkdir()
    with contextlib.closing(sqlite3.connect(folder / "notebook.db")) as connection:
        connection.executescript(SCHEMA)
        yield connection


def say(db, chat, text, parent=None, note=None):
    with db:
        db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, 'user', ?, 1e9)", (note, chat, text))
        db.execute(
            "INSERT INTO chats VALUES (?, ?, '/code', 0, 1e9)"
            " ON CONFLICT DO UPDATE SET edits = edits + 1",
            (chat, parent),
        )


def delete(db, chat):
    with db:
        db.execute("DELETE FROM chats WHERE id = ?", (chat,))


def texts(page):
    return [message["blocks"][0]["text"] for message in page["messages"]]


def titles(hub):
    return sorted(chat["title"] for chat in hub.get("/api/cognition/chats")["sessions"])


def test_chats_in_a_database_are_listed_followed_searched_and_paged(unstarted_hub, db, found):
    unstarted_hub.configure(archive=False)
    say(db, "monday", "walrus")
    say(db, "tuesday", "otter")
    hub = unstarted_hub.start()
    hub.wait_indexed()
    assert titles(hub) == ["otter", "walrus"]
    stream, route = hub.stream(), "/api/cognition/chat/monday"
    first = hub.get(route)
    say(db, "monday", "penguin")
    stream.wait("transcript")
    second = hub.get(route, after=first["after"])
    assert (texts(second), second["reset"]) == (["penguin"], False)
    [hit] = found("penguin")
    assert texts(hub.get(route, around=hit["uuid"], limit=1)) == ["penguin"]

    say(db, "monday", "narwhal", note=1)
    edited = hub.get(route, after=second["after"])
    assert (texts(edited), edited["reset"]) == (["narwhal", "penguin"], True)
    found("narwhal"), found("walrus", 0), found("penguin")
    say(db, "scout", "puffin", parent="monday")
    assert texts(hub.get(route, subagent="scout")) == ["puffin"]
    assert {event["sdk_uuid"] for event in stream.of("transcript")} == {"monday"}

    hub.stop()
    delete(db, "tuesday")
    say(db, "monday", "seal")
    hub.start()
    found("seal"), found("otter", 0), found("penguin")

    db.execute("ALTER TABLE chats RENAME TO renamed")
    [why] = eventually(lambda: hub.get("/api/doctor")["skipped"]).values()
    assert "no such table: chats" in why and titles(hub) == ["narwhal"]


def test_a_chat_in_a_database_is_kept_and_forgotten(unstarted_hub, db, found):
    say(db, "monday", "walrus")
    say(db, "tuesday", "otter")
    hub = unstarted_hub.start()
    [hit] = found("walrus")
    hub.stop()
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as store, store:
        store.execute("INSERT INTO kept_sessions VALUES (?)", (hit["session_id"],))
    hub.start()
    say(db, "monday", "penguin")
    found("penguin")
    hub.wait_archived()
    copy = hub.home / "archive" / "notebook" / "monday" / "chat.zst"
    kept = zstd.decompress(copy.read_bytes())
    assert b"penguin" in kept and b"otter" not in kept

    delete(db, "monday")
    page = hub.get("/api/cognition/chat/monday")
    assert (texts(page), page["session"]["source"]) == (["walrus", "penguin"], "snapshot")
    assert hub.post("/api/history/forget", {"session": "monday"})["snapshots"] == 1
    hub.post("/api/history/forget", {"session": "tuesday"})
    say(db, "tuesday", "seal")
    say(db, "wednesday", "puffin")
    found("puffin"), found("seal", 0), found("otter", 0), found("walrus", 0)
    assert titles(hub) == ["puffin"] and not copy.exists()
