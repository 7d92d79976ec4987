"""The demo's made-up content: one long conversation, a board, and two questions."""

import json

from tests.rig.stand_ins import assistant, tool_call, tool_result, user

BEFORE = '''def row(tide: Tide) -> str:
    """Format one line of the table."""
    when = tide.at.astimezone()
    return f"{when:%H:%M}  {tide.height:.2f} m"
'''
AFTER = '''def row(tide: Tide, harbour: Harbour) -> str:
    """Format one line of the table, in the harbour's own time."""
    when = tide.at.astimezone(ZoneInfo(harbour.zone))
    return f"{when:%H:%M}  {tide.height:.2f} m"
'''
TEST = """def test_the_hour_that_happens_twice():
    assert row(HIGH_WATER, DOVER) == "01:30  6.10 m"
"""
FILES = {"tides/table.py": BEFORE, "README.md": "# Demo\n"}

ANSWER = """Tide times now follow the harbour's zone, wherever the server runs.

| Harbour | Before | After |
|---|--:|--:|
| Dover | 00:30 | 01:30 |
| Halifax | 14:05 | 11:05 |

- `row()` takes the harbour and converts with `ZoneInfo`.
- The API still answers in **UTC**, as you decided.

```python
when = tide.at.astimezone(ZoneInfo(harbour.zone))
```"""

DECISIONS = {
    "Which times should change?": ("Scope", "The table and the CSV export. Leave the API in UTC."),
    "How should the repeated autumn hour read?": ("Format", "With the zone's abbreviation"),
}


def write(agent, at, model):
    """Write the conversation, up to a call that is still running."""
    table, count = f"{agent.cwd}/tides/table.py", 0

    def later(seconds):
        nonlocal at
        at += seconds
        return at

    def options():
        usage = {"input_tokens": 40_000 + 4000 * count, "output_tokens": 350}
        return {"at": later(5), "model": model, "usage": usage}

    def call(name, arguments, seconds, output="ok", **result):
        nonlocal count
        count += 1
        agent.append(tool_call(name, arguments, id=f"call{count}", **options()))
        agent.append(tool_result(output, id=f"call{count}", at=later(seconds), **result))

    def say(text, stop="tool_use"):
        agent.append(assistant(text, stop, **options()))

    agent.append(user("Tide times are an hour off for Dover. Show them in harbour time.", at))
    say("I'll find where times are formatted.")
    call("Grep", {"pattern": "astimezone"}, 0.2, "tides/table.py:3")
    for name in ("table", "export", "harbours", "api"):
        call("Read", {"file_path": f"{agent.cwd}/tides/{name}.py"}, 0.05, BEFORE)

    plan = {"description": "Audit every use of local time", "prompt": "List naive datetimes."}
    _subagent(agent, plan, f"call{count + 1}", at, model)
    found = "Only `table.py` and `export.py` use the server's zone."
    call("Agent", plan, 48, found, toolUseResult={"agentId": "a1", "status": "completed"})

    say("The table uses the **server's** zone. Two things are yours to decide.")
    questions = [{"question": q, "header": h, "options": []} for q, (h, _) in DECISIONS.items()]
    answers = {"questions": questions, "answers": {q: a for q, (_, a) in DECISIONS.items()}}
    call("AskUserQuestion", {"questions": questions}, 64, toolUseResult=answers)
    call("Edit", {"file_path": table, "old_string": BEFORE, "new_string": AFTER}, 0.1)
    failure = "Exit code 1\nFAILED tests/test_table.py::test_the_hour_that_happens_twice"
    call("Bash", {"command": "pytest tests/test_table.py"}, 41, failure, is_error=True)
    call("Write", {"file_path": f"{agent.cwd}/tests/test_table.py", "content": TEST}, 0.1)
    call("Bash", {"command": "pytest"}, 37, "212 passed in 36.40s")
    say(ANSWER, "end_turn")
    agent.append(user("Good. Do the CSV export too.", later(1100)))
    agent.append(tool_call("Bash", {"command": "pytest tests/test_export.py"}, **options()))


def _subagent(agent, plan, call_id, at, model):
    path = agent.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"
    path.parent.mkdir(parents=True)
    meta = {"agentType": "Explore", "description": plan["description"], "toolUseId": call_id}
    path.with_suffix(".meta.json").write_text(json.dumps(meta))
    records = [
        user(plan["prompt"], at + 6),
        tool_call("Grep", {"pattern": r"datetime\.now\("}, at=at + 9, model=model),
        tool_result("tides/export.py:12", at=at + 10),
        assistant("Only `table.py` and `export.py` use the server's zone.", at=at + 50),
    ]
    place = {"isSidechain": True, "agentId": "a1", "sessionId": agent.uuid}
    with path.open("w") as file:
        for n, record in enumerate(records):
            ids = {"uuid": f"s{n}", "parentUuid": f"s{n - 1}" if n else None}
            print(json.dumps(record | place | ids), file=file)


# A task's fields, the Demo attribute that names its agent, and the statuses that it went through.
TASKS = [
    (
        {
            "title": "Show tide times in harbour time",
            "kind": "bug",
            "priority": "P1",
            "labels": ["time-zones"],
            "outcome": "Every time in the table and the export is in the harbour's own zone.",
            "read_first": ["tides/table.py"],
            "acceptance": "**Given** Dover in summer, **when** the table is shown, "
            "**then** high water reads 01:30.",
        },
        "featured",
        ["in_progress"],
    ),
    ({"title": "Fix the flaky forecast test", "kind": "test"}, "tester", ["in_progress"]),
    ({"title": "Cache station lookups", "labels": ["speed"]}, "rival", ["in_progress", "testing"]),
    ({"title": "Import the 1990s archive", "kind": "chore"}, "victim", ["in_progress"]),
    ({"title": "Warn of storm surges", "priority": "P1", "ready": True, "epic": "alerts"}, "", []),
    ({"title": "Print a week on one page", "ready": True}, "", []),
    ({"title": "Explain chart datum in the help", "kind": "docs", "priority": "P3"}, "", []),
    ({"title": "Try harmonic fitting for small harbours", "kind": "spike"}, "", []),
    ({"title": "Search harbours by name"}, "", ["complete"]),
    ({"title": "Round heights to centimetres", "kind": "bug"}, "", ["complete"]),
    ({"title": "Add the Norwegian stations", "labels": ["licence"]}, "", ["blocked"]),
]

_STORE = {
    "question": "Where should alert subscriptions be stored?",
    "header": "Storage",
    "multiSelect": False,
    "options": [
        {"label": "SQLite", "description": "One file, nothing to run"},
        {"label": "Postgres", "description": "Shared with billing"},
    ],
}
_MIGRATE = {"command": "alembic upgrade head", "description": "Apply the two pending migrations"}
ASKERS = [
    ("billing", "Add credit notes", "claude-opus-4-5", 88_000, "Bash", _MIGRATE),
    (
        *("tides", "Plan storm surge alerts", "claude-sonnet-4-5", 41_000),
        *("AskUserQuestion", {"questions": [_STORE]}),
    ),
]
