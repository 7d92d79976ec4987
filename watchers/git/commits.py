"""Reading commits: their files, their diffs and the recent log.

These use `diff-tree` where they can, which ignores the user's settings for `git diff`.
"""

import itertools
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.git.model import FileDiff
from agent_hub.daemon.graph.model import Commit
from agent_hub.watchers.git.reading import GitRefused, git, git_fields, git_head

MAX_DIFF_BYTES = 256 * 1024
_MAX_LOG_BYTES = 4 * 1024 * 1024
_DIFF = ("diff-tree", "-r", "-M", "--root", "--no-commit-id", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True, slots=True)
class _Change:
    path: str
    old_path: str | None
    # None for a binary file.
    added: int | None
    removed: int | None


@dataclass(frozen=True, slots=True)
class _Header:
    sha: str
    at: float
    subject: str
    # What `diff-tree` compares: a merge is compared with its first parent.
    ends: tuple[str, ...]


def read_commit(repository: str, sha: str) -> Commit:
    """Describe a commit. A renamed file has its new name."""
    header = _header(repository, sha)
    files = git_fields(repository, *_DIFF, "--name-only", "-z", *header.ends)
    return Commit(header.sha, header.at, header.subject, tuple(scrub(files)))


def amended_by(worktree: str, sha: str) -> str | None:
    """Name the commit that `git commit --amend` replaced with this one, as HEAD's reflog has it."""
    try:
        entries = git_fields(worktree, "log", "-g", "-z", "-100", "--format=%H %gs", "HEAD", "--")
    except GitRefused:
        return None
    for entry, before in itertools.pairwise(entries):
        if entry.startswith(f"{sha} commit (amend)") and not before.startswith(sha):
            return before.partition(" ")[0]
    return None


def file_diff(repository: str, sha: str, file: str) -> FileDiff:
    """Give what a commit did to a file, which for a rename may go by either name."""
    path = posixpath.normpath(file)
    if "\0" in path or path.startswith("/") or path.partition("/")[0] in (".", ".."):
        raise Invalid(f"{one_line(file)!r} is not the path of a file inside the repository.")
    header = _header(repository, sha)
    changes = list(_changes(git_fields(repository, *_DIFF, "--numstat", "-z", *header.ends)))
    matches = [change for change in changes if scrub(change.path) == path]
    matches += [change for change in changes if scrub(change.old_path) == path]
    if not matches:
        raise NotFound(f"Commit {header.sha[:12]} did not change {one_line(path)!r}.")
    change = matches[0]
    paths = filter(None, (change.path, change.old_path))
    output = git_head(repository, *_DIFF, "-p", *header.ends, "--", *paths, limit=MAX_DIFF_BYTES)
    shown = output.data[: output.data.rfind(b"\n") + 1] if output.truncated else output.data
    return FileDiff(
        file=scrub(change.path),
        old_file=scrub(change.old_path),
        sha=header.sha,
        diff=shown.decode(errors="replace"),
        added=change.added or 0,
        removed=change.removed or 0,
        binary=change.added is None,
        truncated=output.truncated,
    )


def recent_commits(repository: str, count: int, path: str | None = None) -> list[Commit]:
    """List the newest commits of HEAD and all branches, or those that changed `path`.

    Outside a repository, and before the first commit, there are none.
    """
    only = ("--full-diff", "--", path) if path else ()
    try:
        output = git_head(
            repository,
            *("log", "--ignore-missing", "HEAD", "--branches", f"--max-count={count}", "-z"),
            *("--no-renames", "--no-follow", "--name-only", "--format=%x00%H %ct %s", *only),
            limit=_MAX_LOG_BYTES,
        )
    except GitRefused:
        return []
    # No path is empty, so two NULs in a row can only begin a commit.
    records = ("\0" + output.data.decode(errors="replace")).split("\0\0")[1:]
    commits = []
    for record in records[:-1] if output.truncated else records:
        header, _, names = record.partition("\0")
        sha, at, subject = header.split(" ", 2)
        files = tuple(filter(None, names.removeprefix("\n").split("\0")))
        commits.append(Commit(sha, float(at), subject, files))
    return commits


def _header(repository: str, sha: str) -> _Header:
    try:
        text = git(
            repository,
            *("rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%ct%n%P%n%s"),
            *("--end-of-options", f"{sha}^{{commit}}", "--"),
        )
    except GitRefused:
        raise NotFound(f"The repository has no commit {one_line(sha)}, or several.") from None
    title, at, parents, subject = text.removesuffix("\n").split("\n", 3)
    full = title.removeprefix("commit ")
    return _Header(full, float(at), scrub(subject), (*parents.split()[:1], full))


def _changes(numstat: list[str]) -> Iterator[_Change]:
    fields = iter(numstat)
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old_path = None
        if not path:  # a rename: its two names follow
            old_path, path = next(fields), next(fields)
        if added == "-":
            yield _Change(path, old_path, None, None)
        else:
            yield _Change(path, old_path, int(added), int(removed))
