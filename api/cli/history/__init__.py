"""The commands of the history feature."""
