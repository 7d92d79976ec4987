"""Commands that act on a session."""
