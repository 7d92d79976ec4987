"""The task files that `git stash` has taken out of a checkout."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.git.reading import git, git_fields

_NEWEST_STASHES = 10


def stashed_files(project: Path, folder: str) -> Iterator[tuple[str, list[str]]]:
    """Give each stash, the newest first, with the names of the new files of `folder` in it."""
    with contextlib.suppress(HubError, OSError):  # no repository, no git or no stash
        listed = git(project, "log", "-g", f"-{_NEWEST_STASHES}", "--format=%P", "refs/stash", "--")
        for number, line in enumerate(listed.splitlines()):
            # A stash's parents are the commit that it was made on, the index, and untracked files.
            base, index, *untracked = line.split()
            names = ("-r", "-z", "--name-only")
            paths = git_fields(
                project, "diff-tree", *names, "--diff-filter=A", base, index, "--", folder
            )
            for commit in untracked:
                paths += git_fields(project, "ls-tree", *names, commit, "--", folder)
            yield f"stash@{{{number}}}", [Path(path).name for path in paths]
