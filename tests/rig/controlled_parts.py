"""Gemini CLI or Qwen Code, started by the hub and driven through its actions."""

import json

from tests.rig.controlled import Controlled
from tests.rig.hub import eventually
from tests.rig.launching import terminal_of


def tool(name, **arguments):
    return f"tool {name} {json.dumps(arguments)}"


class ControlledParts(Controlled):
    def __init__(self, project, agent, prompt):
        started = project.start(agent=agent, prompt=prompt)
        super().__init__(project.hub, terminal_of(started), started["session_id"])
        self._project = project

    def outcomes(self):
        messages = self.hub.get(f"/api/cognition/chat/{self.id}")["messages"]
        return [b["outcome"] for m in messages for b in m["blocks"] if b["type"] == "tool_result"]

    def claim_and_write(self, claim_tool):
        """Its MCP call is credited to it, and its edit is in its changes and its trace."""
        self._project.board.create(ready=True)
        write = tool("write_file", file_path=str(self.hub.project / "tides.md"), content="High\n")
        self.send(f"SCRIPT: {tool(claim_tool)} ;; {write} ;; say claimed")
        self.becomes("waiting", waiting_for="permission", task="TASK-001")

    def check_changes(self):
        self.becomes("idle", last_reply="claimed")
        changes = self.hub.get(f"/api/sessions/{self.id}/changes")
        assert "tides.md" in [file["path"] for file in changes["files"]]
        trace = self.hub.get(f"/api/cognition/trace/{self.id}")
        assert [file["path"] for file in trace["files"]] == ["tides.md"]

    def interrupt_and_go_on(self):
        self.send(f"SCRIPT: until {self.hub.root}/never say no")
        self.becomes("working")
        assert self.act("interrupt").status == 200
        self.becomes("idle")
        for text, word in (("/quit\nSCRIPT: say text", "text"), ("SCRIPT: say a\\", "a\\")):
            self.send(text)
            self.wait_drained()
            self.becomes("idle", last_reply=word)

    def stop_and_resume(self):
        pid = self.agent()["pid"]
        assert self.act("stop").status == 200
        self.becomes("ended")
        eventually(lambda: self._project.board.task("TASK-001")["owner"]["lifecycle"] == "ended")
        self.hub.post(f"/api/sessions/{self.id}/resume")
        eventually(lambda: "send" in self.agent()["can"], 90, self.agent)
        self.send("SCRIPT: say resumed")
        assert self.becomes("idle", last_reply="resumed")["pid"] != pid
