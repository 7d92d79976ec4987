"""The HTTP API and its event stream, with a folder for each feature's routes."""
