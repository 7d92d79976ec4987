"""The project, worktree and branch of a folder.

It gives what `git rev-parse --git-common-dir` gives, but reads git's own small files, as
gitrepository-layout(5) describes them: a process for each look would stall presence.
"""

import os

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.presence.ports import Place
from agent_hub.watchers.system.files import read_bytes


def locate(cwd: str) -> Place | None:
    """Return None if there is no such folder."""
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        return None
    folder = start = os.path.realpath(cwd)
    while (git_dir := git_dir_of(folder)) is None:
        if folder == (parent := os.path.dirname(folder)):
            return Place(scrub(start))
        folder = parent
    common = _line(os.path.join(git_dir, "commondir"))
    project = folder  # also for a submodule, whose git folder lies in its parent's
    if common:
        common = os.path.realpath(os.path.join(git_dir, common))
        project = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    head = _line(os.path.join(git_dir, "HEAD")) or ""
    branch = head.removeprefix("ref: refs/heads/")
    # A detached HEAD is a bare hash, and with reftables the file names the branch `.invalid`.
    named = branch not in (head, ".invalid")
    return Place(scrub(project), scrub(folder), one_line(branch) if named else None)


def git_dir_of(checkout: str) -> str | None:
    """Return the git folder of a checkout's top folder, or None if it is not one."""
    git_dir = os.path.join(checkout, ".git")
    if os.path.isfile(git_dir):
        pointer = (_line(git_dir) or "").removeprefix("gitdir: ")
        git_dir = os.path.normpath(os.path.join(checkout, pointer))
    return git_dir if os.path.isfile(os.path.join(git_dir, "HEAD")) else None


def _line(path: str) -> str | None:
    try:
        return os.fsdecode(read_bytes(path, 8192)).strip().replace("\0", "")
    except (OSError, HubError):
        return None
