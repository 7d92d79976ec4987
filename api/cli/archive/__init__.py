"""The commands of the archive feature."""
