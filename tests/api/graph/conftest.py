"""The graph is built from commits and edits, so its tests use the fixtures of git."""

from tests.api.git.conftest import editor, repo

__all__ = ["editor", "repo"]
