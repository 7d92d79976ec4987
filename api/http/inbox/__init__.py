"""The routes of the inbox feature."""
