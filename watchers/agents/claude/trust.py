"""Claude Code's record of the folders that the user trusts, and the rules of one that is not."""

import json
import os
from pathlib import Path

from agent_hub.watchers.sdk import HubError, locate, read_text

_MAX_BYTES = 64 * 1024 * 1024


def is_trusted(record: Path, project: str) -> bool:
    """Look a project up in `.claude.json`.

    Trust in a folder covers the folders below it, but does not reach into a git repository.
    """
    folder, place = Path(os.path.realpath(project)), locate(project)
    covering = [folder] if place and place.worktree else [folder, *folder.parents]
    projects = _member(_read(record), "projects")
    entries = (_member(projects, str(each)) for each in covering)
    return any(_member(entry, "hasTrustDialogAccepted") is True for entry in entries)


def restrictions(cwd: str) -> dict[str, list[str]]:
    """Give a project's `deny` and `ask` rules. They only take rights away, so need no trust."""
    found: dict[str, list[str]] = {"deny": [], "ask": []}
    for name in ("settings.json", "settings.local.json"):
        permissions = _member(_read(Path(cwd, ".claude", name)), "permissions")
        for kind, rules in found.items():
            if isinstance(listed := _member(permissions, kind), list):
                rules.extend(rule for rule in listed if isinstance(rule, str))
    return found


def _read(path: Path) -> object:
    try:
        return json.loads(read_text(path, _MAX_BYTES))
    except (OSError, ValueError, RecursionError, HubError):
        return None


def _member(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, dict) else None
