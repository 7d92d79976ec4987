"""The routes of the presence feature."""
