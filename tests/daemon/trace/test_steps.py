import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.history.chat import (
    Answer,
    BackgroundEnd,
    Message,
    Notice,
    Text,
    ToolCall,
    ToolResult,
)
from agent_hub.daemon.presence.agent import Lifecycle
from agent_hub.daemon.trace import events
from agent_hub.daemon.trace.activity import SessionActivity
from agent_hub.daemon.trace.steps import Delegation, SessionContext, assemble_trace

SAMPLE = Path(__file__).parents[2] / "samples/coding-os/.coding-os/claude/traces"
CATEGORIES = {"Read": "read", "Edit": "edit", "Write": "edit", "Bash": "shell", "Grep": "search"}
CATEGORIES |= {"AskUserQuestion": "question", "ExitPlanMode": "plan", "Agent": "subagent"}


def prompt(ts, text="Fix it"):
    return Message(uuid=f"m{ts}", role="user", ts=ts, blocks=[Text(text=text)])


def say(ts, text, ends_turn=True):
    blocks = [Text(text=text)]
    return Message(
        uuid=f"m{ts}", role="assistant", ts=ts, blocks=blocks, ends_turn=ends_turn, model="m"
    )


def notice(ts, kind, text=""):
    return Message(uuid=f"m{ts}", role="system", ts=ts, blocks=[Notice(kind=kind, text=text)])


def call(start, end, name, argument="", input=None, **result):
    """The messages of one call. With no `end`, it has no result."""
    category = CATEGORIES.get(name, "mcp")
    path = argument if category in ("read", "edit") else None
    block = ToolCall(
        id=f"c{start}", name=name, category=category, summary=argument, path=path, input=input or {}
    )
    messages = [Message(uuid=f"m{start}", role="assistant", ts=start, blocks=[block])]
    if end is not None:
        blocks = [ToolResult(tool_use_id=block.id, **result)]
        messages.append(Message(uuid=f"r{start}", role="user", ts=end, blocks=blocks))
    return messages


def event(ts, kind, **data):
    return {"ts": ts, "kind": kind, "data": data}


def trace(messages, lines=(), limit=100, **setting):
    account = SessionActivity()
    account.add(messages)
    setting = SessionContext(
        **{"session_id": "s", "cwd": "/p", "live": False, "now": 500} | setting
    )
    return assemble_trace(account, events.in_order(lines), setting, limit=limit, tools=CATEGORIES)


def labels(*args, **kwargs):
    return [step.label for step in trace(*args, **kwargs).steps]


ANSWERS = [Answer(question="Which database?", answer="SQLite")]
SESSION = [
    prompt(1),
    say(2, "Let me look.", ends_turn=False),
    *(message for n in range(3, 9) for message in call(n, n + 0.5, "Read", f"/p/src/{n}.py")),
    *call(10, 51, "Bash", "cd /p && pytest -q", is_error=True),
    *call(52, 82, "AskUserQuestion", "Which database?", answers=ANSWERS),
    *call(83, 84, "Edit", "/p/src/db.py"),
    say(84.5, "And once more.", ends_turn=False),
    *call(85, 86, "Edit", "/p/src/db.py"),
    *call(87, 88, "Edit", "/p/src/gone.py", is_error=True),
    *call(90, 110, "Bash", "git push", approved_at=108),
    say(111, "Fixed."),
    prompt(211, "Now delete it"),
    *call(212, 215, "Bash", "rm -r src", is_error=True, denied=True),
    notice(215, "interrupt"),
]


def test_a_session_reads_as_plain_steps_that_lead_to_their_messages():
    assert [(s.label, s.role, s.phase, s.uuid) for s in trace(SESSION).steps] == [
        ("You said: Fix it", "user", "setup", "m1"),
        ("Read 6 files in src/", "assistant", "plan", "m3"),
        ("Ran pytest: failed after 41 s", "assistant", "verify", "m10"),
        ("Asked which database; you chose SQLite", "assistant", "plan", "m52"),
        ("Edited src/db.py twice", "assistant", "execute", "m83"),
        ("Failed to edit src/gone.py after 1 s", "assistant", "execute", "m87"),
        ("Ran git push", "assistant", "execute", "m90"),
        ("Replied: Fixed.", "assistant", "close", "m111"),
        ("You said: Now delete it", "user", "setup", "m211"),
        ("Asked to run rm -r src; you refused", "assistant", "execute", "m212"),
        ("You interrupted it", "user", "close", "m215"),
    ]


def test_time_is_split_between_tools_and_the_user():
    result = trace(SESSION)
    summary = result.summary
    assert (summary.wall_seconds, summary.turns, summary.calls) == (214, 2, 13)
    assert (summary.waiting_seconds, summary.idle_seconds) == (30 + 18 + 3, 100)
    assert (summary.tool_seconds, summary.failed_calls, summary.slowest.uuid) == (49, 2, "m10")
    assert [(t.name, t.calls, t.failed, t.seconds) for t in result.tools] == [
        ("Bash", 3, 1, 43),
        ("Edit", 3, 1, 3),
        ("Read", 6, 0, 3),
        ("AskUserQuestion", 1, 0, None),
    ]
    assert [(file.path, file.edits, file.uuid) for file in result.files] == [
        ("src/db.py", 2, "m85")
    ]


def test_a_limit_keeps_the_newest_and_the_totals():
    whole, cut = trace(SESSION), trace(SESSION, limit=2)
    assert (cut.steps, cut.calls) == (whole.steps[-2:], whole.calls[-2:])
    assert cut.summary == whole.summary


def test_looking_at_a_live_account_does_not_change_what_follows():
    account, setting = SessionActivity(), SessionContext("s", "/p", live=False, now=500)
    for message in SESSION:
        account.add([message])
        last = assemble_trace(account, [], setting, limit=100)
    assert last == trace(SESSION)


def test_parallel_calls_count_once():
    a, b = call(1, 9, "Bash", "a"), call(2, 11, "Bash", "b")
    result = trace([a[0], b[0], a[1], b[1], *call(11, 12, "Bash", "c")])
    assert [(c.seconds, c.parallel) for c in result.calls] == [(8, 1), (9, 1), (1, None)]
    assert result.tools[0].seconds == result.summary.tool_seconds == 11


def test_an_open_call_runs_waits_or_never_finished():
    open_call = call(400, None, "Bash", "make")
    assert labels(open_call, live=True) == ["Running make"]
    assert labels(open_call, live=True, blocked=True) == ["Asking to run make"]
    assert trace(open_call, live=True, blocked=True).summary.waiting_seconds == 100
    assert labels(open_call) == ["Began to run make; it never finished"]
    assert trace(open_call).calls[0].seconds is None
    resumed = [*open_call, prompt(450), say(451, "Hello")]
    assert labels(resumed, live=True)[0] == "Began to run make; it never finished"


def test_a_wait_that_the_transcript_does_not_time_is_never_the_tools():
    messages = [*call(1, 4, "Grep", "x"), *call(10, 70, "Bash", "make", asked=True)]
    messages += call(80, 100, "Edit", "/p/a", asked=True)
    unseen = trace(messages)
    assert [(c.seconds, c.waited_seconds) for c in unseen.calls] == [(3, 0), (None, 0), (0, 20)]
    assert unseen.summary.slowest.name == "Grep"
    assert "did not record when you allowed 1 of" in unseen.notes[0]
    seen = trace(messages, marks=[(10.1, Lifecycle.WAITING), (68, Lifecycle.WORKING)])
    assert (seen.calls[1].seconds, seen.calls[1].waits, seen.notes) == (2, [(10, 68)], [])


def test_a_background_subagent_lasts_until_it_ends_and_its_waits_count_once():
    inner = SessionActivity()
    inner.add([prompt(10), *call(20, 60, "Bash", "make", approved_at=50)])
    ends = BackgroundEnd(tool_use_id="c10", outcome="ok", duration_ms=66_000)
    news = Message(
        uuid="n", role="user", ts=99, blocks=[Notice(kind="notification", text="", ends=ends)]
    )
    account = SessionActivity()
    account.add([*call(10, 10.152, "Agent", "Mend", background=True), say(11, "Started")])

    def look():
        setting = SessionContext("s", "/p", live=True, now=70)
        return assemble_trace(account, [], setting, delegations=[Delegation("c10", inner)], limit=9)

    assert look().steps[0].label == 'Delegating "Mend" in the background'
    account.add([news])
    assert look().steps[0].label == (
        'Delegated "Mend" in the background: done in 1 min, 30 s of it waiting for you'
    )
    [only], summary = look().calls, look().summary
    assert (only.ended_at, only.seconds, only.waits) == (76, 36, [(20, 50)])
    assert (summary.tool_seconds, summary.waiting_seconds) == (36, 30)


def test_other_kinds_of_call():
    answers = [Answer(question="Which one do you want?", answer="A, B"), *ANSWERS]
    assert labels(
        [
            *call(1, 2, "Grep", "TODO"),
            *call(2, 3, "Grep", "FIXME"),
            *call(3, 4, "Write", "/p/a.py", {"content": ""}),
            *call(4, 5, "Write", "/etc/b.conf", {"content": ""}),
            *call(5, 6, "mcp__hub__cos_task_move", "TASK-007"),
            *call(6, 7, "ExitPlanMode", "Do it", {"plan": "Do it"}),
            *call(7, 8, "AskUserQuestion", answers=answers),
            *call(8, 200, "Agent", "Find the bug"),
            *call(201, 202, "Bash", "npm start", {"run_in_background": True}),
            notice(203, "api_error", "Rate limit reached\nTry later"),
        ]
    ) == [
        'Searched for "TODO" and "FIXME"',
        "Wrote a.py and /etc/b.conf",
        "Used cos_task_move (TASK-007)",
        "Proposed a plan; you approved it",
        'Asked "Which one do you want?"; you chose "A, B". Asked which database; you chose SQLite',
        'Delegated "Find the bug": done in 3 min',
        "Ran npm start in the background",
        "Stopped on an error: Rate limit reached",
    ]


def test_a_reply_is_quoted_by_its_first_line_of_prose():
    reply = "## Summary\n\nAll **three** pass:\n\n| a | b |\n```\ncode\n```"
    assert labels([say(1, reply)]) == ["Replied: All three pass …"]
    assert labels([say(1, "# Done")]) == ["Replied: # Done"]


def test_a_command_is_a_turn_only_if_the_agent_answers():
    messages = [notice(1, "command", "/model"), notice(2, "command", "/review"), say(3, "Fine")]
    assert trace(messages[:1]).summary.turns == 0
    assert trace(messages).summary.turns == 1


def test_a_workflows_events_join_the_steps_and_set_the_role():
    lines = map(json.loads, next(SAMPLE.iterdir()).read_text().splitlines())
    messages = [prompt(1789377310), *call(1789377380, 1789377381, "Read", "/p/tides.py")]
    assert [(s.label, s.role, s.phase, s.uuid) for s in trace(messages, lines).steps] == [
        ("Started the session", "assistant", "setup", "m1789377310"),
        ("You said: Fix it", "user", "setup", "m1789377310"),
        ("Planned its roles: debugger, implementer, reviewer", "assistant", "plan", "m1789377310"),
        ("Took up a role: debugger", "debugger", "execute", "m1789377310"),
        ("Read tides.py", "debugger", "plan", "m1789377380"),
        ("Finished a task: TASK-007", "debugger", "close", "m1789377380"),
    ]


def test_the_start_and_the_end_keep_their_places_though_a_hooks_time_is_rough():
    lines = [event(1.02, "session_init"), event(1.99, "session_end")]
    steps = trace([prompt(1), say(2, "Done")], lines).steps
    assert [step.ts for step in steps] == [1.02, 1, 2, 1.99]


BASH = {"tool_name": "Bash", "summary": "pytest"}
HOOKS = [
    event(30, "tool_failed", **BASH, tool_use_id="c2", duration_ms=8000),
    event(1, "prompt"),
    event(2, "tool_start", **BASH, tool_use_id="c2"),
    event(3, "permission_request", **BASH),
    event(4, "tool_start", tool_name="Read", tool_use_id="c4", agent_id="a subagent"),
    event(31, "stop"),
]


def test_hooks_double_no_step_and_tell_how_long_a_permission_took():
    result = trace([prompt(1), *call(2, 30, "Bash", "pytest", is_error=True)], HOOKS)
    assert [s.label for s in result.steps] == ["You said: Fix it", "Ran pytest: failed after 8 s"]
    assert result.summary.waiting_seconds == 20


def test_hooks_stand_in_for_a_missing_transcript():
    result = trace([], [*HOOKS, event(40, "tool_start"), event(41, "tool_start"), event(50, "x_y")])
    assert [(step.label, step.uuid) for step in result.steps] == [
        ("You sent a prompt", None),
        ("Ran pytest: failed after 8 s", None),
        ("Used a tool twice", None),
        ("X y", None),
    ]
    assert [call.seconds for call in result.calls] == [8, None, None]


JUNK = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.lists(st.text())
KEYS = st.sampled_from(["tool_name", "tool_use_id", "summary", "duration_ms", "chain", "source"])
KINDS = st.sampled_from(["tool_start", "tool_done", "permission_request", "compose_done", "stop"])
LINES = st.fixed_dictionaries(
    {"kind": KINDS | JUNK},
    optional={"ts": JUNK, "node": JUNK, "role": JUNK, "data": st.dictionaries(KEYS, JUNK) | JUNK},
)


@given(st.lists(LINES, max_size=6))
def test_any_events_give_a_trace_of_plain_json(lines):
    result = trace([], lines)
    json.dumps(result.model_dump(), allow_nan=False)
    assert all(step.label for step in result.steps)
