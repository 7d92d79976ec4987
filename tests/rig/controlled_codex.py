"""Codex in a real terminal, driven through the hub's actions."""

import json

from tests.rig.controlled import Controlled
from tests.rig.hub import eventually


def request_of(hub, session_id, **fields):
    """Wait for a session's request that can be answered in the inbox."""

    def find():
        wanted = {"session_id": session_id, "answerable": True, **fields}
        listed = hub.get("/api/questions")["questions"]
        return next((each for each in listed if wanted.items() <= each.items()), None)

    return eventually(find, 60, lambda: hub.get("/api/questions"))


class ControlledCodex(Controlled):
    DIALOG = "Would you like to run"

    def __init__(self, hub, rig, terminal=None):
        self.rig, terminal = rig, terminal or rig.interactive()
        found = hub.wait_agent(60, agent="codex", terminal=terminal.pane(), lifecycle="idle")
        super().__init__(hub, terminal, found["session_id"])
        self.sdk_uuid = found["sdk_uuid"]

    @staticmethod
    def asks_to_touch(name, after_seconds=0):
        return f"late: {after_seconds} touch {name}"

    @staticmethod
    def streams(seconds):
        return f"slow: {seconds}"

    def prompts(self):
        return self.rig.prompts(self.sdk_uuid)

    def decisions(self):
        """Map each file that the agent asked to make to whether it was allowed."""
        records = self.rig.records(self.sdk_uuid)
        calls = (record for record in records if record.get("type") == "function_call")
        asked = {call["call_id"]: json.loads(call["arguments"])["cmd"].split()[1] for call in calls}
        results = (record for record in records if record.get("type") == "function_call_output")
        return {asked[each["call_id"]]: "exited with code 0" in each["output"] for each in results}
