"""`agent-hub mcp`: the tools that agents call. Each is a thin call to the daemon's socket."""
