"""The hub's entries in Claude Code's settings."""

import os
from functools import cached_property, partial
from pathlib import Path

from agent_hub.daemon.core.errors import Invalid, Unavailable
from agent_hub.watchers.agents.claude import status_line
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.agent_setup import Inspection
from agent_hub.watchers.hooks.integration import TIMEOUT_SECONDS, Handlers, Integration
from agent_hub.watchers.hooks.limit_reports import LimitReports
from agent_hub.watchers.hooks.mcp_settings import MCP_NAME
from agent_hub.watchers.hooks.settings_file import SettingsChange, table
from agent_hub.watchers.hooks.tool_rules import ToolRules

# Earlier versions ignore `"async": true`, so each hook would hold up the turn.
OLDEST = (2, 1, 15)
# Each event, and a version that knows it. With one unknown name, 2.1.77 runs no hook of the file.
EVENTS = {
    "SessionStart": OLDEST,
    "UserPromptSubmit": OLDEST,
    "PreToolUse": OLDEST,
    "PermissionRequest": OLDEST,
    "PostToolUse": OLDEST,
    "PostToolUseFailure": OLDEST,
    "PreCompact": OLDEST,
    "SubagentStart": OLDEST,
    "SubagentStop": OLDEST,
    "Stop": OLDEST,
    "StopFailure": (2, 1, 78),
    "SessionEnd": OLDEST,
}
# The request waits for as long as its dialog does.
ANSWER_TIMEOUT_SECONDS = 86_400


class Claude(Integration, ToolRules, LimitReports):
    program = "claude"
    hook_module = "agent_hub.watchers.agents.claude.hook"
    answer_module = "agent_hub.watchers.agents.claude.answer_hook"
    servers_key = "mcpServers"
    limit_reporter = "status line wrapper"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "settings.json"

    @property
    def mcp_file(self) -> Path:
        moved = os.environ.get("CLAUDE_CONFIG_DIR") or self.folder != Path.home() / ".claude"
        return (self.folder if moved else Path.home()) / ".claude.json"

    @cached_property
    def _version(self) -> tuple[int, ...] | None:
        return self.version()

    def handlers(self, *, answer: bool) -> Handlers:
        if self._version and self._version < OLDEST:
            raise Unavailable(
                f"The hooks need Claude Code {_dotted(OLDEST)} or newer, and this is "
                f"{_dotted(self._version)}. Presence works without them."
            )
        command = self.hub.command(self.hook_module, self.hub.state)
        handler = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS, "async": True}
        known = (event for event, since in EVENTS.items() if (self._version or since) >= since)
        handlers = {event: [dict(handler)] for event in known}
        if answer:
            command = self.hub.command(self.answer_module, self.hub.socket, silent=False)
            waiting = {"type": "command", "command": command, "timeout": ANSWER_TIMEOUT_SECONDS}
            handlers["PermissionRequest"].append(waiting)
        return handlers

    def server(self) -> Json:
        return {"type": "stdio", **super().server()}

    @property
    def rules_file(self) -> Path:
        return self.hooks_file

    def allow_tool(self, settings: Json, tool: str) -> bool:
        rules = table(settings, "permissions").setdefault("allow", [])
        if not isinstance(rules, list):
            raise Invalid("`permissions.allow` must hold a list")
        if missing := _rule(tool) not in rules:
            rules.append(_rule(tool))
        return missing

    def remove_tool_rule(self, settings: Json, tool: str) -> None:
        permissions = mapping(settings.get("permissions"))
        if isinstance(rules := permissions.get("allow"), list) and _rule(tool) in rules:
            rules.remove(_rule(tool))
            if not rules:
                del permissions["allow"]
            if not permissions:
                del settings["permissions"]

    def strip_rules_file(self, settings: Json) -> None:
        self._strip(settings)

    def plan_limit_reports(self) -> SettingsChange:
        wrap = partial(status_line.wrap, recorder=status_line.recorder(self.hub, str(self.folder)))
        return self.plan_edit(self.hooks_file, wrap, self._strip)

    def plan_limit_report_removal(self) -> SettingsChange:
        return self.plan_edit(self.hooks_file, status_line.unwrap, self._strip)

    def inspect_limit_reports(self) -> Inspection | None:
        if (found := status_line.installed_recorder(self.read_settings(self.hooks_file))) is None:
            return None
        is_ours = found == status_line.recorder(self.hub, str(self.folder))
        fault = "It reports to another copy of the hub. Run `agent-hub setup --only limits` again."
        return Inspection(self.hooks_file, [] if is_ours else [fault])

    def _strip(self, settings: Json) -> None:
        """The hooks, the rules and the status line share a file, and so its backup."""
        super()._strip(settings)
        self.strip_tool_rules(settings)
        status_line.unwrap(settings)

    def advice(self) -> list[str]:
        newest = _dotted(max(EVENTS.values()))
        unknown = f"`claude` is not on PATH to tell its version. These events need {newest}."
        return [*([] if self._version else [unknown]), *self.obstacles()]

    def obstacles(self) -> list[str]:
        if settings_file.read(self.hooks_file).get("disableAllHooks") is True:
            return [f"`disableAllHooks` in {self.hooks_file} keeps every hook from running."]
        return []


def _rule(tool: str) -> str:
    return f"mcp__{MCP_NAME}__{tool}"


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
