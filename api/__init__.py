"""The ways in: HTTP and SSE, the socket, MCP and the command line."""

import agent_hub.daemon  # noqa: F401  (it makes the released module paths importable)
