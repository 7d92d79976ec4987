import itertools

import pytest

from agent_hub.watchers.hooks.event import MAX_RECENT, HookEvent, Kind, updated

T = 1_800_000_000


def event(kind, at, tool=None, agent=None, pid=7, **more):
    data = {"tool_name": tool and "Bash", "summary": tool, "agent_id": agent}
    waiting_for = "permission" if kind is Kind.PERMISSION else None
    return HookEvent(
        kind, T + at, {"pid": pid, **more}, data, waiting_for, tool and f"Bash: {tool}"
    )


def play(*events, record=None):
    record = record or {}
    for each in events:
        record = updated(record, each)
    return record


def state(record):
    """Read a record as a program does that knows only its stamps."""
    active = max(record["last_prompt_at"] or 0, record["last_tool_at"] or 0)
    if record["ended_at"]:
        return "ended"
    if record.get("error") or record.get("waiting_for"):
        return "failed" if record.get("error") else "waiting"
    return "working" if active > (record["last_stop_at"] or 0) else "idle"


START, PROMPT = event(Kind.START, 0.0), event(Kind.PROMPT, 0.1)
CALL, ASK = event(Kind.TOOL_START, 0.2, "x"), event(Kind.PERMISSION, 0.3, "x")
DONE, STOP, END = event(Kind.TOOL_DONE, 0.4, "x"), event(Kind.STOP, 0.5), event(Kind.END, 0.6)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([START], "idle"),
        ([START, PROMPT, CALL], "working"),
        ([START, PROMPT, CALL, ASK], "waiting"),
        ([PROMPT, CALL, ASK, DONE], "working"),
        ([PROMPT, CALL, ASK, DONE, STOP], "idle"),
        ([START, PROMPT, DONE, STOP, END], "ended"),
        ([PROMPT, CALL, STOP, event(Kind.PROMPT, 0.7)], "working"),
        ([PROMPT, ASK, event(Kind.INTERRUPT, 0.7)], "idle"),
        ([PROMPT, event(Kind.FAILURE, 0.7)], "failed"),
        ([PROMPT, event(Kind.FAILURE, 0.7), event(Kind.PROMPT, 0.8)], "working"),
        ([PROMPT, ASK, event(Kind.START, 5, pid=8)], "idle"),
        ([STOP, END, event(Kind.START, 5, pid=8), event(Kind.PROMPT, 5.1, pid=8)], "working"),
    ],
)
def test_every_order_of_arrival_within_one_second_ends_alike(events, expected):
    assert {state(play(*order)) for order in itertools.permutations(events)} == {expected}


@pytest.mark.parametrize(
    ("earlier", "racing", "expected"),
    [
        ([PROMPT], [CALL, ASK, event(Kind.TOOL_DONE, 1.1, "y")], "waiting"),
        ([PROMPT], [ASK, event(Kind.TOOL_START, 1.1, "y", "a1")], "waiting"),
        ([PROMPT], [event(Kind.PERMISSION, 0.4, "x", "a1"), STOP], "waiting"),
        ([PROMPT, ASK], [DONE, event(Kind.TOOL_START, 1.1, "y", "a1")], "working"),
        ([PROMPT], [STOP, event(Kind.TOOL_DONE, 1.1, "y", "a1")], "idle"),
        ([PROMPT], [CALL, event(Kind.INTERRUPT, 0.9), event(Kind.TOOL_FAILED, 1.1, "x")], "idle"),
        ([PROMPT], [event(Kind.FAILURE, 0.9), event(Kind.TOOL_DONE, 1.1, "y", "a1")], "failed"),
        ([STOP], [event(Kind.PROMPT, 0.9), event(Kind.TOOL_DONE, 1.1, "y", "a1")], "working"),
    ],
)
def test_a_late_event_counts_where_the_newer_ones_are_about_something_else(
    earlier, racing, expected
):
    records = [play(*earlier, *order) for order in itertools.permutations(racing)]
    assert {state(record) for record in records} == {expected}
    assert {record["event_at"] for record in records} == {racing[-1].at}


def test_a_late_stop_still_reports_its_tokens_and_leaves_a_newer_model():
    first = event(Kind.STOP, 0, used_tokens=1, model="old")
    newer = event(Kind.PROMPT, 2, model="new")
    record = play(first, newer, event(Kind.STOP, 1, used_tokens=2, model="old"))
    assert (state(record), record["used_tokens"], record["model"]) == ("working", 2, "new")


def test_a_request_from_before_all_that_is_remembered_opens_no_wait():
    others = [event(Kind.TOOL_DONE, 1 + n, "y") for n in range(MAX_RECENT)]
    record = play(PROMPT, DONE, *others, ASK)
    assert (state(record), len(record["recent"])) == ("working", MAX_RECENT)


def test_a_request_outlasts_its_own_call_which_started_in_the_same_tick():
    assert state(play(PROMPT, ASK, CALL._replace(at=ASK.at))) == "waiting"


def test_a_request_outlasts_other_calls_that_finish_and_other_agents_that_go_on():
    others = [event(Kind.TOOL_DONE, 1, "y"), event(Kind.TOOL_START, 2, "z", agent="a1")]
    record = play(PROMPT, ASK, *others)
    assert (state(record), record["activity"]) == ("waiting", "Bash: x")


def test_the_next_call_shows_that_a_request_was_refused():
    record = play(PROMPT, ASK, event(Kind.TOOL_START, 1, "y"))
    assert (state(record), record["activity"]) == ("working", "Bash: y")


def test_a_subagent_waits_past_its_parents_stop_and_opens_no_turn():
    record = play(PROMPT, event(Kind.PERMISSION, 0.4, "x", agent="a1"), STOP)
    assert state(record) == "waiting"
    later = [event(Kind.TOOL_DONE, 3, "x", agent="a1"), event(Kind.TOOL_START, 4, "y", agent="a1")]
    assert state(play(*later, record=record)) == "idle"


def test_keys_that_an_event_does_not_know_are_kept_and_stamps_are_whole():
    record = play(event(Kind.START, 0.5, sdk_uuid="u", model="m"), record={"mine": 1})
    record = play(event(Kind.STOP, 2.5, sdk_uuid=None, used_tokens=9), record=record)
    assert (record["sdk_uuid"], record["model"], record["mine"]) == ("u", "m", 1)
    assert (record["started_at"], record["context_updated_at"]) == (T, T + 2)
    assert type(record["last_stop_at"]) is int and record["event_at"] == T + 2.5


def test_a_clock_that_was_set_back_does_not_freeze_the_record():
    assert state(play(event(Kind.PROMPT, 3600), STOP)) == "idle"


def test_mistyped_stamps_count_as_missing():
    recent = [1, {"kind": [], "at": T}, {"kind": "stop", "at": "x"}]
    mistyped = {"started_at": "soon", "last_tool_at": [], "event_at": "x", "recent": recent}
    record = play(STOP, record=mistyped)
    assert (state(record), record["started_at"]) == ("idle", T)
