"""The ways in: HTTP and SSE, the socket, MCP and the command line."""
