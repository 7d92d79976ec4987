"""The routes of the git feature."""
