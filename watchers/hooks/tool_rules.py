"""Rules in an agent's settings that let it call the hub's MCP tools without asking.

A rule looks the same whoever wrote it. So the hub's own folder has a record of those that set-up
added, and an undo takes out only them.
"""

import hashlib
import json
import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.mcp_settings import McpSettings
from agent_hub.watchers.hooks.settings_file import SettingsChange


class ToolRules(McpSettings):
    @property
    @abstractmethod
    def rules_file(self) -> Path: ...

    @abstractmethod
    def allow_tool(self, settings: Json, tool: str) -> bool:
        """Add the tool's rule, unless the user has one. Tell whether it was added."""

    @abstractmethod
    def remove_tool_rule(self, settings: Json, tool: str) -> None: ...

    @abstractmethod
    def strip_rules_file(self, settings: Json) -> None:
        """Take all of the hub's entries out of the settings, these rules included."""

    def plan_tool_rules(self, tools: Sequence[str]) -> tuple[SettingsChange, SettingsChange]:
        """Give the change to the agent's settings, and the change to the record."""
        added = set(self._recorded())

        def edit(settings: Json) -> None:
            added.update([tool for tool in tools if self.allow_tool(settings, tool)])

        change = self.plan_edit(self.rules_file, edit, self.strip_rules_file)
        return change, self._plan_record(sorted(added))

    def plan_tool_rule_removal(self) -> tuple[SettingsChange, SettingsChange]:
        change = self.plan_edit(self.rules_file, self.strip_tool_rules, self.strip_rules_file)
        return change, self._plan_record([])

    def strip_tool_rules(self, settings: Json) -> None:
        for tool in self._recorded():
            self.remove_tool_rule(settings, tool)

    @property
    def _record(self) -> Path:
        digest = hashlib.sha256(os.fsencode(self.rules_file)).hexdigest()[:12]
        return Path(self.hub.state, f"allowed-tools-{digest}.json")

    def _recorded(self) -> list[str]:
        return list(settings_file.read(self._record).get("tools", ()))

    def _plan_record(self, tools: list[str]) -> SettingsChange:
        record = json.dumps({"file": str(self.rules_file), "tools": tools}).encode()
        before = settings_file.read_content(self._record)
        return SettingsChange(self._record, before, record if tools else None, None)
