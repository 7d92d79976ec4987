"""OpenCode: its database, and a plugin for presence, answers and control."""
