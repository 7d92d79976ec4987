"""The routes of the graph feature."""
