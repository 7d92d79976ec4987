"""What `setup` adds to pi: an extension, and the MCP server."""

from pathlib import Path

from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.hooks.linked_plugin import LinkedPlugin
from agent_hub.watchers.hooks.mcp_settings import McpSettings


class Pi(LinkedPlugin, McpSettings):
    agent = program = "pi"
    source = Path(__file__).with_name("extension.ts")
    servers_key = "mcpServers"

    @property
    def plugin_file(self) -> Path:
        return self.folder / "extensions" / "agent-hub.ts"

    @property
    def mcp_file(self) -> Path:
        return self.folder / "mcp.json"

    def server(self) -> Json:
        # By default, pi's model reaches a server's tools only from scripts.
        return super().server() | {"exposure": "direct"}

    def present(self) -> bool:
        """Other programs are called `pi` too, so the command alone proves nothing."""
        return self.folder.is_dir()
