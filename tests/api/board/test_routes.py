"""The board over HTTP, with the files as the truth."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, user

A, B = "ses-claude-a", "ses-codex-b"
CONFIG = "swimlanes:\n  - id: core\n  - {id: web, label: The web}\nwip_limits:\n  testing: 1\n"
WELL_WRITTEN = {
    "outcome": "The tide table shows local times.",
    "read_first": ["docs/tides.md"],
    "acceptance": ["**Given** a harbour", "**Then** its time"],
    "ready": True,
}


@pytest.fixture
def board(hub):
    return Board(hub)


def today():
    return time.strftime("%Y-%m-%d", time.gmtime())


def at_once(action, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(action, items))


def test_a_title_alone_makes_a_task_that_stays_editable(board):
    first_day = today()
    assert board.listing()["tasks"] == []
    assert not (board.hub.project / "docs").exists()
    title = 'Fix "ready" gate: no # \\ 🙂'
    task = board.do("create", title=title)
    assert (task["id"], task["title"], task["status"]) == ("TASK-001", title, "icebox")
    assert task["path"] == "docs/tasks/TASK-001-fix-ready-gate-no.md"

    edited = board.edit("task-1", title="no", priority="p0", body="Words", epic="e").json
    assert (edited["title"], edited["priority"], edited["description"]) == ("no", "P0", "Words")
    assert edited["body"] == "\n# TASK-001: no\n\nWords\n\n## Work Log\n"
    assert board.edit("1", epic=None).json["epic"] is None
    assert board.edit("1", title=None).status == 400
    board.move("1", "In Progress", by=A)
    done = board.move("1", "complete", by=A)
    assert first_day <= done["created"] <= done["started"] <= done["completed"] <= today()
    assert board.hub.restart() and board.task("TASK-001") == done


def test_changes_to_the_files_show_over_sse_and_in_history(board):
    stream = board.hub.stream()
    board.listing()
    path = board.write("TASK-007-x.md", "---\ntitle: By hand\n---\n- not a log\n")
    assert stream.wait("task", lambda t: t["title"] == "By hand")["id"] == "TASK-007"
    path.write_text("---\ntitle: Again\nstatus: blocked\n---\n## Work log\n- 2020-01-02 [human]: x")
    stream.wait("task", lambda t: t["status"] == "blocked")
    events = board.history("TASK-007")["events"]
    assert [(e["type"], e["field"] or e["to"] or e["text"]) for e in events] == [
        ("created", None),
        ("worklog", "x"),
        ("edit", "title"),
        ("edit", "body"),
        ("status", "blocked"),
    ]
    assert events[-1]["actor"]["type"] == "unknown"
    assert "as a file" in board.task("TASK-007")["no_origin_reason"]
    path.unlink()
    stream.wait("task", lambda t: t["removed"])
    assert board.create() == "TASK-008"  # an id with a history is not given out again


def test_an_edit_of_an_old_version_is_refused(board):
    task = board.do("create", title="First")
    path = board.file(task["id"])
    path.write_text(by_hand := path.read_text().replace("epic: null", "epic: mine  # why"))
    assert board.edit(task["id"], version=task["version"], title="Second").status == 409
    assert path.read_text() == by_hand
    version = board.task(task["id"])["version"]
    answers = at_once(lambda n: board.edit(task["id"], version=version, title=f"T{n}"), range(6))
    assert sorted(answer.status for answer in answers) == [200] + [409] * 5
    assert "epic: mine  # why" in path.read_text()

    old_body = board.task(task["id"])["body"]
    board.do("log", task_id=task["id"], summary="Newer than that copy")
    assert board.edit(task["id"], body=old_body).status == 409
    version = board.task(task["id"])["version"]
    assert board.edit(task["id"], body=old_body, version=version).json["work_log"] == []


def test_a_move_binds_to_the_version_and_the_owner_that_were_seen(board):
    seen = board.do("create", title="x", by=A)
    path = board.file("1")
    started = path.read_text().replace("started: null", "started: 2026-01-01")
    path.write_text(started.replace("icebox", "in_progress"))
    stale = {"task_id": "1", "to": "archive", "force": True, "by": "human"}
    assert "in_progress" in board.refused("move", **stale, version=seen["version"])

    version = board.task("1")["version"]
    assert board.move("1", "in_progress", by=A)["version"] == version  # a claim, in the same file
    assert f"held by {A}" in board.refused("move", **stale, version=version, seen_owner="")
    assert "has changed" in board.refused("release", task_id="1", seen_owner=B)
    board.do("log", task_id="1", summary="A bystander's note", by=B)
    task = board.task("1")
    moved = board.do("move", **stale, version=task["version"], seen_owner=A)
    assert (task["last_owner"], moved["owner"], moved["last_owner"]) == (A, None, A)


def test_a_description_never_replaces_the_work_log(board):
    board.do("log", task_id=board.create(labels=["a, b"]), summary="Kept")
    for field, text in (("body", "## Work logging plan\nx"), ("description", "## Work Log\n- x")):
        task = board.edit("1", version=board.task("1")["version"], **{field: text}).json
        assert (task["description"], task["labels"]) == (text, ["a, b"])
        assert [entry["text"] for entry in task["work_log"]] == ["Kept"]


def test_tasks_that_left_the_folder_are_explained_and_keep_their_ids(board):
    repository = Repository.create(board.hub.project)
    repository.commit({"a.py": "1"})
    board.write("TASK-001-x.md", "---\n---\n")
    repository.git("add", "docs")
    board.write("TASK-002-x.md", "---\n---\n")
    assert board.listing()["notice"] is None
    repository.git("stash", "-u")
    board.hub.restart()
    assert "took 2 tasks off" in board.listing()["notice"]
    assert "git stash pop 'stash@{0}'" in board.hub.cli("task", "list").stderr
    assert board.create() == "TASK-003"
    repository.git("stash", "pop")
    assert (len(board.tasks()), board.listing()["notice"]) == (3, None)

    (board.folder / "archive").mkdir()
    (board.folder / "archive" / "TASK-009-old.md").write_text("---\n---\n")
    (board.folder / "TASK-002-x.md").unlink()
    assert (board.create(), board.listing()["notice"]) == ("TASK-010", None)
    board.folder.rename(board.hub.project / "elsewhere")
    assert "docs/tasks is gone" in board.listing()["notice"]


def test_a_broken_file_is_a_card_and_is_never_written(board):
    task_id = board.create(status="in_progress", by=A)
    path = board.file(task_id)
    good = path.read_text()
    path.write_text(broken := good.replace('"A task"', '"Fix "ready" gate"'))
    card = board.tasks()[task_id]
    assert (card["status"], card["error"]["line"]) == ("in_progress", 3)
    assert "line 3" in board.refused("move", task_id=task_id, to="testing", force=True)
    assert "line 3" in board.refused("log", task_id=task_id, summary="x")
    assert board.edit(task_id, title="x").status == 409
    assert board.create() == "TASK-002"
    assert path.read_text() == broken
    assert board.hub.get("/api/health")["skipped_files"] == 1
    path.write_text(good)
    assert board.move(task_id, "testing", by=A)["error"] is None


def test_odd_files_hide_no_task(board):
    board.create()
    board.write("TASK-001-z-from-a-merge.md", "---\nid: TASK-001\ntitle: Twin\n---\n")
    board.write("TASK-002-huge.md", "x" * 2_000_000)
    board.write(os.fsdecode(b"TASK-003-\xff.md"), "---\n---\n")
    board.write("README.md", "not a task")
    os.mkfifo(board.folder / "TASK-004-pipe.md")
    errors = {name: t["error"] and t["error"]["message"] for name, t in board.tasks().items()}
    assert errors.pop("TASK-001") is None
    assert "belongs to TASK-001-a-task.md" in errors.pop("TASK-001-z-from-a-merge.md")
    assert "limit" in errors.pop("TASK-002")
    assert "UTF-8" in errors.pop("TASK-003")
    assert errors == {"TASK-004": "it is not a regular file"}
    assert all(board.task(name)["id"] == name for name in board.tasks())
    (board.folder / "TASK-001-a-task.md").unlink()
    assert board.task("TASK-001")["title"] == "Twin"
    assert len(board.tasks()) == 4


def test_concurrent_creates_get_distinct_ids_and_a_task_one_owner(board):
    made = at_once(lambda n: board.create(f"Task {n}", ready=True), range(12))
    assert sorted(made) == [f"TASK-{n:03}" for n in range(1, 13)]
    rivals = [f"ses-claude-{n}" for n in range(8)]
    answers = at_once(lambda by: board.ask("move", by, task_id="1", to="in_progress"), rivals)
    [winner] = [by for by, answer in zip(rivals, answers, strict=True) if answer.status == 200]
    assert board.task("1")["owner"]["session_id"] == winner
    rivals.remove(winner)
    claimed = at_once(lambda by: board.do("claim", by=by)["task"]["id"], rivals)
    assert sorted(claimed) == [f"TASK-{n:03}" for n in range(2, 9)]


def test_the_only_limit_is_one_task_in_progress_a_session(board):
    first = board.create(status="in_progress", by=A)
    second = board.create()
    assert first in board.refused("move", task_id=second, to="in_progress", by=A)
    assert first in board.refused("create", title="x", status="in_progress", by=A)
    assert first in board.refused("claim", by=A)
    board.move(first, "in_progress", by=A)  # the same status is no move
    for by in (B, "human", "human", None, None):
        board.move(board.create(), "in_progress", by=by)
    for _ in range(4):
        board.create(status="testing", by=A)
    assert board.move(second, "in_progress", by=A, bypass_wip=True)["owner"]["session_id"] == A
    assert board.history(second)["events"][-1]["forced"] is True


def test_who_may_move_a_held_task(board):
    task_id = board.create(status="in_progress", by=A)
    for to in ("in_progress", "icebox", "complete"):
        assert A in board.refused("move", task_id=task_id, to=to, by=B)
    assert board.move(task_id, "testing", by="human")["owner"]["session_id"] == A
    assert A in board.refused("move", task_id=task_id, to="in_progress", by=B)
    assert board.move(task_id, "complete", by=B)["owner"] is None

    offered = board.create(status="in_progress", by="human")
    assert board.move(offered, "in_progress", by=A)["owner"]["session_id"] == A
    assigned = board.create()
    board.edit(assigned, assignee="Codex")
    assert "assigned" in board.refused("move", task_id=assigned, to="emergency", by=A)
    board.move(assigned, "emergency", by=B)


def test_a_task_started_by_hand_is_not_its_last_movers(board):
    path = board.file(board.create(by=A))
    path.write_text(path.read_text().replace("icebox", "in_progress"))
    assert board.hub.restart() and board.task("1")["owner"] is None
    board.create(status="in_progress", by=A)


def test_transitions_dependencies_and_the_next_task(board):
    base = board.create(priority="P3", ready=True)
    later = board.create(priority="P0", ready=True, depends_on=["1"])
    board.create(priority="P0")
    assert "only to in_progress" in board.refused("move", task_id=base, to="complete")
    assert base in board.refused("move", task_id=later, to="in_progress")
    assert "itself" in board.edit(base, depends_on=[later]).error["message"]
    assert "no such task" in board.refused("create", 400, title="x", depends_on=["TASK-099"])
    assert board.do("claim", by=A)["task"]["id"] == base
    assert board.do("claim", by=B)["task"] is None
    board.move(base, "complete", by=A)
    board.move(base, "archive")
    urgent = board.create(status="emergency", priority="P3")
    assert [board.do("claim", by=by)["task"]["id"] for by in (A, B)] == [urgent, later]


def test_the_board_config_is_honoured(board):
    stream = board.hub.stream()
    board.listing()
    seen = len(stream.events)
    board.configure("\ufeff" + CONFIG.replace("wip_limits", "WIP_Limits").replace("\n", "\r\n"))
    stream.wait("board", after=seen)
    listing = board.listing()
    assert [lane["label"] for lane in listing["choices"]["swimlanes"]] == ["core", "The web"]
    assert "complete" not in listing["columns"][2]["moves"]
    assert "core, web" in board.refused("create", 400, title="x", swimlane="ops")
    assert "is a kind" in board.refused("create", 400, title="x", labels=["bug"])

    bare = board.create()
    assert "`ready`" in board.refused("move", task_id=bare, to="in_progress", by=A)
    board.edit(bare, ready=True)
    assert "Outcome" in board.refused("move", task_id=bare, to="in_progress", by=A)
    one, two = (board.create(status="in_progress", by=by, **WELL_WRITTEN) for by in (A, B))
    board.move(one, "testing", by=A)
    assert "limit of testing is 1" in board.refused("move", task_id=two, to="testing", by=B)
    board.move(two, "testing", by="human")
    assert "Work Log" in board.refused("move", task_id=one, to="complete", by=A)
    board.do("log", task_id=one, summary="Checked", by=A)
    board.move(one, "complete", by=A)

    board.configure(CONFIG + "task_id_scheme: namespaced\ntask_id_prefix: web\n")
    assert board.create() == "TASK-WEB-001"
    board.configure(CONFIG + "workflow_policy:\n  per_session_wip: maybe\n")
    assert "line 6" in board.listing()["problem"]
    assert "true or false" in board.refused("move", 400, task_id=bare, to="emergency")


def test_history_tells_the_initiator_from_the_executor(board):
    task_id = board.create(by=A, body="```\n## Work Log\n- an example")
    long = "word " * 60 + "end"
    line = board.do("log", task_id=task_id, summary=long, by=B)["line_appended"]
    assert line.endswith("word…") and len(line.partition("[codex]: ")[2]) <= 120
    board.edit(task_id, body="New words", agent_session="human")
    board.move(task_id, "emergency")

    history = board.history(task_id)
    created, logged, edited, moved = history["events"]
    assert (created["initiator"]["type"], created["executor"]["session_id"]) == ("human", A)
    assert (logged["agent_session"], logged["text"]) == (B, long)
    assert (edited["initiator"]["type"], edited["executor"]) == ("human", None)
    assert (moved["actor"]["type"], moved["initiator"], moved["from"]) == (
        "unknown",
        None,
        "icebox",
    )
    assert history["summary"]["created_by"]["id"] == A
    assert [actor["id"] for actor in history["summary"]["contributors"]] == [A, B, "human"]
    task = board.task(task_id)
    assert (task["origin_session"], task["sessions"]) == (A, [A, B])
    assert [entry["author"] for entry in task["work_log"]] == ["codex"]


def test_a_session_that_a_task_refers_to_outlives_its_transcript(board, stand_in):
    agent = stand_in().status("idle").append(user("Plan it"), assistant("Planned."))
    board.hub.wait_agent(sdk_uuid=agent.uuid, last_reply="Planned.")
    origin = board.task(board.create(by=agent.uuid))["origin_session"]
    eventually((board.hub.home / "archive/claude" / agent.uuid / "chat.zst").exists)
    board.hub.wait_archived()
    board.hub.stop()
    agent.exit()
    agent.transcript.unlink()
    assert len(board.hub.start().get(f"/api/cognition/chat/{origin}")["messages"]) == 2


def test_the_page_is_the_person(board):
    hub = board.hub
    cookie = hub.request("GET", "/", headers={}, token=hub.token).headers["Set-Cookie"]
    headers = {"Cookie": cookie.partition(";")[0], "Origin": hub.url}
    hub.post("/api/board/create", {"title": "x"}, headers=headers, project=board.project)
    [created] = board.history("1")["events"]
    assert (created["actor"]["type"], created["source"]) == ("human", "web")


def test_the_folder_is_a_setting(unstarted_hub):
    unstarted_hub.configure(tasks_dir="plan")
    board = Board(unstarted_hub.start())
    assert board.file(board.create()) == unstarted_hub.project / "plan" / "TASK-001-a-task.md"


def test_create_takes_every_field_that_an_edit_does_and_a_status_takes_a_move(hub):
    board = Board(hub)
    first = board.create(acceptance="")
    assert "Acceptance" not in board.task(first)["body"]
    task = board.task(board.create(blocked_by=["1"], assignee="codex"))
    assert (task["blocked_by"], task["assignee"]) == ([first], "codex")
    assert "/api/board/move" in board.edit(first, status="testing").error["message"]
