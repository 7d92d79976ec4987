"""The routes of the notifications feature."""
