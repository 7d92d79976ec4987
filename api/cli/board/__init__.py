"""The commands of the board feature."""
