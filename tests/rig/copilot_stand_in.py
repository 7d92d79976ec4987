"""A Copilot CLI session that a test writes by hand, held by a real process."""

import json
import uuid

from tests.rig.stand_ins import stamp


class CopilotSession:
    def __init__(self, hub, pid=None):
        self.hub, self.uuid = hub, str(uuid.uuid4())
        self.folder = hub.user_home / ".copilot" / "session-state" / self.uuid
        self.events = self.folder / "events.jsonl"
        self.folder.mkdir(parents=True)
        self.name(None)
        if pid:
            self.lock(pid)
        self.write("session.start", sessionId=self.uuid, context={"cwd": str(hub.project)})

    def name(self, name):
        fields = {"id": self.uuid, "cwd": str(self.hub.project), "name": name}
        (self.folder / "workspace.yaml").write_text(json.dumps(fields))

    def lock(self, pid):
        self.lock_file = self.folder / f"inuse.{pid}.lock"
        self.lock_file.write_text(f"{pid}\n")

    def write(self, kind, agent=None, **data):
        record = {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": stamp()}
        with self.events.open("a") as file:
            file.write(json.dumps(record | ({"agentId": agent} if agent else {})) + "\n")

    def prompt(self, text, agent=None):
        self.write("user.message", agent, content=text)

    def reply(self, text, agent=None, calls=()):
        self.write("session.usage_record", agent, usage={"inputTokens": 100, "outputTokens": 5})
        self.write("assistant.message", agent, content=text, toolRequests=calls, model="gpt-x")
        self.write("assistant.turn_end", agent)

    def call(self, call, tool, arguments, agent=None):
        self.reply("", agent, [{"toolCallId": call, "name": tool, "arguments": arguments}])
        self.write(
            "tool.execution_start", agent, toolCallId=call, toolName=tool, arguments=arguments
        )

    def ask(self, call, agent=None):
        asked = {"kind": "shell", "toolCallId": call}
        self.write("permission.requested", agent, requestId=f"r-{call}", permissionRequest=asked)

    def decide(self, call, kind, agent=None):
        decision = {"result": {"kind": kind}, "decisionSource": "human_response"}
        self.write(
            "permission.completed", agent, requestId=f"r-{call}", toolCallId=call, **decision
        )

    def result(self, call, agent=None, **more):
        done = {"toolCallId": call, "success": True, "result": {"content": "ok"}}
        self.write("tool.execution_complete", agent, **done | more)

    def becomes(self, lifecycle, **fields):
        return self.hub.wait_agent(sdk_uuid=self.uuid, lifecycle=lifecycle, **fields)
