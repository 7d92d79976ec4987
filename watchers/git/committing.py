"""Committing some paths of a checkout that others use at the same time.

`git commit --only` does the work, so the user's hooks, signing and identity apply, and what others
have staged stays staged. Two things are added. Our own commits take turns, so they never meet each
other's locks. A command that meets somebody else's lock is tried again for a bounded time; the
lock itself is never touched, as only its holder knows whether it is stale.
"""

import contextlib
import fcntl
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agent_hub.daemon.core.errors import Conflict, HubError, Invalid
from agent_hub.watchers.git import partial
from agent_hub.watchers.git.reading import batches, git, git_fields, git_path

# Git dies with 128, while a hook's refusal is 1 whatever the hook printed.
_FATAL = 128
_CONTENTION = re.compile(
    r"^fatal: (?:.*Unable to create '(?P<lock>.*\.lock)': File exists"
    r"|(?P<reftable>.*cannot lock references)"
    r"|cannot lock ref '.*': (?:is at \w+ but expected|reference already exists))",
    re.MULTILINE,
)
# Git's message does not name it.
_REFTABLE_LOCK = "reftable/tables.list.lock in the git folder"
_UNMATCHED = re.compile(r"^error: pathspec ':\(literal\)(.*)' did not match", re.MULTILINE)
_SUMMARY = re.compile(r"^\[\S+(?: HEAD)?(?: \(root-commit\))? ([0-9a-f]{4,64})\]", re.MULTILINE)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
# How long to wait for a turn while no commit ahead finishes. Their hooks may take minutes.
MAX_TURN_SECONDS = 900


@dataclass(frozen=True, slots=True)
class GitAttempt:
    """A git command that has run. Its hooks' output is in `errors`."""

    status: int
    output: str
    errors: str

    def contention(self) -> re.Match[str] | None:
        return _CONTENTION.search(self.errors) if self.status == _FATAL else None

    def missed(self, announced: Sequence[str]) -> bool:
        """Tell whether git no longer knew a file that it had just been told of.

        A plain `git commit` reads the index before it locks it, and so can write back an old one.
        """
        lines = (f"error: pathspec ':(literal){path}' did not match" for path in announced)
        return self.errors.startswith(tuple(lines))


class CommitFailed(Invalid):
    """Git or a hook refused. `attempt` has their output."""

    def __init__(self, attempt: GitAttempt) -> None:
        super().__init__(f"Nothing was committed: git exited with status {attempt.status}.")
        self.attempt = attempt


@dataclass(frozen=True, slots=True)
class Committed:
    sha: str
    attempt: GitAttempt


def path_in(worktree: str, folder: str, name: str) -> str:
    """Turn a path as typed in `folder` into one from the checkout's root. A link stays a link."""
    if not name:
        raise Invalid("A path is empty. Write `.` for the whole folder.")
    parent, leaf = os.path.split(os.path.normpath(os.path.join(folder, name)))
    path = os.path.relpath(os.path.join(os.path.realpath(parent), leaf), worktree)
    if path.partition(os.sep)[0] == os.pardir:
        raise Invalid(f"{name} is outside the checkout {worktree}.")
    return path


def commit(worktree: str, message: str, paths: Sequence[str], *, wait: float) -> Committed:
    """Commit these paths as they are on disk, waiting up to `wait` seconds for git's locks."""
    if not paths:  # `git commit` would take whatever anybody has staged
        raise Invalid("Name at least one path.")
    # `--only` takes tracked files alone, so new ones are first added without their content.
    announced: list[str] = []
    retries = _RetryTimer(wait)
    try:
        while True:
            with _turn(worktree):
                attempt = _add_untracked(worktree, paths, announced) or _run(
                    worktree, [*paths, *announced], "commit", "--only", f"--message={message}"
                )
                if attempt.status == 0:
                    announced.clear()
                    return Committed(_commit_from_summary(worktree, attempt), attempt)
            retries.wait_after(attempt, overwritten=attempt.missed(announced))
    finally:
        if announced:
            _untrack(worktree, announced, wait)


def commit_parts(
    worktree: str,
    message: str,
    whole: Sequence[str],
    parts: Mapping[str, partial.Part],
    *,
    wait: float,
) -> Committed:
    """Commit some paths as they are on disk, and of others only a part of their changes."""
    retries = _RetryTimer(wait)
    while True:
        with _turn(worktree):
            try:
                attempt = _commit_parts(worktree, message, whole, parts)
            except FileExistsError as error:
                said = f"fatal: Unable to create '{error.filename}': File exists."
                attempt = GitAttempt(_FATAL, "", said)
            if attempt.status == 0:
                return Committed(_commit_from_summary(worktree, attempt), attempt)
        retries.wait_after(attempt)


def _commit_parts(
    worktree: str, message: str, whole: Sequence[str], parts: Mapping[str, partial.Part]
) -> GitAttempt:
    with partial.index_lock(worktree) as index:
        head = git(worktree, "rev-parse", "HEAD")
        with partial.staged(worktree, index, whole, partial.own_texts(worktree, parts)) as staged:
            # The temporary index lacks a commit that was made meanwhile, and would undo it.
            if git(worktree, "rev-parse", "HEAD") != head:
                raise Conflict("Nothing was committed: HEAD moved meanwhile. Try again.")
            attempt = _run(worktree, [], "commit", f"--message={message}", GIT_INDEX_FILE=staged)
        if attempt.status == 0:
            partial.match_head(worktree, index, [*whole, *parts])
        return attempt


class _RetryTimer:
    """Paces the tries. The clock starts at the first lock met, so a slow hook uses none of it."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._pause = seconds, _FIRST_PAUSE
        self._deadline: float | None = None

    def wait_after(self, failed: GitAttempt, *, overwritten: bool = False) -> None:
        """Pause before the next try, or raise if there is to be none."""
        if not (contention := failed.contention()) and not overwritten:
            if unknown := _UNMATCHED.findall(failed.errors):
                raise Invalid(
                    f"Nothing was committed: git has no {', '.join(unknown)}. "
                    "A path must exist or be tracked, and must not be ignored."
                )
            raise CommitFailed(failed)
        self._deadline = self._deadline or time.monotonic() + self._seconds
        if time.monotonic() >= self._deadline:
            lock = contention and (_REFTABLE_LOCK if contention["reftable"] else contention["lock"])
            raise Conflict(self._explain(lock))
        time.sleep(self._pause * random.uniform(0.5, 1.5))
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def _explain(self, lock: str | None) -> str:
        if lock is None:
            return (
                f"Nothing was committed: other commits kept coming first for {self._seconds:g} s."
            )
        return (
            f"Nothing was committed: {lock} was still there after {self._seconds:g} s. "
            "Another git command holds it; if none is running, remove that file."
        )


@contextlib.contextmanager
def _turn(worktree: str) -> Iterator[None]:
    """Hold an flock on the git folder itself: it leaves no file, and goes with a killed process."""
    folder = os.path.dirname(git_path(worktree, "HEAD"))
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        last_change, deadline = None, 0.0
        while not _lock(descriptor):
            if (
                change := os.fstat(descriptor).st_mtime_ns
            ) != last_change:  # a commit ahead of ours was made
                last_change, deadline = change, time.monotonic() + MAX_TURN_SECONDS
            if time.monotonic() > deadline:
                raise Conflict(
                    f"Nothing was committed: another `agent-hub commit` in {worktree} "
                    f"has not finished in {MAX_TURN_SECONDS} s."
                )
            time.sleep(random.uniform(0.01, 0.05))
        yield
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # a network file system without flock: the retries still get us through
        pass
    return True


def _add_untracked(worktree: str, paths: Sequence[str], announced: list[str]) -> GitAttempt | None:
    """Make git know the untracked files among `paths`. Returns the attempt if it failed."""
    untracked = ("ls-files", "-z", "--others", "--exclude-standard", "--")
    new = [path for batch in batches(paths) for path in git_fields(worktree, *untracked, *batch)]
    if new and (attempt := _run(worktree, new, "add", "--intent-to-add")).status:
        return attempt
    announced += set(new).difference(announced)
    return None


def _untrack(worktree: str, announced: list[str], wait: float) -> None:
    """Make the files of a commit that failed untracked again. An error here is ignored."""
    retries = _RetryTimer(wait)
    with contextlib.suppress(HubError):
        while (attempt := _run(worktree, announced, "reset", "--quiet")).status:
            retries.wait_after(attempt)


def _run(worktree: str, paths: Sequence[str], *arguments: str, **variables: str) -> GitAttempt:
    # `--literal-pathspecs` would reach the hooks through the environment, and break their globs.
    pathspecs = b"".join(b":(literal)" + os.fsencode(path) + b"\0" for path in paths)
    # Files, not pipes: a pipe would keep us waiting for whatever a hook left in the background.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        status = subprocess.run(
            ["git", *arguments, "--pathspec-from-file=-", "--pathspec-file-nul"],
            cwd=worktree,
            env=os.environ | {"LANGUAGE": "en"} | variables,
            input=pathspecs,
            stdout=output,
            stderr=errors,
            check=False,
        ).returncode
        output.seek(0)
        errors.seek(0)
        return GitAttempt(status, os.fsdecode(output.read()), os.fsdecode(errors.read()))


def _commit_from_summary(worktree: str, attempt: GitAttempt) -> str:
    """Take the commit from git's summary, as HEAD may already be somebody else's."""
    summary = _SUMMARY.search(attempt.output)
    return git(worktree, "rev-parse", "--verify", summary[1] if summary else "HEAD").strip()
