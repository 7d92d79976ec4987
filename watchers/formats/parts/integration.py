"""Set-up for an agent whose one `settings.json` has its hooks, MCP servers and tool rules."""

from pathlib import Path
from typing import ClassVar

from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks.integration import Integration
from agent_hub.watchers.hooks.mcp_settings import MCP_NAME
from agent_hub.watchers.hooks.settings_file import Edit, SettingsChange, table
from agent_hub.watchers.hooks.tool_rules import ToolRules


class SingleFileIntegration(Integration, ToolRules):
    servers_key = "mcpServers"
    takes_comments = True
    # The keys of the list of allowed tools, and how that names `{tool}` of `{server}`.
    rules_keys: ClassVar[tuple[str, str]]
    rule_format: ClassVar[str]

    @property
    def hooks_file(self) -> Path:
        return self.folder / "settings.json"

    @property
    def mcp_file(self) -> Path:
        return self.hooks_file

    @property
    def rules_file(self) -> Path:
        return self.hooks_file

    def plan_edit(self, path: Path, edit: Edit, strip: Edit) -> SettingsChange:
        """All parts share the file's backup, so it is the file without any of them."""
        return super().plan_edit(path, edit, self.strip_rules_file)

    def strip_rules_file(self, settings: Json) -> None:
        self._strip(settings)
        self._strip_server(settings)
        self.strip_tool_rules(settings)

    def allow_tool(self, settings: Json, tool: str) -> bool:
        outer, inner = self.rules_keys
        rules = table(settings, outer).setdefault(inner, [])
        if not isinstance(rules, list):
            raise Invalid(f"`{outer}.{inner}` must hold a list")
        if missing := self._rule(tool) not in rules:
            rules.append(self._rule(tool))
        return missing

    def remove_tool_rule(self, settings: Json, tool: str) -> None:
        outer, inner = self.rules_keys
        section = mapping(settings.get(outer))
        if isinstance(rules := section.get(inner), list) and self._rule(tool) in rules:
            rules.remove(self._rule(tool))
            if not rules:
                del section[inner]
            if not section:
                del settings[outer]

    def _rule(self, tool: str) -> str:
        return self.rule_format.format(server=MCP_NAME, tool=tool)
