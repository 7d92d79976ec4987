"""The `agent-hub` command."""
