"""The MCP tools, with a module for each feature. Each module has `tools = Toolset()`."""
