from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.presence.agent import Lifecycle, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Liveness, Process, Record, Status, Turn
from agent_hub.daemon.presence.rule_input import Evidence, rule_input
from agent_hub.daemon.presence.rules import HOLD_SECONDS, RULES, classify
from agent_hub.daemon.presence.verdict import Verdict

NOW = 100_000.0
LIVE, GONE, AWAY = Process(1, "11"), Process(2, "22"), Process(3, "33", host="elsewhere")
SHELL, STOPPED, TERMINATED = Process(4), Process(5, "55"), Process(6, "66")
LIVENESS = {
    LIVE: Liveness.ALIVE,
    SHELL: Liveness.ALIVE,
    STOPPED: Liveness.ALIVE,
    GONE: Liveness.GONE,
    TERMINATED: Liveness.GONE,
    AWAY: Liveness.UNCHECKABLE,
}
WORKING, WAITING, IDLE = Doing.WORKING, Doing.WAITING, Doing.IDLE


def status(doing=None, age=10, process=LIVE, **fields):
    return Status(process, NOW - age, doing, **{"started_at": NOW - 5000} | fields)


def record(age=10, process=LIVE, **fields):
    """Each stamp is given as an age."""
    stamps = {key: NOW - value for key, value in fields.items() if key.endswith("_at")}
    return Record(NOW - age, process, **fields | stamps)


def turn(doing, age=10, **fields):
    return Turn(NOW - age, doing, **fields)


def evidence(*pieces, previous=None):
    def one(kind):
        return next((piece for piece in pieces if isinstance(piece, kind)), None)

    statuses = tuple(piece for piece in pieces if isinstance(piece, Status))
    previous = previous or one(Verdict)
    return Evidence(statuses, one(Record), one(Turn), LIVENESS, previous, {STOPPED}, {TERMINATED})


def before(lifecycle, age=5):
    return Verdict(Lifecycle(lifecycle), "as before", NOW - age)


ASKS = {"waiting_for": WaitingFor.PERMISSION}
CASES = {
    "busy": ("working", status(WORKING)),
    "waiting": ("waiting", status(WAITING, **ASKS)),
    "idle": ("idle", status(IDLE)),
    "no status yet": ("idle", status()),
    "busy for a day is still busy": ("working", status(WORKING, age=86_400)),
    "killed in a tool": ("dead", status(WAITING, process=GONE), turn(WORKING, open_calls=1)),
    "an open tool alone is not waiting": ("working", status(), turn(WORKING, open_calls=1)),
    "stopped by the hub": ("ended", status(WORKING, process=TERMINATED)),
    "clean exit": ("ended", status(IDLE, process=GONE, withdrawn=True)),
    "a missing pid file is no death": ("working", status(IDLE, withdrawn=True), turn(WORKING, 9)),
    "cleared": ("ended", status(IDLE, released="It was cleared")),
    "the live process of two wins": ("idle", status(WORKING, 1, GONE), status(IDLE, 50)),
    "a second terminal hides no request": ("waiting", status(WAITING, 50), status(IDLE, 1, SHELL)),
    "a pid file outranks a hook's shell": ("dead", status(IDLE, 9, GONE), record(5, SHELL)),
    "a dead shell does not kill it": ("working", status(WORKING), record(1, GONE)),
    "a record of a later run": ("idle", status(IDLE, 99, GONE), record(5, LIVE)),
    "the end of an earlier run": ("idle", status(IDLE, started_at=NOW - 20), record(ended_at=30)),
    "a late end": ("ended", status(IDLE, process=GONE), record(ended_at=1), before("dead")),
    "a swept pid file": ("dead", status(IDLE, 0, GONE, withdrawn=True), before("dead")),
    "an old kill after a clean exit": ("ended", status(IDLE, 500, GONE), before("ended")),
    "resumed and killed again": ("dead", status(IDLE, 1, GONE), before("ended")),
    "approved, with the hook still waiting": ("working", status(WORKING, 5), record(**ASKS)),
    "denied, with no hook": ("idle", status(IDLE, 5), record(**ASKS), turn(WORKING)),
    "a late hook": ("idle", status(IDLE, 5), record(4.5, last_tool_at=4.5)),
    "a status that fell behind": ("working", status(IDLE, 60), turn(WORKING, 1)),
    "an API error": ("failed", status(IDLE, 5), turn(Doing.FAILED, 5.1, error="429")),
    "an API error by hook": ("failed", status(IDLE, 5), record(5, error="rate_limit")),
    "a new turn after an error": ("working", status(WORKING, 1), turn(Doing.FAILED)),
    "an early Stop": ("working", status(WORKING), record(1, last_stop_at=1), turn(IDLE, 1)),
    "a prompt": ("working", record(last_prompt_at=10)),
    "a tool after the stop": ("working", record(last_stop_at=20, last_tool_at=10)),
    "a stop in the same second": ("idle", record(last_stop_at=10, last_tool_at=10)),
    "only a start": ("idle", record(started_at=10)),
    "a record's process died": ("dead", record(process=GONE, last_prompt_at=10)),
    "a record's end": ("ended", record(ended_at=10)),
    "Esc beats an older hook": ("idle", record(last_tool_at=10), turn(Doing.INTERRUPTED, 5)),
    "a result clears waiting": ("working", record(**ASKS), turn(WORKING, 9.9)),
    "its own call does not": ("waiting", record(**ASKS), turn(WORKING, 9.9, open_calls=1)),
    "an open question": ("waiting", record(9.9, last_tool_at=9.9), turn(WAITING, 10)),
    "a subagent in the background": ("working", record(1, last_stop_at=1), turn(IDLE, subagents=1)),
    "a reply with no stop reason": ("idle", record(10, last_stop_at=10), turn(WORKING, 9.5)),
    "a turn from before the resume": ("idle", status(started_at=NOW - 5), turn(WORKING, 600)),
    "another host, lately": ("working", record(process=AWAY, last_prompt_at=10)),
    "another host, long ago": ("unknown", record(900, AWAY, last_prompt_at=900)),
    "no pid, long ago": ("unknown", record(900, None)),
    "no pid, a day ago": ("ended", record(86_400, None)),
    "dismissed": ("ended", record(900, None), before("ended")),
    "a sign after the dismissal": ("unknown", record(900, None), before("ended", 1000)),
    "suspended in a turn": ("idle", status(WORKING, process=STOPPED)),
    "suspended at a request": ("waiting", status(WAITING, process=STOPPED)),
    "a request with no terminal": ("idle", status(WAITING, detached=True), record(**ASKS)),
    "a container's clean exit": ("ended", status(IDLE, process=AWAY, withdrawn=True)),
    "a container that writes on": (
        "working",
        status(IDLE, 9, AWAY, withdrawn=True),
        turn(WORKING, 1),
    ),
    "inferred, in a turn": ("working", status(doubt="d"), turn(WORKING)),
    "inferred, and gone at rest": ("ended", status(process=GONE, doubt="d"), turn(IDLE)),
    "inferred, and gone in a turn": ("dead", status(process=GONE, doubt="d"), turn(WORKING)),
    "one of two candidates is gone": (
        "unknown",
        status(process=GONE, doubt="d", may_have_left=True),
        status(doubt="d", may_have_left=True),
        turn(WORKING),
    ),
    "a transcript alone": ("ended", turn(WORKING)),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    expected, *pieces = CASES[name]
    assert classify(evidence(*pieces), NOW).lifecycle == expected


def test_every_rule_decides_some_case():
    facts = [rule_input(evidence(*pieces), NOW) for _, *pieces in CASES.values()]
    deciding = {next(rule for rule in RULES if rule.applies(each)) for each in facts}
    assert [rule.when for rule in RULES if rule not in deciding] == []


def test_a_blip_of_idle_is_held_and_a_real_one_is_announced():
    working = classify(evidence(status(WORKING)), NOW)
    held = classify(evidence(status(IDLE, 0), working), NOW)
    assert (held.lifecycle, held.look_again) == ("working", NOW + HOLD_SECONDS)
    assert classify(evidence(status(IDLE, 0), held), NOW + 0.1) == held
    assert classify(evidence(status(WORKING, 0), held), NOW + 0.006) == working
    assert classify(evidence(status(IDLE, 0), held), held.look_again).lifecycle == "idle"


def test_a_clock_set_back_does_not_stretch_the_hold():
    held = classify(evidence(status(IDLE), before("working")), NOW)
    assert classify(evidence(status(IDLE), held), NOW - 3600).lifecycle == "idle"


def test_an_error_and_a_death_are_not_held():
    failed = evidence(status(IDLE), turn(Doing.FAILED, error="Not {logged} in"), before("working"))
    assert classify(failed, NOW).reason.endswith("Not {logged} in")
    assert (
        classify(evidence(status(IDLE, process=GONE), before("working")), NOW).lifecycle == "dead"
    )


def test_a_second_request_moves_since():
    first = classify(evidence(status(WAITING, 10)), NOW)
    assert classify(evidence(status(WAITING, 10), first), NOW).since == NOW - 10
    assert classify(evidence(status(WAITING, 2), first), NOW).since == NOW - 2


ages = st.sampled_from([-3, 0, 0.5, 1, 3, 60, 299, 301, 86_400])
stamps = st.none() | ages.map(lambda age: NOW - age)
reasons = st.none() | st.sampled_from(WaitingFor)
statuses = st.builds(
    status,
    st.sampled_from([None, WORKING, WAITING, IDLE]),
    ages,
    st.sampled_from(list(LIVENESS)),
    waiting_for=reasons,
    withdrawn=st.booleans(),
    started_at=stamps,
)
records = st.builds(
    Record,
    ages.map(lambda age: NOW - age),
    st.none() | st.sampled_from(list(LIVENESS)),
    last_prompt_at=stamps,
    last_tool_at=stamps,
    last_stop_at=stamps,
    waiting_for=reasons,
    error=st.none() | st.text(max_size=5),
    withdrawn=st.booleans(),
)
turns = st.builds(turn, st.none() | st.sampled_from(Doing), ages, subagents=st.integers(0, 2))
anything = st.builds(
    Evidence,
    st.lists(statuses, max_size=3).map(tuple),
    st.none() | records,
    st.none() | turns,
    st.just(LIVENESS),
    st.none() | st.builds(before, st.sampled_from(Lifecycle)),
)


@given(anything, st.sampled_from([0, 1, 400, 1e7]))
def test_whatever_the_evidence_and_its_age(given, later):
    verdict = classify(given, NOW + later)
    assert verdict.reason
    assert verdict.since <= NOW + later
    assert verdict.look_again is None or verdict.look_again > NOW + later
    assert verdict.waiting_for is None or verdict.lifecycle == "waiting"
    found = [LIVENESS[each.process] for each in given.statuses]
    if Liveness.ALIVE in found:
        assert verdict.lifecycle.live
    processes = [each.process for each in (*given.statuses, given.record) if each and each.process]
    was_dead = given.previous and given.previous.lifecycle == "dead"
    if not {GONE, TERMINATED} & set(processes) and not was_dead:
        assert verdict.lifecycle != "dead"


@given(anything)
def test_a_verdict_stands_until_it_says_to_look_again(given):
    verdict = classify(given, NOW)
    moment = (NOW + verdict.look_again) / 2 if verdict.look_again else NOW + 1e6
    assert classify(replace(given, previous=verdict), moment).lifecycle == verdict.lifecycle
