"""The hub's entries in Qwen Code's settings."""

from agent_hub.watchers.agents.qwen.hook import KINDS
from agent_hub.watchers.formats.parts.integration import SingleFileIntegration
from agent_hub.watchers.hooks.integration import TIMEOUT_SECONDS, Handlers

# Qwen reads a timeout of 1000 or more as milliseconds. After this, its own dialog opens.
ANSWER_SECONDS = 600
_HIDDEN_DIALOG = (
    "Qwen Code shows no dialog while the hub holds a request, so answer it in the inbox. "
    f"The dialog opens after {ANSWER_SECONDS // 60} minutes, or at once if the hub is down."
)


class Qwen(SingleFileIntegration):
    program = "qwen"
    hook_module = "agent_hub.watchers.agents.qwen.hook"
    answer_module = "agent_hub.watchers.agents.qwen.answer_hook"
    rules_keys = ("permissions", "allow")
    rule_format = "mcp__{server}__{tool}"

    def handlers(self, *, answer: bool) -> Handlers:
        command = self.hub.command(self.hook_module, self.hub.state)
        handler = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
        # At its exit, Qwen kills the hooks that run beside it.
        handlers: Handlers = {
            event: [handler | {"async": event != "SessionEnd"}] for event in KINDS
        }
        if answer:
            command = self.hub.command(self.answer_module, self.hub.socket, silent=False)
            waiting = {"type": "command", "command": command, "timeout": ANSWER_SECONDS}
            handlers["PermissionRequest"].append(waiting)
        return handlers

    def advice(self) -> list[str]:
        return [*([_HIDDEN_DIALOG] if self.answers() else []), *self.obstacles()]

    def obstacles(self) -> list[str]:
        if self.read_settings(self.hooks_file).get("disableAllHooks") is True:
            return [f"`disableAllHooks` in {self.hooks_file} keeps every hook from running."]
        return []
