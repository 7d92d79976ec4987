"""Calls that were written against the last release give what they gave then."""

import json

from agent_hub.daemon.trace.account import Account
from agent_hub.daemon.trace.events import as_messages, in_order
from agent_hub.daemon.trace.steps import Setting, make_trace
from agent_hub.watchers.claude import rewinds
from tests.rig.hub import eventually

ADAPTER = """
import asyncio
from agent_hub.daemon.evidence import Doing, Process, Status, Subject

class Presence:
    def __init__(self, surroundings):
        self.sessions = surroundings.sessions

    async def run(self, ready):
        status = Status(Process(PID, ran_at=NOW), NOW, Doing.WORKING)
        self.sessions.report("source", Subject("older", "monday"), status)
        await self.sessions.settle()
        [agent] = self.sessions.by_pid(PID)
        assert self.sessions.recent() == [await self.sessions.get("monday")]
        self.sessions.report_window(agent.session_id, 1000)
        self.sessions.annotate(agent.session_id, role="reviewer")
        self.sessions.look_again()
        ready()
        await asyncio.Event().wait()
"""


def test_an_adapter_can_use_all_of_sessions(unstarted_hub, stand_in):
    hub, folder = unstarted_hub, unstarted_hub.home / "adapters" / "older"
    folder.mkdir(parents=True)
    (folder / "adapter.yaml").write_text("id: older\nlabel: Older\npresence: presence:Presence\n")
    constants = f"import time\nPID, NOW = {stand_in().pid}, time.time()\n"
    (folder / "presence.py").write_text(constants + ADAPTER)
    hub.start()
    eventually(lambda: hub.get("/api/sessions/monday")["role"] == "reviewer")
    assert hub.get("/api/health")["problems"] == {}


def edit_events(path):
    data = {"tool_name": "Edit", "tool_use_id": path, "summary": f"Edit: {path}"}
    kinds = ("tool_start", "tool_done")
    return in_order([{"ts": 1e9 + i, "kind": kind, "data": data} for i, kind in enumerate(kinds)])


def test_a_trace_knows_the_tools_and_counts_delegated_edits():
    subagent = Account()
    subagent.add(as_messages(edit_events("/c/theirs.py")))
    setting = Setting("one", "/c", live=False, now=2e9)
    own = edit_events("/c/own.py")
    trace = make_trace(Account(), own, setting, delegated=subagent.uses.values(), limit=9)
    assert sorted(file.path for file in trace.files) == ["own.py", "theirs.py"]


def test_rewinds_are_found_without_a_list_of_repeats(tmp_path):
    lines = [
        json.dumps({"uuid": uuid, "type": kind, "message": {"content": "Words"}}).encode() + b"\n"
        for uuid, kind in (("a", "assistant"), ("b", "user"))
    ]
    path, first, end = tmp_path / "chat.jsonl", len(lines[0]), sum(map(len, lines))
    path.write_bytes(b"".join(lines))
    with path.open("rb") as file:
        assert rewinds.end_of(file, "a", end) == first
        assert rewinds.abandoned(file, first, end) == (first, end)
