"""What setup adds to Copilot: the MCP server, and on request the hook that answers.

Presence needs no hook, so without `--answer` the hub's file of hooks is empty.
"""

import json
from pathlib import Path

from agent_hub.watchers.agents.copilot.answer_hook import WAIT_SECONDS
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.integration import TIMEOUT_SECONDS
from agent_hub.watchers.hooks.mcp_settings import McpSettings
from agent_hub.watchers.hooks.plugin_file import ANSWER_MARK, PluginFile

_ANSWER_MODULE = "agent_hub.watchers.agents.copilot.answer_hook"


class Copilot(PluginFile, McpSettings):
    program = "copilot"
    servers_key = "mcpServers"

    @property
    def can_answer(self) -> bool:
        return True

    @property
    def plugin_file(self) -> Path:
        return self.folder / "hooks" / "agent-hub.json"

    @property
    def mcp_file(self) -> Path:
        return self.folder / "mcp-config.json"

    def plugin_text(self, *, answer: bool, mark: str) -> str:
        hook = {
            "type": "command",
            "bash": self.hub.command(_ANSWER_MODULE, self.hub.socket, silent=False),
            "timeoutSec": WAIT_SECONDS + TIMEOUT_SECONDS,
        }
        hooks = {"permissionRequest": [hook]} if answer else {}
        return json.dumps({"version": 1, "description": mark, "hooks": hooks}, indent=2) + "\n"

    def server(self) -> Json:
        return {"type": "local", **super().server(), "tools": ["*"]}

    def advice(self) -> list[str]:
        if ANSWER_MARK.encode() not in (settings_file.read_content(self.plugin_file) or b""):
            return []
        return [
            f"Each command and edit of Copilot's now waits up to {WAIT_SECONDS} seconds in the "
            "inbox, even one that Copilot would allow. Its own dialog opens only after that.",
            *self.obstacles(),
        ]

    def obstacles(self) -> list[str]:
        path = self.folder / "settings.json"
        if settings_file.read(path).get("disableAllHooks") is True:
            return [f"`disableAllHooks` in {path} keeps every hook from running."]
        return []
