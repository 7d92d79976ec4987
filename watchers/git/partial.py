"""Staging a part of a file's changes, which `git commit --only` can't do.

It follows what git does for `--only`: hold the index's lock, commit from a temporary index, and
then put in place an index in which the committed paths are up to date.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.git.replay import MAX_BYTES
from agent_hub.watchers.git.reading import GitRefused, git, git_path

# Takes a file's committed text and its text on disk. Gives the text to commit, or None if unsure.
Part = Callable[[str, str], str | None]

_PATHS_ON_INPUT = ("--pathspec-from-file=-", "--pathspec-file-nul")


class InseparableEdits(Conflict):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(
            f"Nothing was committed: another live session also edited {', '.join(paths)}, and your "
            "edits can't be told apart from the rest. Agree with it on who commits. "
            "A file that you name is committed whole, with the other session's edits."
        )


def own_texts(worktree: str, parts: Mapping[str, Part]) -> dict[str, str]:
    """Work out what to commit of each file, or name all those for which that is not certain."""
    texts = {path: _own_text(worktree, path, part) for path, part in parts.items()}
    if unsure := [path for path, text in texts.items() if text is None]:
        raise InseparableEdits(unsure)
    return {path: text for path, text in texts.items() if text is not None}


def _own_text(worktree: str, path: str, part: Part) -> str | None:
    file = Path(worktree, path)
    try:
        if file.is_symlink() or file.stat().st_size > MAX_BYTES:
            return None
        committed = git(worktree, "cat-file", "--filters", f"HEAD:{path}")
        return part(committed, os.fsdecode(file.read_bytes()))
    except (OSError, GitRefused):  # the file is new or deleted
        return None


@contextlib.contextmanager
def index_lock(worktree: str) -> Iterator[str]:
    """Take git's lock on the index, or raise FileExistsError. The lock file gets a copy of it."""
    for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD"):
        with contextlib.suppress(GitRefused):
            git(worktree, "rev-parse", "--verify", "--quiet", name)
            raise Invalid("Nothing was committed: git is in a merge or a cherry-pick. Finish it.")
    index = git_path(worktree, "index")
    lock = Path(f"{index}.lock")
    lock.touch(exist_ok=False)
    try:
        shutil.copy2(index, lock)  # with its time, by which git tells what may have changed since
        yield str(lock)
    except BaseException:
        lock.unlink()
        raise
    lock.replace(index)


@contextlib.contextmanager
def staged(
    worktree: str, index: str, whole: Sequence[str], texts: Mapping[str, str]
) -> Iterator[str]:
    """Give a temporary index that holds HEAD, these paths as on disk, and these texts."""
    with tempfile.TemporaryDirectory() as folder:
        temporary = shutil.copy2(index, os.path.join(folder, "index"))
        _git(worktree, temporary, "read-tree", "--reset", "HEAD")
        if whole:
            _git(worktree, temporary, "add", "--all", *_PATHS_ON_INPUT, text="\0".join(whole))
        for path, text in texts.items():
            mode = git(worktree, "ls-tree", "HEAD", "--", path).split()[0]
            blob = _git(
                worktree, temporary, "hash-object", "-w", "--stdin", "--path", path, text=text
            )
            _git(worktree, temporary, "update-index", "--cacheinfo", mode, blob, path)
        yield temporary


def match_head(worktree: str, index: str, paths: Sequence[str]) -> None:
    """Bring these paths of an index up to date with the commit that was just made."""
    _git(worktree, index, "reset", "--quiet", *_PATHS_ON_INPUT, text="\0".join(paths))


def _git(worktree: str, index: str, *arguments: str, text: str = "") -> str:
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments],
        cwd=worktree,
        env=os.environ | {"GIT_INDEX_FILE": index},
        input=os.fsencode(text),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise GitRefused(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).strip()
