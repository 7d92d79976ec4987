"""Limits that the command line checks too. They stand apart so that it need not load pydantic."""

# The characters of a task's body in one request.
MAX_BODY = 200_000
