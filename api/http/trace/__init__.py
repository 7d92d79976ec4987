"""The routes of the trace feature."""
