"""The hub's entries in Codex's settings."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

from agent_hub.watchers.agents.codex.protocol import GREETING, OFFLINE
from agent_hub.watchers.formats.fields import Json, mapping, mappings
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.integration import TIMEOUT_SECONDS, Handlers, Integration
from agent_hub.watchers.hooks.mcp_settings import MCP_NAME
from agent_hub.watchers.hooks.settings_file import table
from agent_hub.watchers.hooks.tool_rules import ToolRules

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"),
    *("PreCompact", "SubagentStart", "SubagentStop", "Stop", "Interrupt", "SessionEnd"),
)
# Codex 0.167 caps the time of these two, and warns at every start about a longer one.
_BRIEF = {"Interrupt": 3, "SessionEnd": 3}
_ASK_SECONDS = 30
_TRUST = 'Start `codex`, and trust them at "Hooks need review" or with /hooks.'


class Codex(Integration, ToolRules):
    program = "codex"
    hook_module = "agent_hub.watchers.agents.codex.hook"
    servers_key = "mcp_servers"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks.json"

    @property
    def mcp_file(self) -> Path:
        return self.folder / "config.toml"

    def handlers(self, *, answer: bool) -> Handlers:
        handler = {"type": "command", "command": self.hub.command(self.hook_module, self.hub.state)}
        return {
            event: [
                handler
                | {"timeout": _BRIEF.get(event, TIMEOUT_SECONDS)}
                # Codex always waits for SessionEnd, and warns if told otherwise.
                | ({} if event == "SessionEnd" else {"async": True})
            ]
            for event in EVENTS
        }

    @property
    def rules_file(self) -> Path:
        return self.mcp_file

    def allow_tool(self, settings: Json, tool: str) -> bool:
        own = table(table(settings[self.servers_key][MCP_NAME], "tools"), tool)
        if missing := "approval_mode" not in own:
            own["approval_mode"] = "approve"
        return missing

    def remove_tool_rule(self, settings: Json, tool: str) -> None:
        server = mapping(mapping(settings.get(self.servers_key)).get(MCP_NAME))
        tools = mapping(server.get("tools"))
        if mapping(tools.get(tool)).get("approval_mode") == "approve":
            del tools[tool]["approval_mode"]
            if not tools[tool]:
                del tools[tool]
            if not tools:
                del server["tools"]

    def strip_rules_file(self, settings: Json) -> None:
        self._strip_server(settings)

    def advice(self) -> list[str]:
        return [f"Codex runs new or changed hooks only once you trust them. {_TRUST}"]

    def obstacles(self) -> list[str]:
        config = settings_file.read(self.mcp_file)
        if mapping(config.get("features")).get("hooks") is False:
            return [f"`features.hooks = false` in {self.mcp_file} keeps every hook from running."]
        listed = self._listed()
        if listed is None:
            # The file shows that a hook was trusted once, but not that it is unchanged since.
            keys = mapping(mapping(config.get("hooks")).get("state"))
            trusted = any(key.startswith(f"{self.hooks_file}:") for key in keys)
            return [] if trusted else [f"Codex has not been told to trust the hooks. {_TRUST}"]
        ours = [hook for hook in listed if self._module(hook)]
        idle = [h for h in ours if h.get("trustStatus") != "trusted" or not h.get("enabled")]
        if not ours:
            return [f"Codex loads none of the hooks in {self.hooks_file}. Update Codex."]
        if idle:
            return [f"Codex skips {len(idle)} untrusted or disabled hooks of the hub. {_TRUST}"]
        return []

    def _listed(self) -> list[Json] | None:
        """Ask the user's own Codex for its hooks, as only it knows the hash that it trusts."""
        if shutil.which(self.program) is None:
            return None
        overrides = [word for setting in OFFLINE for word in ("--config", setting)]
        requests = (
            {"id": 1, "method": "initialize", "params": GREETING},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.folder)]}},
        )
        try:
            with subprocess.Popen(
                [self.program, *overrides, "app-server", "--listen", "stdio://"],
                env=os.environ | {"CODEX_HOME": str(self.folder)},
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as server:
                assert server.stdin and server.stdout
                (deadline := threading.Timer(_ASK_SECONDS, server.kill)).start()
                try:
                    server.stdin.write("".join(json.dumps(r) + "\n" for r in requests).encode())
                    server.stdin.flush()
                    answers = (mapping(json.loads(line)) for line in server.stdout)
                    answer = next((answer for answer in answers if answer.get("id") == 2), {})
                finally:
                    deadline.cancel()
                    server.terminate()
        except (OSError, ValueError):
            return None
        folders = mappings(mapping(answer.get("result")).get("data"))
        return mappings(folders[0].get("hooks")) if folders else None
