"""The command that starts an agent."""
