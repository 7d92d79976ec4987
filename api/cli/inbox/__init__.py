"""The commands of the inbox feature."""
