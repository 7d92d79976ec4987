"""What `setup` adds to OpenCode: a plugin, and the MCP server."""

import contextlib
import os
import shutil
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.agent_setup import Inspection
from agent_hub.watchers.hooks.linked_plugin import LinkedPlugin
from agent_hub.watchers.hooks.mcp_settings import MCP_NAME
from agent_hub.watchers.hooks.settings_file import SettingsChange, table


class OpenCode(LinkedPlugin):
    agent = program = "opencode"
    source = Path(__file__).with_name("plugin.ts")

    @property
    def _config(self) -> Path:
        """Its settings lie apart from its data, which is the adapter's folder."""
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    @property
    def plugin_file(self) -> Path:
        return self._config / "plugins" / "agent-hub.ts"

    @property
    def _settings(self) -> Path:
        """OpenCode merges both files, and `opencode.jsonc`, if the user has that."""
        usual, other = self._config / "opencode.json", self._config / "config.json"
        with contextlib.suppress(Invalid):
            if _is_ours(_entry_in(other)):
                return other
        try:
            _entry_in(usual)
        except Invalid:  # OpenCode reads more than the hub can rewrite, such as trailing commas
            return other
        return usual

    def plan_server(self) -> list[SettingsChange]:
        def edit(settings: Json) -> None:
            servers = table(settings, "mcp")
            if MCP_NAME in servers and not _is_ours(servers[MCP_NAME]):
                raise Conflict(
                    f"{self._settings} has another MCP server named `{MCP_NAME}`. Rename it first."
                )
            entry = table(servers, MCP_NAME)
            entry.update(type="local", command=[self.hub.program, "mcp"])
            mapping(entry.get("environment")).pop("AGENT_HUB_HOME", None)
            if self.hub.environment:
                table(entry, "environment").update(self.hub.environment)

        return [settings_file.plan(self._settings, edit, _strip, comments=True)]

    def plan_server_removal(self) -> list[SettingsChange]:
        return [settings_file.plan(self._settings, _strip, _strip, comments=True)]

    def inspect_server(self) -> Inspection | None:
        entry = _entry_in(self._settings)
        if not _is_ours(entry):
            return None
        again, faults = "Run `agent-hub setup --only mcp` again.", []
        theirs = mapping(entry.get("environment")).get("AGENT_HUB_HOME")
        if shutil.which(program := entry["command"][0]) is None:
            faults.append(f"It runs {program}, which is gone. {again}")
        elif theirs != self.hub.environment.get("AGENT_HUB_HOME"):
            faults.append(f"It uses the hub in {theirs or 'the usual folder'}. {again}")
        return Inspection(self._settings, faults)


def _entry_in(path: Path) -> Json:
    return mapping(mapping(settings_file.read(path, comments=True).get("mcp")).get(MCP_NAME))


def _strip(settings: Json) -> None:
    servers = mapping(settings.get("mcp"))
    if _is_ours(servers.get(MCP_NAME)):
        del servers[MCP_NAME]
        if not servers:
            del settings["mcp"]


def _is_ours(entry: object) -> bool:
    match mapping(entry).get("command"):
        case [str(program), "mcp"]:
            return Path(program).name == "agent-hub"
    return False
