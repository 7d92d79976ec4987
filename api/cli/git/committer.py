"""What a process that commits asks and tells the daemon.

A commit needs neither a daemon nor a project that the hub knows, so their absence is no error.
"""

import os
import sys

from agent_hub.api.cli.output import say
from agent_hub.api.client import Client, NoDaemon
from agent_hub.daemon.core.errors import HubError, NotFound
from agent_hub.watchers.formats.fields import Json

# How `commit --session` reaches the post-commit hook, which git runs.
SESSION_VARIABLE = "AGENT_HUB_COMMITTER"
TIMEOUT_SECONDS = 10


class Committer:
    def __init__(self, checkout: str) -> None:
        self._client = Client(timeout=TIMEOUT_SECONDS)
        self._query = {
            "project": checkout,
            # In a git hook, only standard error shows whether a person's terminal is attached.
            "via": "terminal" if sys.stderr.isatty() else "git",
            "agent_session": os.environ.get(SESSION_VARIABLE),
        }

    def pending_edits(self, *, mine: bool, required: bool) -> Json:
        try:
            return dict(self._client.get("/api/git/edits", mine=mine, **self._query))
        except HubError as error:
            if required:
                raise
            _mention(error, "Collisions were not checked")
            return {"session_id": None, "files": {}}

    def report(self, sha: str, left: dict[str, list[str]] | None = None) -> str | None:
        """Return the task to which the commit is logged."""
        body = {"sha": sha, "left": left} if left else {"sha": sha}
        try:
            credit = self._client.post("/api/git/commit", body, **self._query)
        except HubError as error:
            _mention(error, "The commit was made, but not logged")
            return None
        return str(credit["task_id"]) if credit["task_id"] else None


def _mention(error: HubError, consequence: str) -> None:
    if not isinstance(error, NoDaemon | NotFound):
        say(f"agent-hub: {consequence}: {error}", err=True)
