"""An agent whose requests come through the real answer hook, and leave when the test says."""

import json
import subprocess
import sys

from tests.rig.chats import questions
from tests.rig.hub import eventually


class Asker:
    def __init__(self, hub, stand_in, name):
        self.hub, self.name, self.hooks = hub, name, []
        self.agent = stand_in().status("waiting", "permission prompt", name=name)
        self.session_id = hub.wait_agent(title=name)["session_id"]

    def ask(self, tool="Bash", offers=None, **tool_input):
        """Return the hook's process, once its request is open."""
        socket = self.hub.home / "hub.sock"
        command = [sys.executable, "-m", "agent_hub.watchers.claude.answer_hook", socket]
        hook = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.hooks.append(hook)
        call = {"session_id": self.agent.uuid, "tool_name": tool, "tool_input": tool_input}
        call["permission_suggestions"] = offers
        with hook.stdin:
            hook.stdin.write(json.dumps(call).encode())
        eventually(lambda: tool_input in [it["tool_input"] for it in questions(self.hub)])
        return hook

    def withdraw(self):
        """End its hooks, as an answer in the terminal does."""
        while self.hooks:
            hook = self.hooks.pop()
            hook.kill()
            hook.wait()
            hook.stdout.close()


def verdict(hook):
    eventually(lambda: hook.poll() is not None)
    return json.load(hook.stdout)["hookSpecificOutput"]["decision"]
