"""OpenCode with nothing installed, on a database that the test writes, and its setup."""

import contextlib
import json
from pathlib import Path

import pytest

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.history.chat import Window
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.opencode import database
from agent_hub.watchers.agents.opencode.chats import read_page
from agent_hub.watchers.agents.opencode.digest import digest
from tests.rig.hub import eventually
from tests.rig.opencode_database import Database, text, tool

QUESTIONS = {"questions": [{"question": "Which?", "header": "H", "options": [{"label": "A"}]}]}
REFUSAL = "The user rejected permission to use this specific tool call."


@pytest.fixture
def store(unstarted_hub):
    made = Database(unstarted_hub.user_home)
    with contextlib.closing(made.db):
        made.session("ses_a", unstarted_hub.project)
        yield made


def transcript_of(store):
    return Transcript(str(store.path), "ses_a", key="ses_a")


def test_rows_that_change_in_place_are_indexed_once_and_an_undo_starts_over(store):
    steps = []

    def step():
        steps.append(digest(transcript_of(store), steps[-1].state if steps else None, 10**6))
        return [passage.text for passage in steps[-1].passages]

    store.prompt("ses_a", "pick a fruit")
    asking = store.reply("ses_a", tool("question", QUESTIONS, "running"), text("ha"), finish=None)
    assert step() == ["pick a fruit", "Which?\nH\nA"]
    answered = tool("question", QUESTIONS, metadata={"answers": [["A"]]})
    store.reply("ses_a", answered, text("half"), replacing=asking, finish="tool-calls")
    assert step() == ["half"]
    assert [(a.question, a.answer) for a in steps[-1].rounds[0].answers] == [("Which?", "A")]
    store.reply("ses_a", text("quince"), {"type": "hologram"})
    undone = store.prompt("ses_a", "another")
    assert (step(), step()) == (["quince", "another"], [])
    facts = steps[-1].facts
    assert (facts.title, facts.prompts, facts.tool_calls) == ("pick a fruit", 2, 1)
    assert (facts.used_tokens, facts.cost_usd, facts.unknown_records) == (1000, 0.5, 1)
    assert not any(each.reset or each.rounds for each in steps[2:])

    store.delete_from("ses_a", undone)
    store.prompt("ses_a", "instead")
    whole = step()
    assert steps[-1].reset and whole[-2:] == ["quince", "instead"]

    found, pieces = None, []
    while found is None or found.more:
        found = digest(transcript_of(store), found and found.state, 1)
        pieces.append([passage.text for passage in found.passages])
    assert len(pieces) > 1 and [each for piece in pieces for each in piece] == whole
    assert found.facts == steps[-1].facts


def test_a_page_has_the_one_shape_and_a_snapshot_gives_the_same(store, tmp_path):
    edit = tool("edit", {"filePath": "a.txt", "oldString": "1", "newString": "2"}, output="ok")
    store.prompt("ses_a", "change it")
    store.reply("ses_a", edit, finish="tool-calls")
    store.reply("ses_a", tool("bash", {"command": "rm x"}, "error", error=REFUSAL), finish="stop")
    store.reply("ses_a", finish=None, error={"name": "APIError", "data": {"message": "Full"}})
    store.reply("ses_a", text("done"))

    page = read_page(transcript_of(store), Window())
    prompt, call, result, command, refusal, ended, error, reply = (
        message.blocks[0] for message in page.messages
    )
    assert (prompt.text, reply.text, error.text) == ("change it", "done", "Full")
    assert (call.category, call.edits[0].new, result.outcome) == ("edit", "2", "ok")
    assert (command.command, refusal.outcome, ended.kind) == ("rm x", "refused", "interrupt")
    assert [message.ends_turn for message in page.messages] == [False] * 7 + [True]

    snapshot = tmp_path / "snapshot.jsonl"
    with database.open_session(transcript_of(store)) as session:
        snapshot.write_bytes(b"".join(line + b"\n" for line in database.export(session)))
    copy = Transcript(str(snapshot), "ses_a")
    assert read_page(copy, Window()) == page
    assert digest(copy, None, 10**6) == digest(transcript_of(store), None, 10**6)


def test_the_connection_can_neither_read_credentials_nor_write(store):
    for sql, why in (("SELECT * FROM credential", "prohibited"), ("DELETE FROM part", "readonly")):
        with pytest.raises(Unavailable, match=why), database.connect(store.path) as db:
            db.execute(sql)


def test_presence_is_inferred_and_a_bad_database_hides_nothing(unstarted_hub, store, named_process):
    process = named_process("opencode", unstarted_hub.project)
    store.prompt("ses_a", "find a medlar")
    hub = unstarted_hub.start()
    agent = hub.wait_agent(sdk_uuid="ses_a", lifecycle="working", pid=process.pid)
    assert "`agent-hub setup` would add exact presence" in agent["reason"]
    assert agent["context_pct"] is None and "stop" not in agent["can"]

    store.session("ses_child", hub.project, parent="ses_a")
    store.reply("ses_child", text("a sloe"))
    asking = store.reply("ses_a", tool("question", QUESTIONS, "running"), finish=None)
    hub.wait_agent(lifecycle="waiting", waiting_for="question", activity="Which?")
    store.reply("ses_a", tool("question", QUESTIONS), replacing=asking, finish="tool-calls")
    store.reply("ses_a", text("found"))
    hub.wait_agent(lifecycle="idle", last_reply="found", used_tokens=1000, unseen=True)
    [hit] = eventually(lambda: hub.get("/api/search", q="sloe")["hits"])
    assert (hit["session_id"], hit["subagent"]) == (agent["session_id"], "ses_child")
    assert len(hub.sessions()) == 1

    def doctor():
        return hub.cli("doctor", check=False).stdout

    store.db.execute("ALTER TABLE session RENAME COLUMN directory TO place")
    eventually(lambda: "unknown schema" in doctor(), what=doctor)
    assert hub.get("/api/search", q="medlar")["hits"]
    hub.wait_agent(lifecycle="idle")
    store.db.execute("ALTER TABLE session RENAME COLUMN place TO directory")
    store.prompt("ses_a", "go on")
    hub.wait_agent(lifecycle="working")
    assert "`agent-hub setup` would add exact presence" in doctor()
    process.kill()
    hub.wait_agent(lifecycle="dead")


def test_a_locked_database_is_named_and_read_once_it_is_free(unstarted_hub, store):
    store.prompt("ses_a", "a rowan")
    store.db.executescript("PRAGMA locking_mode = EXCLUSIVE; UPDATE session SET title = 'Held'")
    hub = unstarted_hub.start()
    eventually(lambda: "locked" in hub.get("/api/doctor")["skipped"].get(str(store.path), ""))
    store.db.close()
    eventually(lambda: hub.get("/api/search", q="rowan")["hits"])
    assert hub.get("/api/doctor")["skipped"] == {}


@pytest.mark.parametrize(
    ("settings", "changed"),
    [
        ('{\r\n  // mine\r\n  "mcp": {"mine": {"type": "remote"}}\r\n}\r\n', "opencode.json"),
        ('{"model": "a/b",}', "config.json"),
    ],
)
def test_setup_merges_and_undo_takes_exactly_that_out(unstarted_hub, settings, changed):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".config/opencode"
    folder.mkdir(parents=True)
    (folder / "opencode.json").write_bytes(settings.encode())
    hub.cli("setup", "--yes", "--agent", "opencode")
    assert '"agent-hub"' in (folder / changed).read_text()
    assert (
        json.dumps(str(hub.home / "opencode.sock")) in (folder / "plugins/agent-hub.ts").read_text()
    )
    hub.cli("setup", "--undo", "--yes", "--agent", "opencode")
    left = {path.name: path.read_bytes() for path in filter(Path.is_file, folder.rglob("*"))}
    assert left == {"opencode.json": settings.encode()}
