"""The web UI: static files, served as they are."""
