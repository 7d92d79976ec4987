"""The commands of the git feature."""
