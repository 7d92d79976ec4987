"""Comparing a checkout, as it is on disk, with the commit at which a session's work starts.

Git compares only the files in its index, so new files are entered in a private copy of the index.
That takes none of the repository's locks and writes nothing to it, and a file that a shell moved
shows as a rename.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.git.changes import ChangeCommit, FileChange, FileStatus
from agent_hub.watchers.git.commits import MAX_DIFF_BYTES
from agent_hub.watchers.git.reading import git, git_fields, git_head, git_path
from agent_hub.watchers.git.span import CommitSpan

MAX_FILES, MAX_COMMITS = 5000, 200
MAX_TEXT_BYTES = 4 * 1024 * 1024
MAX_PATCH_BYTES = 16 * 1024 * 1024
_OPTIONS = ("-r", "-M", "--no-ext-diff", "--no-textconv")
_SETTINGS = {
    "core.bigFileThreshold": str(MAX_TEXT_BYTES),  # a larger file is not read, and counts as binary
    "core.hooksPath": os.devnull,  # writing an index would run `post-index-change`
    "core.splitIndex": "false",  # or git would write a shared index into the repository
    "diff.suppressBlankEmpty": "false",
}
_STATUS: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_HEADER = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_QUOTED = {c: f"\\{c:03o}" for c in (*range(32), 127)} | {
    ord(c): f"\\{letter}" for c, letter in zip('\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True)
}


@dataclass(slots=True)
class Comparison:
    files: list[FileChange] = field(default_factory=list)
    commits: list[ChangeCommit] = field(default_factory=list)
    # When each file that is on disk last changed.
    changed_at: dict[str, float] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Sides:
    """What to compare: a commit with another, or with the files that an index names."""

    folder: str
    start: str
    end: str | None
    variables: Mapping[str, str]

    def arguments(self, *options: str) -> tuple[str, ...]:
        command = "diff-tree" if self.end else "diff-index"
        return command, *_OPTIONS, *options, self.start, *filter(None, [self.end]), "--"


def compare(span: CommitSpan, diffs: bool = False, only: str | None = None) -> Comparison:
    """List the changes, with every file's diff if `diffs`, or `only` one file with its diff."""
    found = Comparison()
    with _sides(span, found.notices) as sides:
        listed = git_fields(
            sides.folder, *sides.arguments("--raw", "--numstat", "-z"), variables=sides.variables
        )
        files = list(_files(listed))
        if only is not None:
            files = _named(files, only)
        if len(files) > MAX_FILES:
            found.notices.append(
                f"Only the first {MAX_FILES:,} of {len(files):,} files are listed."
            )
            del files[MAX_FILES:]
        if files and span.checkout:
            _mark_uncommitted(sides, span.head, files)
            found.changed_at = _changed_at(span.checkout, files)
        if files and (diffs or only is not None):
            _add_diffs(sides, files, all_files=only is None)
    for file in files:
        file.path, file.old_path = scrub(file.path), scrub(file.old_path)
    found.files, found.commits = files, _commits(span)
    if len(found.commits) > MAX_COMMITS:
        found.notices.append(f"Only the newest {MAX_COMMITS} commits are listed.")
        del found.commits[MAX_COMMITS:]
    return found


@contextlib.contextmanager
def _sides(span: CommitSpan, notices: list[str]) -> Iterator[_Sides]:
    variables = {"GIT_CONFIG_COUNT": str(len(_SETTINGS))}
    for number, (key, value) in enumerate(_SETTINGS.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    start = span.start or _empty(span.folder, "tree")
    if span.checkout is None:
        yield _Sides(span.project, start, span.head, variables)
        return
    with tempfile.TemporaryDirectory(prefix="agent-hub-index-") as folder:
        variables["GIT_INDEX_FILE"] = index = os.path.join(folder, "index")
        with contextlib.suppress(FileNotFoundError):  # nothing has been added yet
            # It keeps its time, by which git tells what may have changed since.
            shutil.copy2(git_path(span.checkout, "index"), index)
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        # A name that ends in a slash is another repository, such as a nested worktree.
        new = [p for p in git_fields(span.checkout, *others, variables=variables) if p[-1] != "/"]
        if len(new) > MAX_FILES:
            notices.append(f"Only {MAX_FILES:,} of {len(new):,} new files were compared.")
        blob = _empty(span.checkout, "blob") if new else ""
        git(
            span.checkout,
            *("update-index", "-q", "--unmerged", "--refresh", "-z", "--index-info"),
            given=os.fsencode("".join(f"100644 {blob}\t{path}\0" for path in new[:MAX_FILES])),
            variables=variables,
        )
        yield _Sides(span.checkout, start, None, variables)


def _empty(folder: str, kind: str) -> str:
    """Name the empty tree or blob, which depends on the repository's hash function."""
    return git(folder, "hash-object", "-t", kind, "--stdin").strip()


def _files(listed: list[str]) -> Iterator[FileChange]:
    """Read `--raw`, which has each file's status, and then `--numstat`, which has its lines."""
    fields, letters = iter(listed), {}
    for entry in fields:
        if entry.startswith(":"):
            letter = entry.rpartition(" ")[2][0]
            names = [next(fields) for _ in range(2 if letter == "R" else 1)]
            letters[names[-1]] = letter
            continue
        added, removed, path = entry.split("\t", 2)
        old_path = None
        if not path:
            old_path, path = next(fields), next(fields)
        binary = added == "-"
        # Not validated, because a name that is not UTF-8 must still lead to its file.
        yield FileChange.model_construct(
            path=path,
            old_path=old_path,
            status=_STATUS.get(letters[path], "modified"),
            added=0 if binary else int(added),
            removed=0 if binary else int(removed),
            binary=binary,
        )


def _named(files: list[FileChange], name: str) -> list[FileChange]:
    path = os.path.normpath(name)
    matches = [file for file in files if scrub(file.path) == path]
    matches += [file for file in files if scrub(file.old_path) == path]
    if not matches:
        raise NotFound(
            f"{one_line(name)!r} is not among the session's changes. "
            "Name a file by its path from the checkout's root."
        )
    return matches[:1]


def _mark_uncommitted(sides: _Sides, head: str | None, files: list[FileChange]) -> None:
    if head in (None, sides.start):
        differing = {file.path for file in files}
    else:
        command = ("diff-index", "--name-only", "-z", str(head), "--")
        differing = set(git_fields(sides.folder, *command, variables=sides.variables))
    for file in files:
        file.uncommitted = file.path in differing


def _changed_at(checkout: str, files: list[FileChange]) -> dict[str, float]:
    times = {}
    for file in files:
        with contextlib.suppress(OSError):  # it was deleted
            times[scrub(file.path)] = os.lstat(os.path.join(checkout, file.path)).st_ctime
    return times


def _add_diffs(sides: _Sides, files: list[FileChange], *, all_files: bool) -> None:
    """A file that comes after the limit of all diffs gets none, and can be asked for alone."""
    paths = () if all_files else filter(None, (files[0].path, files[0].old_path))
    output = git_head(
        sides.folder,
        *sides.arguments("-p"),
        *paths,
        limit=MAX_PATCH_BYTES,
        variables=sides.variables,
    )
    parts = _HEADER.split(output.data)[1:]
    by_header: dict[bytes, bytes] = {}
    for part in parts[:-1] if output.truncated and all_files else parts:
        # A file that became a link has two parts under one header.
        header = part.partition(b"\n")[0]
        by_header[header] = by_header.get(header, b"") + part
    for file in files:
        names = _quote(f"a/{file.old_path or file.path}"), _quote(f"b/{file.path}")
        if text := by_header.get(os.fsencode(" ".join(("diff --git", *names)))):
            file.truncated = len(text) > MAX_DIFF_BYTES
            end = text.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1
            file.diff = text[:end].decode(errors="replace")


def _quote(name: str) -> str:
    """Spell a name as git does in a diff's header."""
    quoted = name.translate(_QUOTED)
    return name if quoted == name else f'"{quoted}"'


def _commits(span: CommitSpan) -> list[ChangeCommit]:
    if span.head in (None, span.start):
        return []
    lines = git(
        span.folder,
        *("rev-list", f"--max-count={MAX_COMMITS + 1}", "--encoding=UTF-8", "--no-commit-header"),
        *("--format=%H %ct %s", f"{span.start}..{span.head}" if span.start else str(span.head)),
        "--",
    )
    rows = (line.split(" ", 2) for line in lines.split("\n")[:-1])
    return [ChangeCommit(sha=sha, at=float(at), subject=scrub(text)) for sha, at, text in rows]
