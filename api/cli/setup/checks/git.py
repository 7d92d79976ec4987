"""Whether the git hooks still work, in each project that has them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from agent_hub.api.cli.setup.checks import Finding
from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import is_path
from agent_hub.watchers.git.hooks import faults
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.system.home import Home


def check(home: Home) -> Iterator[Finding]:
    """Without a daemon, only the project of the working folder is known."""
    roots = set()
    with contextlib.suppress(OSError):
        if (here := locate(str(Path.cwd()))) and here.worktree:
            roots.add(here.project)
    with contextlib.suppress(HubError):
        known = Client(home).get("/api/projects")["projects"]
        roots |= {each["root"] for each in known if each["exists"] and is_path(each["root"])}
    for root in sorted(roots):
        if (found := faults(Path(root))) == []:
            yield Finding("git hooks", f"Installed in {root}.", ok=True)
        for fault in found or ():
            remedy = f"Run `agent-hub hooks install --git` in {root}."
            yield Finding("git hooks", f"{fault} {remedy}", ok=False)
