"""The command for cost and limits."""
