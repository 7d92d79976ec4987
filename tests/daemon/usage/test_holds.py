from agent_hub.daemon.board import history
from agent_hub.daemon.core.actor import THE_HUB, Caller, Executor
from agent_hub.daemon.usage.holds import Holds, TaskName, task_at

PERSON = Caller("hub", role="human")
A, B = (Caller("hub", Executor(session_id=name)) for name in "ab")


def worked_on(*events):
    """Take one event a second, and give each session's task in the second after each."""
    holds = Holds()
    for at, (task, kind, caller, details) in enumerate(events):
        holds.take(TaskName("/p", task), history.event(kind, caller, at, **details))
    return {
        name: "".join(getattr(task_at(held, at + 0.5), "id", "-") for at in range(len(events)))
        for name, held in holds.by_session.items()
    }


def move(task, caller, to, **details):
    return task, "status", caller, {"to": to, **details}


def test_the_newest_task_in_progress_gets_the_time_and_then_one_in_testing():
    assert worked_on(
        move("1", A, "in_progress"),
        move("2", A, "in_progress"),
        move("2", A, "testing"),
        move("1", A, "complete"),
        move("2", PERSON, "complete"),
    ) == {"a": "1212-"}


def test_a_persons_move_leaves_a_task_with_its_owner_unless_that_is_gone():
    assert worked_on(
        ("1", "created", A, {"to": "in_progress"}),
        move("1", PERSON, "testing"),
        move("1", PERSON, "in_progress", previous_owner="a"),
    ) == {"a": "11-"}


def test_a_handover_a_release_and_a_takeover_end_a_hold():
    assert worked_on(
        move("1", A, "in_progress"),
        ("1", "handover", B, {"previous_owner": "a"}),
        move("1", THE_HUB, "icebox"),
        move("1", B, "in_progress"),
        move("1", A, "in_progress", previous_owner="b"),
    ) == {"a": "1---1", "b": "-1-1-"}
