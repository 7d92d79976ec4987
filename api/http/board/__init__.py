"""The routes of the board feature."""
