"""Codex: its locks, rollouts, hooks, app-server and terminal."""
