"""The routes that start agents."""
