"""The routes of the archive feature."""
