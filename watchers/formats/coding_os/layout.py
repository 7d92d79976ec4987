"""The folders that hold presence records and traces.

A *state folder* has `sessions/` and `traces/` in it. The hub's home is one, and so is each
`<project>/.coding-os/<agent>/`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from agent_hub.daemon.presence.projects import Projects
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.watcher import FileWatcher, Watch

STATE_DIR = ".coding-os"
_NOT_AGENTS = ("locks", "templates", "logs", "traces")


class Closeable(Protocol):
    def close(self) -> None: ...


def state_folders(home: Home, project: str | None) -> list[Path]:
    """List the state folders that may speak of a project's sessions."""
    root = _state_root(project) if project else None
    try:
        agents = sorted(filter(_is_agent_folder, root.iterdir())) if root else []
    except OSError:
        agents = []
    return [home.root, *agents]


class StateFolders:
    """Keeps one `opened(folder, project)` for each state folder of each active project."""

    def __init__(
        self,
        home: Home,
        projects: Projects,
        watcher: FileWatcher,
        opened: Callable[[Path, str | None], Closeable],
    ) -> None:
        self._watcher, self._opened = watcher, opened
        self._open: dict[Path, Closeable] = {home.root: opened(home.root, None)}
        self._watches: dict[str, Watch] = {}
        active = projects.active
        self._unsubscribe = [active.on_added(self._add), active.on_removed(self._remove)]
        for project in active.roots():
            self._add(project)

    def close(self) -> None:
        for unsubscribe in self._unsubscribe:
            unsubscribe()
        for each in (*self._watches.values(), *self._open.values()):
            each.close()

    def _add(self, project: str) -> None:
        def changed(folder: Path) -> None:
            # A deleted folder stays open, so that its watches report its files if they come back.
            if folder not in self._open and _is_agent_folder(folder):
                self._open[folder] = self._opened(folder, project)

        if project not in self._watches and (root := _state_root(project)):
            self._watches[project] = self._watcher.watch(root, changed)

    def _remove(self, project: str) -> None:
        if watch := self._watches.pop(project, None):
            watch.close()
            for folder in [f for f in self._open if f.parent == Path(project, STATE_DIR)]:
                self._open.pop(folder).close()


def _state_root(project: str) -> Path | None:
    # `~/.coding-os` is coding-os's own registry, and never a project's.
    return None if Path(project) == Path.home() else Path(project, STATE_DIR)


def _is_agent_folder(path: Path) -> bool:
    return not path.name.startswith(".") and path.name not in _NOT_AGENTS and path.is_dir()
