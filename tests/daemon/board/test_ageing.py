"""A board config's time limits: the mark on an overdue task, and the archive."""

import pytest

from agent_hub.daemon.board import ageing
from agent_hub.daemon.board.ageing import DAY, HOUR
from agent_hub.daemon.board.model import Task, TaskStatus
from tests.rig.board import Board

LIMITS = dict.fromkeys(TaskStatus, HOUR)
EPOCH = "1970-01-01"


@pytest.mark.parametrize(
    ("fields", "entry", "expected"),
    [
        ({"status": "testing"}, ("testing", 5), 5 + HOUR),
        ({"status": "testing", "started": EPOCH}, ("in_progress", 5), None),
        ({"status": "complete", "completed": EPOCH}, ("complete", 9 * DAY), 9 * DAY + HOUR),
        ({"status": "complete", "completed": EPOCH}, ("testing", 5), DAY + HOUR),
        ({"status": "in_progress", "started": EPOCH, "labels": ["keep"]}, None, DAY + HOUR),
        ({"created": EPOCH}, None, DAY + HOUR),
        ({"created": EPOCH, "started": EPOCH}, None, None),
        ({"created": EPOCH, "labels": ["parked"]}, None, None),
        ({"created": EPOCH, "error": {"message": "broken"}}, None, None),
        ({}, None, None),
    ],
)
def test_age_comes_from_history_else_from_the_file_else_is_unknown(fields, entry, expected):
    task = Task(id="TASK-001", title="x", project="", path="", version="", **fields)
    assert ageing.due(task, entry and (TaskStatus(entry[0]), entry[1]), LIMITS) == expected


def by_hand(board, number, front):
    return board.write(f"TASK-{number:03}-x.md", f"---\n{front}\n---\n")


def test_a_task_is_marked_overdue_until_it_moves(hub):
    board = Board(hub)
    by_hand(board, 1, "created: 2020-01-01")
    assert board.tasks()["TASK-001"]["overdue"] is None
    board.configure("swimlanes: [core]")
    assert board.tasks()["TASK-001"]["overdue"] == "It has been in icebox for over 30 days."
    assert "(overdue)" in hub.cli("task", "list").stdout
    assert board.move("1", "emergency")["overdue"] is None
    assert board.move("1", "icebox")["overdue"] is None
    assert hub.restart() and board.task("1")["overdue"] is None

    board.configure("workflow_policy: {blocked_sla_hours: 0.0003}")
    blocked = board.create(status="blocked")
    board.wait(blocked, overdue="It has been in blocked for over 0.0003 hours.")
    board.configure("workflow_policy: {blocked_sla_hours: 0}")
    assert board.tasks()[blocked]["overdue"] is None


def test_old_tasks_are_archived_where_the_config_asks_for_it(hub):
    board, old = Board(hub), "created: 2020-01-01"
    done = "status: complete\ncompleted: 2020-01-01"
    stay = [
        by_hand(board, 1, f"{done}\nlabels: [Keep]"),
        by_hand(board, 2, "status: complete"),
        by_hand(board, 3, f"{done}\nlabels: [broken"),
        by_hand(board, 4, old),
        by_hand(board, 5, "depends_on: [4, 6]"),
    ]
    texts = [path.read_text() for path in stay]
    by_hand(board, 6, done)
    by_hand(board, 7, old)
    recent = board.create(status="complete")
    board.configure(
        "workflow_policy: {complete_auto_archive_days: 30, icebox_auto_archive_days: 90}"
    )
    hub.restart()
    for task_id in ("TASK-006", "TASK-007"):
        board.wait(task_id, status="archive")
    moved = board.history("6")["events"][-1]
    assert (moved["actor"]["type"], moved["reason"]) == ("system", "in complete for over 30 days")
    assert board.task("5")["waiting_on"] == ["TASK-004"]

    board.move("6", "complete", force=True)  # its time starts anew, whatever the file says
    by_hand(board, 99, done)
    hub.restart()
    board.wait("TASK-099", status="archive")
    assert [board.task(name)["status"] for name in ("6", recent)] == ["complete"] * 2
    assert [path.read_text() for path in stay] == texts


def test_a_task_that_was_completed_by_hand_still_counts_as_done_in_the_archive(hub):
    board = Board(hub)
    by_hand(board, 1, "status: complete")
    later = board.create(depends_on=["1"])
    board.move("1", "archive")
    assert board.task(later)["waiting_on"] == []
