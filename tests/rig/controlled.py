"""An agent in a real terminal, driven through the hub's actions."""

import json
from pathlib import Path

from tests.rig.hub import eventually


class Controlled:
    """What every agent has in common. A subclass gives the scripts of its model."""

    def __init__(self, hub, terminal, session_id):
        self.hub, self.terminal, self.id = hub, terminal, session_id

    def agent(self):
        return self.hub.get(f"/api/sessions/{self.id}")

    def becomes(self, lifecycle, **fields):
        return self.hub.wait_agent(60, session_id=self.id, lifecycle=lifecycle, **fields)

    def act(self, action, body=None):
        return self.hub.request("POST", f"/api/sessions/{self.id}/{action}", body)

    def send(self, text, **options):
        return self.hub.post(f"/api/sessions/{self.id}/send", {"text": text, **options})

    def pending(self):
        return self.hub.get(f"/api/sessions/{self.id}/prompts")["prompts"]

    def wait_queued(self, reason):
        eventually(lambda: reason in (self.pending()[0]["reason"] or ""), what=self.pending)

    def wait_drained(self):
        eventually(lambda: not self.pending(), 60, lambda: (self.pending(), self.terminal.screen()))
        return self.becomes("idle")


class ControlledClaude(Controlled):
    DIALOG = "Do you want to proceed"

    def __init__(self, hub, rig, terminal=None):
        self.rig, terminal = rig, terminal or rig.interactive()
        found = hub.wait_agent(agent="claude", pid=terminal.pid, lifecycle="idle")
        super().__init__(hub, terminal, found["session_id"])
        self.sdk_uuid = found["sdk_uuid"]

    @staticmethod
    def asks_to_touch(name, after_seconds=0):
        """Give a prompt whose turn asks for the permission to make a file."""
        call = json.dumps({"command": f"touch {name}"})
        return f"SCRIPT: slow {after_seconds} tool Bash {call} ;; say asked for {name}"

    @staticmethod
    def streams(seconds):
        return f"SCRIPT: slow {seconds} say " + "word " * 20

    def records(self):
        """Read the transcript itself, so that no test takes the hub's word for it."""
        files = Path(self.rig.config).glob(f"projects/*/{self.sdk_uuid}.jsonl")
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]

    def prompts(self):
        """List what the agent took as its user's own words."""
        typed = (r for r in self.records() if r.get("origin", {}).get("kind") == "human")
        return [record["message"]["content"] for record in typed if record["type"] == "user"]

    def decisions(self):
        """Map each file that the agent asked to make to whether it was allowed."""
        contents = (record.get("message", {}).get("content") for record in self.records())
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        asked = {
            b["id"]: b["input"]["command"].split()[1] for b in blocks if b["type"] == "tool_use"
        }
        results = (block for block in blocks if block["type"] == "tool_result")
        return {asked[result["tool_use_id"]]: not result.get("is_error") for result in results}
