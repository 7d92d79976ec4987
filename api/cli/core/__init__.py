"""The commands that start the daemon, the page and the MCP server."""
