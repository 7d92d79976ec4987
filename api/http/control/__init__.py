"""The routes of the control feature."""
