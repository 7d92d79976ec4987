import concurrent.futures
import json
import sqlite3
from contextlib import closing
from importlib.resources import files

from tests.rig import chats
from tests.rig.board import Board
from tests.rig.hub import COMMAND, eventually
from tests.rig.questions import answered, question
from tests.rig.stand_ins import tool_call, tool_result, user

STORAGE = ("Which database?", "Storage", "SQLite")
WAL = ("In WAL mode?", "Journal mode", "Yes")
SCOPE = ("Which folders may change?", "", "Only src/. Leave <tests> alone.")


def entries(hub, id):
    answer = hub.request("GET", f"/api/ledger/{id}")
    assert answer.status == 200, answer.body
    return [tuple(entry.values()) for entry in answer.json["entries"]]


def asked(stand_in, hub, *rounds):
    """Return a live session that has been through these rounds."""
    agent = stand_in().status("idle").append(user("Build it"))
    for rows in rounds:
        agent.append(*answered(*rows))
    eventually(lambda: len(entries(hub, agent.uuid)) == sum(map(len, rounds)))
    return agent


def test_each_round_is_announced_once_with_its_new_entries(hub, stand_in):
    stream = hub.stream()
    agent = stand_in().status("busy").append(user("Build it"), *answered(STORAGE, WAL))
    stream.wait("ledger")
    refused = tool_call("AskUserQuestion", {"questions": [question("Sure?", "Sure")]})
    agent.append(refused, tool_result("The user doesn't want to proceed", is_error=True))
    agent.append(*answered(("Left open?", "Open", ""), SCOPE))
    stream.wait("ledger", lambda event: event["entries"][0]["id"] == "E3")

    session_id = hub.wait_agent(sdk_uuid=agent.uuid)["session_id"]
    assert [(e["session_id"], e["change"], len(e["entries"])) for e in stream.of("ledger")] == [
        (session_id, "round", 2),
        (session_id, "round", 1),
    ]
    assert entries(hub, session_id) == [
        ("E1", "storage", "Which database?", "SQLite", ""),
        ("E2", "journal_mode", "In WAL mode?", "Yes", ""),
        ("E3", "general", "Which folders may change?", "Only src/. Leave <tests> alone.", ""),
    ]
    new = "New:\nE3 [general] Which folders may change? = Only src/. Leave <tests> alone.\n"
    assert hub.get(f"/api/ledger/{session_id}/show", new=1)["text"] == new
    assert hub.cli("ledger", "show", agent.uuid[:8], "--new").stdout == new


def test_old_history_gets_a_ledger_that_outlives_the_index_and_the_transcript(
    unstarted_hub, stand_in
):
    agent = stand_in().append(user("Build it"), *answered(STORAGE), *answered(WAL))
    hub = unstarted_hub.start()
    hub.wait_indexed()
    note = {"id": "E2", "section": "storage", "parent": "E1"}
    hub.post(f"/api/ledger/{agent.uuid}/annotate", {"entries": [note]})
    before = hub.get(f"/api/ledger/{agent.uuid}")
    assert [entry["parent"] for entry in before["entries"]] == ["", "E1"]

    hub.kill()
    removed = [path.unlink() for path in hub.home.glob("index.db*")]
    assert removed
    hub.start().wait_indexed()
    assert hub.get(f"/api/ledger/{agent.uuid}") == before

    # Rewritten without its first round, and with the second one twice.
    kept = agent.transcript.read_text().splitlines(keepends=True)[3:]
    agent.transcript.write_text("".join(kept * 2))
    agent.append(*answered(SCOPE))
    assert [row[0::2] for row in entries(hub, agent.uuid)] == [
        ("E1", STORAGE[0], ""),
        ("E2", WAL[0], "E1"),
        ("E3", SCOPE[0], ""),
    ]

    agent.transcript.unlink()
    hub.restart().wait_indexed()
    assert len(entries(hub, before["session_id"])) == 3


def test_annotations_apply_all_or_none_and_never_touch_the_words(hub, stand_in):
    agent = asked(stand_in, hub, [STORAGE, WAL])
    path, before = f"/api/ledger/{agent.uuid}/annotate", entries(hub, agent.uuid)
    for bad in ({"id": "E1", "parent": "E2"}, {"id": "E9"}, {"id": "E1", "answer": "Postgres"}):
        answer = hub.request("POST", path, {"entries": [{"id": "E2", "section": "db"}, bad]})
        assert answer.status == 400
    assert entries(hub, agent.uuid) == before

    stream = hub.stream()
    done = hub.post(path, {"entries": [{"id": "E2", "section": "storage", "parent": "E1"}]})
    assert done["text"] == "New:\nE2 [storage] In WAL mode? = Yes\n"
    assert stream.wait("ledger")["entries"] == done["entries"]
    assert hub.cli("ledger", "show", agent.uuid).stdout == (
        "## Ledger\n\n### storage\n- Which database? SQLite (E1)\n"
        "  - In WAL mode? Yes (E2, refines E1)\n"
    )


def test_a_false_citation_blocks_assembly_until_it_is_dismissed(hub, stand_in):
    agent = asked(stand_in, hub, [SCOPE, ("Which lint rules?", "Lint", "All but E501")])
    path = f"/api/ledger/{agent.uuid}"
    [failure] = hub.get(f"{path}/validate")["failures"]
    assert (failure["kind"], failure["cited"]) == ("missing_citation", "E501")
    assert hub.request("GET", f"{path}/assemble").status == 409
    assert hub.request("POST", f"{path}/dismiss", {"cited": "E502"}).status == 400

    hub.cli("ledger", "dismiss", agent.uuid, "E501")
    prompt = hub.restart().get(f"{path}/assemble")["prompt"]
    assert "<!-- E1.2 -->\n    Leave &lt;tests&gt; alone." in prompt
    assert hub.cli("ledger", "assemble", agent.uuid).stdout == prompt
    assert hub.post(f"{path}/validate", {"prompt": prompt}) == {"valid": True, "failures": []}
    assert not hub.post(f"{path}/validate", {"prompt": prompt + "Push it."})["valid"]

    sent = {"entries": json.loads(hub.cli("ledger", "show", agent.uuid, "--json").stdout)}
    assert hub.post("/api/ledger/show", sent) == hub.get(f"{path}/show")
    assert hub.post("/api/ledger/validate", sent)["failures"] == [failure]
    assert hub.post("/api/ledger/assemble", sent | {"dismissed": ["E501"]})["prompt"] == prompt


def test_a_later_answer_or_an_amendment_supersedes_and_nothing_is_erased(hub, stand_in):
    agent = asked(stand_in, hub, [STORAGE, ("Why?", "Reason", "As E1 is small")])
    path = f"/api/ledger/{agent.uuid}"
    hub.post(f"{path}/annotate", {"entries": [{"id": "E1", "section": "db"}]})
    old_prompt = hub.get(f"{path}/assemble")
    agent.append(*answered((*STORAGE[:2], "Postgres"), ("Why?", "Another topic", "Habit")))
    assert entries(hub, agent.uuid)[2:] == [
        ("E3", "db", "Which database?", "Postgres", "", "E1"),
        ("E4", "another_topic", "Why?", "Habit", ""),
    ]
    failures = hub.post(f"{path}/validate", old_prompt)["failures"]
    assert [(f["kind"], f["id"]) for f in failures][:2] == [
        ("superseded_citation", "E2"),
        ("superseded", "E1"),
    ]

    refused = [("E1", "Redis", 409), ("E3", " ", 400), ("E3", "Postgres", 400), ("E9", "x", 400)]
    for id, answer, status in refused:
        assert hub.request("POST", f"{path}/amend", {"id": id, "answer": answer}).status == status
    said = hub.cli("ledger", "amend", agent.uuid, "e2", "Unlike E2, it grows").stdout
    assert said == "New:\nE5 [reason] Why? = Unlike E2, it grows (supersedes E2)\n"

    prompt = hub.restart().get(f"{path}/assemble")["prompt"]
    assert [id for id in ("E1", "E2", "E3", "E4", "E5") if f"-- {id}:" not in prompt] == [
        "E1",
        "E2",
    ]
    assert hub.post(f"{path}/validate", {"prompt": prompt})["valid"]
    assert "SQLite (E1, superseded by E3)" in hub.get(f"{path}/show")["text"]
    assert hub.get(path)["rounds"][-1]["uuid"] is None

    saved = json.loads(hub.cli("ledger", "show", agent.uuid, "--json").stdout)
    assert hub.post("/api/ledger/assemble", {"entries": saved})["prompt"] == prompt
    for wrong in ("E1", "E4", "E5", "E9"):
        saved[3]["supersedes"] = wrong
        [failure] = hub.post("/api/ledger/validate", {"entries": saved})["failures"]
        assert (failure["kind"], failure["id"]) == ("bad_supersedes", "E4")


def test_an_agent_cannot_amend(hub, rig, stand_in):
    agent = asked(stand_in, hub, [STORAGE])
    amend = chats.tool("Bash", command=f"{COMMAND} ledger amend {agent.uuid} E1 Redis 2> said")
    rig.headless(chats.script(amend), "--allowedTools", "Bash").communicate(timeout=120)
    assert "only the user may amend" in (rig.project / "said").read_text()
    assert len(entries(hub, agent.uuid)) == 1


def test_a_released_ledger_keeps_its_meaning_and_can_be_superseded(unstarted_hub, stand_in):
    agent = stand_in().status("idle").append(user("Build it"))
    unstarted_hub.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(unstarted_hub.home / "hub.db")) as db, db:
        schema = files("agent_hub.daemon.store") / "schema"
        for file in sorted(schema.glob("001_*.sql")):
            db.executescript(file.read_text())
        db.execute("PRAGMA user_version = 1")
        for n in (1, 2):
            db.execute(
                "INSERT INTO ledger_rounds VALUES (?, 'claude', ?, ?, 'm', 1)", (n, agent.uuid, n)
            )
            db.execute(
                "INSERT INTO ledger_entries VALUES (?, ?, 'db', ?, 'x', '')",
                (n, f"E{n}", STORAGE[0]),
            )
    hub = unstarted_hub.start()
    hub.wait_agent(sdk_uuid=agent.uuid)
    assert hub.get(f"/api/ledger/{agent.uuid}/assemble")["prompt"].count(STORAGE[0]) == 2
    agent.append(*answered(STORAGE))
    assert entries(hub, agent.uuid)[2:] == [("E3", "db", STORAGE[0], "SQLite", "", "E2")]


def test_a_call_waits_for_the_transcript_that_lags_it(hub, stand_in):
    agent = asked(stand_in, hub, [STORAGE])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        reading = pool.submit(hub.get, f"/api/ledger/{agent.uuid}", after_call="show")
        assert not concurrent.futures.wait([reading], timeout=0.3).done
        agent.append(*answered(WAL), tool_call("mcp__agent-hub__ledger_show", {}, "show"))
        assert len(reading.result()["entries"]) == 2


def test_a_task_shows_the_decisions_of_its_sessions(hub, stand_in):
    agents = [asked(stand_in, hub, rows) for rows in ([STORAGE], [WAL], [SCOPE])]
    author, worker, _ = (hub.wait_agent(sdk_uuid=agent.uuid)["session_id"] for agent in agents)
    board = Board(hub)
    task = board.create(by=author, ready=True)
    board.move(task, "in_progress", by=worker)
    found = hub.get(f"/api/board/task/{task}/decisions", project=board.project)["ledgers"]
    assert [(each["session_id"], each["entries"][0]["answer"]) for each in found] == [
        (author, "SQLite"),
        (worker, "Yes"),
    ]
    path = "/api/board/task/TASK-999/decisions"
    assert hub.request("GET", path, project=board.project).status == 404


def test_forget_removes_one_ledger_for_good(hub, stand_in):
    secret = asked(stand_in, hub, [("Which password?", "Login", "hunter2-tide")])
    other = asked(stand_in, hub, [STORAGE])
    secret.exit()
    hub.wait_agent(sdk_uuid=secret.uuid, lifecycle="ended")
    hub.cli("forget", secret.uuid, "--yes")
    assert entries(hub, secret.uuid) == []

    secret.append(*answered(WAL))
    hub.stop()
    for path in hub.home.glob("index.db*"):
        path.unlink()
    assert b"hunter2-tide" not in b"".join(p.read_bytes() for p in hub.home.glob("hub.db*"))
    hub.start().wait_indexed()
    assert (entries(hub, secret.uuid), len(entries(hub, other.uuid))) == ([], 1)


def test_a_session_without_answers_has_an_empty_ledger_and_an_unknown_one_has_none(hub, stand_in):
    stand_in().record("ses-aider-1")
    hub.wait_agent(session_id="ses-aider-1")
    assert entries(hub, "ses-aider-1") == []
    assert hub.get("/api/ledger/ses-aider-1/validate")["failures"][0]["kind"] == "empty"
    assert hub.request("GET", "/api/ledger/nobody").status == 404


def test_a_call_id_that_is_used_again_loses_no_decision(hub, stand_in):
    agent = stand_in().status("idle").append(user("Build it"))
    for row in (STORAGE, WAL, WAL):
        agent.append(*answered(row, id="call_0"))
    eventually(lambda: len(entries(hub, agent.uuid)) > 1)
    assert [row[2] for row in entries(hub, agent.uuid)] == [STORAGE[0], WAL[0]]
