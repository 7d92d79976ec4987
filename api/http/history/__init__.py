"""The routes of the history feature."""
