"""Codex: its locks, rollouts, hooks, shared daemon and SDK."""
