"""Codex's record of the folders that the user trusts, in `config.toml`."""

import os
from pathlib import Path

from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.sdk import HubError, locate


def is_trusted(home: Path, project: str) -> bool:
    try:
        projects = mapping(settings_file.read(home / "config.toml").get("projects"))
    except HubError:
        return False
    entries = (mapping(projects.get(name)) for name in (project, os.path.realpath(project)))
    return any(entry.get("trust_level") == "trusted" for entry in entries)


def trust_settings(cwd: str, *, trusted: bool) -> Json:
    """Give the table `projects` for one thread. Blocks.

    Given a folder that has no entry, the app-server runs its hooks and MCP servers, and stores it
    as trusted for good. So every folder whose settings Codex reads gets an entry.
    """
    folder, place = Path(os.path.realpath(cwd)), locate(cwd)
    folders = {Path(cwd), folder}
    if place and place.worktree:
        inside = (parent for parent in folder.parents if parent.is_relative_to(place.worktree))
        folders |= {Path(place.project), *inside}
    return {str(each): {"trust_level": "trusted" if trusted else "untrusted"} for each in folders}
