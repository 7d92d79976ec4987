"""The routes for cost and limits."""
