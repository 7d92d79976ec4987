"""Keep what today's version stores, for every later one to open: `python -m tests.formats.keep`.

Run it once for each new format version. A kept folder never changes.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from tests.rig.board import Board
from tests.rig.hub import Hub, eventually
from tests.rig.questions import answered
from tests.rig.stand_ins import StandIn, assistant, tool_call, tool_result, user

FORMATS = Path(__file__).parent
# Stands for the scratch folder in what is kept.
ROOT = "/example"
# The archive is kept byte for byte, with the paths in it, so the scratch folder has a fixed name.
SCRATCH = Path("/tmp/agent-hub-format")


def relocate(folder, old, new):
    """Rewrite a path in every text file, and in every column of hub.db."""
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".md", ".yaml"):
            path.write_text(path.read_text().replace(old, new))
    with contextlib.closing(sqlite3.connect(folder / "hub/hub.db", isolation_level=None)) as db:
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND c.type = 'TEXT'"
        ).fetchall()
        for table, column in columns:
            sql = (
                f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            )
            db.execute(sql, (old, new))
        db.execute("VACUUM")


def live_a_little(hub):
    """Return the routes whose answers must stay the same."""
    board, agent = Board(hub.start()), StandIn(hub)
    try:
        agent.append(
            user("Show tide times in harbour time"),
            *answered(("Which zone?", "Time zone", "The harbour's. Never UTC.")),
            *answered(("And in summer?", "Summer", "Follow <DST> & say so")),
            tool_call("Write", {"file_path": str(hub.project / "tides.py")}),
            tool_result(),
            assistant("Done", usage={"input_tokens": 5000}),
        ).status("idle")
        session = hub.wait_agent(last_reply="Done")["session_id"]
        agent.record("ses-claude-alias", agent="claude", sdk_uuid=agent.uuid)
        hub.wait_agent(aliases=["ses-claude-alias"])
        first = board.create('Fix "ready" gate: no', by=session, labels=["ui"], priority="P1")
        second = board.create("Zeitzonen 🌊", depends_on=[first])
        board.move(first, "in_progress", by=session)
        board.do("log", task_id=first, summary="Chose the harbour's zone", by=session)
        board.move(first, "complete", by=session)
        eventually(lambda: len(hub.get(f"/api/ledger/{session}")["entries"]) == 2)
        hub.post(f"/api/ledger/{session}/annotate", {"entries": [{"id": "E2", "parent": "E1"}]})
    finally:
        agent.kill()
    hub.wait_agent(lifecycle="dead")
    eventually(lambda: any((hub.home / "archive").rglob("chat.zst")))
    hub.wait_archived()
    # An earlier version, and an append after it, so that every kind of frame is kept.
    agent.transcript.write_text(agent.transcript.read_text().replace('"Done"', '"All done"'))
    versions = f"/api/cognition/chat/{session}/versions"
    eventually(lambda: len(hub.get(versions)["versions"]) == 2)
    agent.append(user("And the heights?"))
    size = agent.transcript.stat().st_size
    eventually(lambda: hub.get(versions)["versions"][-1]["size"] == size)
    hub.stop()
    shutil.rmtree(hub.claude_dir)
    for record in (hub.home / "sessions").iterdir():
        record.unlink()
    hub.start().wait_indexed()
    tasks = [f"/api/board/task/{id}{part}" for id in (first, second) for part in ("", "/history")]
    names = [f"/api/sessions/{name}" for name in ("ses-claude-alias", agent.uuid)]
    return [*names, f"/api/ledger/{session}", f"/api/cognition/chat/{session}", versions, *tasks]


def main():
    SCRATCH.mkdir()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, SCRATCH)
        hub = stack.enter_context(Hub(SCRATCH))
        hub.env["USER"] = hub.env["LOGNAME"] = "user"
        hub.configure(machine="example")
        routes = live_a_little(hub)
        answers = {route: hub.get(route, project=hub.project) for route in routes}
        hub.stop()
        with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as db:
            kept = FORMATS / f"v{db.execute('PRAGMA user_version').fetchone()[0]}"
        shutil.copytree(hub.project / "docs", kept / "project/docs")
        shutil.copytree(hub.home / "archive", kept / "hub/archive")
        for name in ("hub.db", "config.yaml"):
            shutil.copy(hub.home / name, kept / "hub")
        relocate(kept, str(SCRATCH), ROOT)
        moved = json.loads(json.dumps(answers).replace(str(SCRATCH), ROOT))
        moved |= {route: answers[route] for route in routes if "/chat/" in route}
        (kept / "answers.json").write_text(json.dumps(moved, indent=1) + "\n")


if __name__ == "__main__":
    main()
