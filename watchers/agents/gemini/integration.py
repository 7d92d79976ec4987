"""The hub's entries in Gemini CLI's settings."""

from agent_hub.watchers.agents.gemini.hook import KINDS
from agent_hub.watchers.formats.fields import mapping
from agent_hub.watchers.formats.parts.integration import SingleFileIntegration
from agent_hub.watchers.hooks.integration import TIMEOUT_SECONDS, Handlers


class Gemini(SingleFileIntegration):
    program = "gemini"
    hook_module = "agent_hub.watchers.agents.gemini.hook"
    rules_keys = ("tools", "allowed")
    rule_format = "mcp_{server}_{tool}"

    def handlers(self, *, answer: bool) -> Handlers:
        handler = {
            # Gemini shows the name while the hook runs.
            "name": "agent-hub",
            "type": "command",
            "command": self.hub.command(self.hook_module, self.hub.state),
            "timeout": TIMEOUT_SECONDS * 1000,
        }
        return {event: [dict(handler)] for event in KINDS}

    def advice(self) -> list[str]:
        return self.obstacles()

    def obstacles(self) -> list[str]:
        config = mapping(self.read_settings(self.hooks_file).get("hooksConfig"))
        if config.get("enabled") is False:
            return [f"`hooksConfig.enabled` in {self.hooks_file} keeps every hook from running."]
        if isinstance(disabled := config.get("disabled"), list) and "agent-hub" in disabled:
            return [f"`hooksConfig.disabled` in {self.hooks_file} turns the hub's hooks off."]
        return []
