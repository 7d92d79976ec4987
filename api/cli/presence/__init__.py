"""The commands of the presence feature."""
