"""Which files of a checkout are uncommitted, and since when. It takes none of git's locks."""

import os
from collections.abc import Iterable

from agent_hub.watchers.git.reading import batches, git_fields, git_path

# The dates of commits have whole seconds, and may come from another machine's clock.
_SLACK_SECONDS = 60
MAX_CHANGED = 5000


def uncommitted(worktree: str, paths: Iterable[str], since: float) -> dict[str, float]:
    """Map each of these files that differs from HEAD to when its committed content was stored.

    The time is 0 for a file that no commit has changed since `since`. Ignored files are left out.
    """
    found: dict[str, float] = {}
    for batch in batches(paths):
        if changed := _differing(worktree, batch):
            found |= dict.fromkeys(changed, 0.0) | _stored_at(worktree, changed, since)
    return found


def changed_at(worktree: str) -> dict[str, float]:
    """Map the files that differ from HEAD, up to MAX_CHANGED of them, to when they last changed."""
    paths = _differing(worktree, [])[:MAX_CHANGED]
    return {path: _touched_at(os.path.join(worktree, path)) for path in paths}


def _differing(worktree: str, paths: list[str]) -> list[str]:
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    # Added and then deleted, a file is as HEAD has it: absent.
    entries = git_fields(worktree, *status, "--", *paths)
    return [entry[3:] for entry in entries if not entry.startswith("AD")]


def _touched_at(file: str) -> float:
    """`mv` keeps a file's mtime but not its ctime. A deletion leaves its time on the folder."""
    while True:
        try:
            return os.lstat(file).st_ctime
        except OSError:
            file = os.path.dirname(file)


def _stored_at(worktree: str, paths: list[str], since: float) -> dict[str, float]:
    fields = git_fields(
        worktree,
        *("log", "--ignore-missing", "HEAD", f"--max-age={max(int(since) - _SLACK_SECONDS, 0)}"),
        *("--root", "--raw", "--no-abbrev", "--no-renames", "--no-follow", "-z", "--format=%ct"),
        *("--", *paths),
    )
    objects = git_path(worktree, "objects") if fields else ""
    times: dict[str, float] = {}
    remaining, committed_by = iter(fields), 0.0
    for field in remaining:
        if field.lstrip("\n").startswith(":"):
            path, blob = next(remaining), field.split()[3]
            times.setdefault(path, min(committed_by, _written_at(objects, blob)))
        else:
            committed_by = float(field) + 1
    return times


def _written_at(objects: str, blob: str) -> float:
    """Say when git stored a file's content, if that object is still a file of its own.

    A commit's date is too coarse for agents, who commit and edit again within a second, and too
    late: an edit made while the pre-commit hook ran is not in the commit.
    """
    try:
        return os.stat(os.path.join(objects, blob[:2], blob[2:])).st_mtime
    except OSError:
        return float("inf")
