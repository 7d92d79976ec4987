"""The working trees on disk, as the service that tracks edits sees them."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping

from agent_hub.daemon.git.collisions import FileEdit
from agent_hub.daemon.presence.ports import Place
from agent_hub.watchers.git import status
from agent_hub.watchers.git.place import git_dir_of, locate
from agent_hub.watchers.git.reading import GitRefused, git, git_path
from agent_hub.watchers.system.watcher import FileWatcher

# A change to any further file is noticed at the next commit or edit.
MAX_WATCHED_FILES = 50


class GitCheckouts:
    def __init__(self, watcher: FileWatcher) -> None:
        self._watcher = watcher

    def place(self, session_id: str, files: Mapping[str, float]) -> list[FileEdit]:
        """Leave out what lies in no repository, such as an agent's plans and scratch files."""
        place_of, edits = functools.cache(_place_of), []
        for file, at in files.items():
            if os.path.isabs(file) and "\0" not in file:
                real = os.path.realpath(file)  # an edit through a link changes its target
                place = place_of(os.path.dirname(real))
                if place.worktree and real.startswith(root := os.path.join(place.worktree, "")):
                    path = real.removeprefix(root)
                    edits.append(FileEdit(session_id, place.project, place.worktree, path, at))
        return edits

    def uncommitted(self, worktree: str, paths: Iterable[str], since: float) -> dict[str, float]:
        return status.uncommitted(worktree, paths, since) if git_dir_of(worktree) else {}

    def files_to_watch(self, worktree: str, paths: Iterable[str]) -> set[str]:
        files = {os.path.join(worktree, p) for p in sorted(paths)[:MAX_WATCHED_FILES]}
        if git_dir := git_dir_of(worktree):
            files |= {f"{git_dir}/{name}" for name in ("index", "HEAD", "reftable/tables.list")}
            with contextlib.suppress(GitRefused):  # a detached HEAD has no branch
                files.add(git_path(worktree, git(worktree, "symbolic-ref", "HEAD").strip()))
        return files

    def watch(self, file: str, callback: Callable[[], None]) -> Callable[[], None]:
        return self._watcher.watch_file(file, lambda _: callback()).close


def _place_of(folder: str) -> Place:
    """Locate the nearest folder that exists, as a deleted file's folder may be gone too."""
    while (place := locate(folder)) is None:
        folder = os.path.dirname(folder)
    return place
