"""The hub's MCP server as an entry, with `command`, `args` and `env`, in an agent's settings."""

import os
import shutil
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from agent_hub.daemon.core.errors import Conflict
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.agent_setup import AgentSetup, Inspection
from agent_hub.watchers.hooks.settings_file import Edit, SettingsChange, table

MCP_NAME = "agent-hub"
_AGAIN = "Run `agent-hub setup --only mcp` again."


class McpSettings(AgentSetup):
    # The key of the MCP servers in `mcp_file`.
    servers_key: ClassVar[str]
    # Whether its JSON settings may have comments.
    takes_comments: ClassVar[bool] = False

    @property
    @abstractmethod
    def mcp_file(self) -> Path: ...

    def read_settings(self, path: Path) -> Json:
        return settings_file.read(path, comments=self.takes_comments)

    def plan_edit(self, path: Path, edit: Edit, strip: Edit) -> SettingsChange:
        return settings_file.plan(path, edit, strip, comments=self.takes_comments)

    def server(self) -> Json:
        """Give the keys of the MCP server's entry that the hub sets."""
        environment = {"env": self.hub.environment} if self.hub.environment else {}
        return {"command": self.hub.program, "args": ["mcp"], **environment}

    def plan_server(self) -> list[SettingsChange]:
        return [self.add_server()]

    def plan_server_removal(self) -> list[SettingsChange]:
        return [self.remove_server()]

    def inspect_server(self) -> Inspection | None:
        if (entry := self.installed_server()) is None:
            return None
        theirs = mapping(entry.get("env")).get("AGENT_HUB_HOME")
        ours, faults = self.hub.environment.get("AGENT_HUB_HOME"), []
        if shutil.which(entry["command"]) is None:
            faults.append(f"It runs {entry['command']}, which is gone. {_AGAIN}")
        elif (theirs and os.path.realpath(str(theirs))) != (ours and os.path.realpath(ours)):
            folder = theirs or "the usual folder"
            faults.append(f"It uses the hub in {folder}, not this one. {_AGAIN}")
        return Inspection(self.mcp_file, faults)

    def installed_server(self) -> Json | None:
        entry = mapping(self.read_settings(self.mcp_file).get(self.servers_key)).get(MCP_NAME)
        return entry if _is_our_server(entry) else None

    def add_server(self) -> SettingsChange:
        def edit(settings: Json) -> None:
            servers = table(settings, self.servers_key)
            if MCP_NAME not in servers:
                servers[MCP_NAME] = self.server()
                return
            entry = servers[MCP_NAME]
            if not _is_our_server(entry):
                raise Conflict(
                    f"{self.mcp_file} has another MCP server named `{MCP_NAME}`. Rename it first."
                )
            # Keys and variables that the user has added or set stay as they are.
            entry["command"] = self.hub.program
            for name, value in self.hub.environment.items():
                table(entry, "env")[name] = value
            if "AGENT_HUB_HOME" not in self.hub.environment:
                mapping(entry.get("env")).pop("AGENT_HUB_HOME", None)

        return self.plan_edit(self.mcp_file, edit, self._strip_server)

    def remove_server(self) -> SettingsChange:
        return self.plan_edit(self.mcp_file, self._strip_server, self._strip_server)

    def _strip_server(self, settings: Json) -> None:
        servers = mapping(settings.get(self.servers_key))
        if _is_our_server(servers.get(MCP_NAME)):
            del servers[MCP_NAME]
            if not servers:
                del settings[self.servers_key]


def _is_our_server(entry: object) -> bool:
    fields = mapping(entry)
    return Path(str(fields.get("command"))).name == "agent-hub" and fields.get("args") == ["mcp"]
