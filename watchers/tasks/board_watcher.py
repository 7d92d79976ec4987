"""Watching each active project's task files and board config, on behalf of the boards."""

from pathlib import Path

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.presence.projects import Projects
from agent_hub.watchers.system.watcher import FileWatcher, Watch
from agent_hub.watchers.tasks.config import CONFIG


class BoardWatcher:
    def __init__(
        self, boards: Boards, watcher: FileWatcher, projects: Projects, tasks_dir: str
    ) -> None:
        self._boards, self._watcher = boards, watcher
        self._projects, self._tasks_dir = projects.active, tasks_dir
        self._folders: dict[str, Watch] = {}
        self._configs: dict[str, Watch] = {}

    def start(self) -> None:
        for project in self._projects.roots():
            self._add(project)
        self._projects.on_added(self._add)
        self._projects.on_removed(self._remove)

    def watch_config(self, project: str) -> None:
        """Watch the config of a board that is on show. The rules read the file each time."""

        def changed(_: Path) -> None:
            if project in self._configs:  # the watch's first look is no change
                self._boards.announce(project)

        if project in self._folders and project not in self._configs:
            self._configs[project] = self._watcher.watch_file(Path(project, CONFIG), changed)

    def _add(self, project: str) -> None:
        def changed(path: Path) -> None:
            if ids.is_task_file(path.name):
                self._boards.file_changed(project, path.name)

        folder = Path(project, self._tasks_dir)
        self._folders[project] = self._watcher.watch(folder, changed, bulk=True)
        self._boards.load_soon(project)

    def _remove(self, project: str) -> None:
        self._folders.pop(project).close()
        self._boards.unload_soon(project)
        if config := self._configs.pop(project, None):
            config.close()
