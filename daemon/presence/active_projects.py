"""The projects whose files are worth watching. Every other known project costs no watch."""

import os
from collections.abc import Callable, Sequence

from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.agent import Agent

MAX_RECENT = 16


class ActiveProjects:
    """A project is active if it has a live session, was used lately, or holds one of `folders`."""

    def __init__(self, folders: Sequence[str], exists: Callable[[str], bool]) -> None:
        """`folders` are those that the hub reads in a project, such as its task folder."""
        self._folders, self._exists = folders, exists
        self._active: set[str] = set()
        # The projects that were used last, oldest first.
        self._recent: dict[str, None] = {}
        # The project of each live session.
        self._live: dict[str, str] = {}
        self.on_added: Listeners[[str]] = Listeners()
        self.on_removed: Listeners[[str]] = Listeners()

    def roots(self) -> list[str]:
        return sorted(self._active)

    def use(self, root: str) -> None:
        """Note that a session or a request works in a project that is on the disk."""
        self._recent.pop(root, None)
        self._recent[root] = None
        self.review(root)
        if len(self._recent) > MAX_RECENT:
            del self._recent[oldest := next(iter(self._recent))]
            self.review(oldest)

    def review(self, root: str) -> None:
        """Decide anew about a project that is on the disk. While there is room, each is recent."""
        if len(self._recent) < MAX_RECENT:
            self._recent.setdefault(root)
        self._set(
            root,
            active=root in self._recent
            or root in self._live.values()
            or any(os.path.isdir(os.path.join(root, folder)) for folder in self._folders),
        )

    def drop(self, root: str) -> None:
        """Let go of a project that was deleted, or that the user removed."""
        self._recent.pop(root, None)
        self._set(root, active=False)

    def agent_changed(self, _: Agent | None, agent: Agent) -> None:
        for name in (agent.session_id, *agent.aliases):
            self._live.pop(name, None)
        if agent.lifecycle.live and agent.project:
            self._live[agent.session_id] = agent.project
            if agent.project not in self._active and self._exists(agent.project):
                self.use(agent.project)

    def _set(self, root: str, *, active: bool) -> None:
        if active and root not in self._active:
            self._active.add(root)
            self.on_added.notify(root)
        elif not active and root in self._active:
            self._active.remove(root)
            self.on_removed.notify(root)
