import json
import os
import random
import shutil
import sqlite3
import time

import psutil
import pytest

from agent_hub.watchers.transcripts.folders import MAX_MINOR_FOLDERS
from tests.rig.hub import eventually
from tests.rig.make_history import make_history
from tests.rig.stand_ins import user
from tests.rig.transcripts import Script

TOTALS = ("cwd", "prompts", "tool_calls", "output_tokens", "used_tokens")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    return folder, make_history(folder, 80)


@pytest.fixture
def expected(unstarted_hub, generated):
    unstarted_hub.env["CLAUDE_CONFIG_DIR"] = str(generated[0])
    return generated[1]


def assert_matches(hub, expected):
    hub.wait_indexed()
    chats, cursor = [], None
    while not chats or cursor:
        page = hub.get("/api/cognition/chats", limit=30, cursor=cursor)
        chats, cursor = chats + page["sessions"], page["next_cursor"]
    assert page["total"] == len(chats) == len(expected)
    assert chats == sorted(chats, key=lambda chat: -chat["updated_at"])
    for chat in chats:
        wanted = expected[chat["sdk_uuid"]]
        assert [chat[key] for key in TOTALS] == [wanted[key] for key in TOTALS]
        [hit] = hub.get("/api/search", q=wanted["needle"])["hits"]
        assert hit["session_id"] == chat["session_id"]
    return {chat["sdk_uuid"]: chat["session_id"] for chat in chats}


def test_a_generated_history_matches_and_ids_outlive_the_index(unstarted_hub, expected):
    hub = unstarted_hub.start()
    ids = assert_matches(hub, expected)
    assert hub.get("/api/health")["indexing"] == {"done": 80, "total": 80}
    eventually(lambda: not psutil.Process(hub.process.pid).children())
    assert assert_matches(hub.restart(), expected) == ids
    hub.stop()
    (hub.home / "index.db").unlink()
    assert assert_matches(hub.start(), expected) == ids
    hub.stop()
    (hub.home / "hub.db").unlink()
    hub.start()
    name = next(iter(expected))
    eventually(lambda: hub.request("GET", f"/api/sessions/{name}").status == 200)


def test_a_chat_opens_before_the_backlog_reaches_it(unstarted_hub, expected):
    hub = unstarted_hub.start()
    for name, wanted in list(expected.items())[:10]:
        assert hub.get(f"/api/cognition/chat/{name}")["session"]["prompts"] == wanted["prompts"]
    assert_matches(hub, expected)


def test_kills_while_indexing_lose_and_double_nothing(unstarted_hub, expected):
    hub, rng, last = unstarted_hub, random.Random(7), 0
    for _ in range(4):
        hub.start()
        while (now := hub.get("/api/health")["indexing"])["done"] <= last < now["total"]:
            time.sleep(0.002)
        last = now["done"]
        time.sleep(rng.random() * 0.05)
        hub.kill()
    assert_matches(hub.start(), expected)
    totals = hub.get("/api/cognition/usage")
    assert totals["output_tokens"] == sum(one["output_tokens"] for one in expected.values())


@pytest.mark.parametrize("damage", ["header", "middle", "cut", "bundle", "other version"])
def test_a_damaged_index_is_rebuilt(unstarted_hub, new_script, damage):
    hub, script = unstarted_hub, new_script()
    for number in range(300):
        script.turn(f"word{number} {random.Random(number).randbytes(200).hex()}")
    hub.start().wait_indexed()
    hub.stop()
    path = hub.home / "index.db"
    with sqlite3.connect(path) as db:
        if damage == "other version":
            db.executescript("DELETE FROM bundles; PRAGMA user_version = 5")
        elif damage == "bundle":  # only its checksum tells
            spoilt = "CAST(substr(passages, 1, length(passages) - 4) || 'rust' AS BLOB)"
            db.executescript(f"UPDATE bundles SET passages = {spoilt}")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    db.close()
    data = path.read_bytes()
    ruins = {"header": b"x" * 99 + data[99:], "middle": data[:8192].ljust(len(data), b"\xff")}
    path.write_bytes((ruins | {"cut": data[: len(data) // 2]}).get(damage, data))
    hub.start()
    eventually(lambda: hub.get("/api/search", q="word7")["hits"])
    assert hub.get("/api/cognition/chats")["sessions"][0]["prompts"] == 300
    assert "Rebuilding" in hub.log.read_text() or damage == "other version"


def test_appends_are_searchable_and_announced(hub, new_script, found):
    stream, script = hub.stream(), new_script()
    script.turn("aardvark")
    notice = stream.wait("transcript")
    [hit] = found("aardvark")
    assert notice == {
        "session_id": hit["session_id"],
        "sdk_uuid": script.sdk_uuid,
        "subagent": None,
    }
    path = f"/api/cognition/chat/{hit['session_id']}"
    cursor, seen = hub.get(path)["after"], len(stream.events)
    script.raw(b'{"type":"user","message":{"content":"half')
    stream.wait("transcript", after=seen)
    assert hub.get(path, after=cursor)["messages"] == []
    script.raw(b' a line"}}\n')
    [message] = hub.get(path, after=cursor)["messages"]
    assert found("half line")[0]["uuid"] == message["uuid"]
    assert hub.get(path, around=message["uuid"], limit=1)["messages"] == [message]
    script.subagent("a1").turn("badger")
    stream.wait("transcript", lambda data: data["subagent"] == "a1")
    assert found("badger")[0]["subagent"] == "a1"


def test_a_truncated_replaced_moved_or_deleted_file_is_noticed(unstarted_hub, new_script, found):
    unstarted_hub.configure(archive=False)
    hub = unstarted_hub.start()
    script = new_script()
    script.turn("first")
    found("first")
    script.path.write_bytes(b"")
    found("first", 0)
    script.turn("second")
    found("second")
    other = Script(hub.root / "other.jsonl")
    other.turn("third " * 50)
    os.replace(other.path, script.path)
    found("third")
    found("second", 0)
    listed = hub.get("/api/cognition/chats")
    assert (listed["total"], listed["sessions"][0]["output_tokens"]) == (1, 10)
    moved = script.path.parent.rename(script.path.parent.with_name("-moved"))
    eventually(lambda: hub.request("GET", f"/api/cognition/chat/{script.sdk_uuid}").status == 200)
    found("third")
    shutil.rmtree(moved.parent)
    found("third", 0)
    assert hub.get(f"/api/sessions/{script.sdk_uuid}")["has_transcript"] is False
    new_script().turn("fourth")
    found("fourth")
    assert hub.get("/api/cognition/chats")["total"] == 1


def test_what_changed_while_the_daemon_was_down_is_found(unstarted_hub, new_script, found):
    unstarted_hub.configure(archive=False)
    grows, goes = new_script(), new_script("/code/gone")
    grows.turn("early")
    goes.turn("doomed")
    hub = unstarted_hub.start()
    found("doomed")
    hub.stop()
    grows.turn("late")
    shutil.rmtree(goes.path.parent)
    hub.start().wait_indexed()
    hits = [len(hub.get("/api/search", q=word)["hits"]) for word in ("early", "late", "doomed")]
    assert hits == [1, 1, 0]


def test_many_appends_at_once_are_read_by_a_child_that_then_ends(unstarted_hub, stand_in, found):
    hub, agents = unstarted_hub, [stand_in().append(user("early")) for _ in range(30)]
    hub.start()
    found("early", 30, limit=50)
    hub.stop()  # so that all of them fall into one round
    for agent in agents:
        agent.append(user("late"))
    daemon = psutil.Process(hub.start().process.pid)
    found("late", 30, limit=50)
    eventually(lambda: daemon.cpu_times().children_user > 0 and not daemon.children())


def test_bad_lines_lose_nothing_around_them(hub, new_script, found):
    script = new_script()
    for cwd in ("/a\0b", "C:\\code", "/" + "x" * 9000, "/\udcb2"):
        Script(script.path.with_stem(f"odd-{len(cwd)}"), cwd).prompt("elsewhere")
    found("elsewhere", 4)
    script.turn("before")
    script.raw(b"{broken\n\x00\xff\n")
    script.raw({"type": "from-the-future", "uuid": 5})
    script.prompt("lone \udcb2 surrogate \x00 nul")
    script.call("Deep", json.loads('{"a":' * 300 + '"nested"' + "}" * 300))
    script.prompt("start " + "x" * 15_000_000 + " finish")
    script.result("y" * 15_000_000)
    with script.path.open("r+b") as file:
        file.seek(65 * 1024 * 1024, os.SEEK_END)
        file.write(b"\n")
    script.turn("after")
    for word in ("before", "surrogate nul", "nested", "start finish", "after"):
        found(word)
    shown = json.loads(hub.cli("show", script.sdk_uuid, "--json").stdout)
    assert len(shown["messages"]) == 8
    assert (shown["session"]["broken_lines"], shown["session"]["skipped_lines"]) == (2, 1)
    assert hub.get(f"/api/cognition/chat/{script.sdk_uuid}")["before"]


def test_a_reply_counts_once_within_a_chat_and_across_forks(hub, new_script, found):
    original, fork = new_script(), new_script()
    original.prompt("go")
    original.reply("part", reply_id="m1", output=9)
    found("part")
    original.reply("rest", reply_id="m1", output=159)
    original.subagent("a1").reply("side", output=7)
    fork.prompt("go", forkedFrom={"sessionId": original.sdk_uuid})
    fork.reply("rest", reply_id="m1", output=159)
    fork.reply("own", output=1)
    found("side"), found("own")
    first, second = (
        hub.get(f"/api/cognition/chat/{one.sdk_uuid}")["session"] for one in (original, fork)
    )
    assert (first["output_tokens"], first["subagent_output_tokens"]) == (159, 7)
    assert (second["output_tokens"], second["forked_from"]) == (160, original.sdk_uuid)
    totals = hub.get("/api/cognition/usage")
    assert (totals["chats"], totals["replies"], totals["output_tokens"]) == (2, 3, 167)


def test_an_old_session_has_its_subagents_watched_when_it_resumes(unstarted_hub, new_script, found):
    scripts = [new_script() for _ in range(MAX_MINOR_FOLDERS // 2 + 5)]
    subagents = [script.subagent("a") for script in scripts]
    for script in (*scripts, *subagents):
        script.prompt("hello")
    for path in (subagents[0].path, *subagents[0].path.parents[:2]):
        os.utime(path, (1, 1))
    os.utime(subagents[0].path.with_suffix(".meta.json"), (1, 1))
    hub = unstarted_hub.start()
    hub.wait_indexed()
    folder = str(subagents[0].path.parent)
    assert folder not in hub.get("/api/doctor")["watched"]
    scripts[0].prompt("resumed")
    eventually(lambda: folder in hub.get("/api/doctor")["watched"])
    subagents[0].prompt("awake")
    found("awake")
