"""Running git to read a repository. It imports little, because the git hooks use it."""

import atexit
import contextlib
import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypedDict, Unpack

from agent_hub.daemon.core.errors import Invalid, Overdue, TooLarge, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.system.files import StrPath

MAX_OUTPUT_BYTES = 32 * 1024 * 1024
TIMEOUT_SECONDS = 20
# No lock, no pager, no monitor program, no signature program, and a path is never a pattern.
_OPTIONS = (
    *("--no-optional-locks", "--no-pager", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "log.showSignature=false"),
)
# Git sets these for its hooks. Inherited, they would point every command at that one repository.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_running: set[subprocess.Popen[bytes]] = set()


class GitRefused(Invalid):
    """Git ran and failed. The text is its own."""


@dataclass(frozen=True, slots=True)
class GitOutput:
    data: bytes
    truncated: bool


class GitOptions(TypedDict, total=False):
    # Its standard input, and additions to its environment.
    given: bytes
    variables: Mapping[str, str]
    # The exit statuses besides 0 that are an answer, and no failure.
    accept: Collection[int]


def git_head(
    folder: StrPath, *arguments: str, limit: int, **options: Unpack[GitOptions]
) -> GitOutput:
    """Return the first `limit` bytes that a command prints, and stop it there."""
    environment = {key: value for key, value in os.environ.items() if key not in LOCATION_VARIABLES}
    environment |= options.get("variables", {})
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(options.get("given", b""))
        given.seek(0)
        try:
            process = subprocess.Popen(
                ["git", *_OPTIONS, "-C", os.fspath(folder), *arguments],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
            )
        except OSError as error:
            raise Unavailable(f"Can't run git: {error.strerror}.") from None
        _running.add(process)
        try:
            data = _read(process, limit + 1)
            if len(data) > limit:
                return GitOutput(data[:limit], truncated=True)
        except subprocess.TimeoutExpired:
            raise Overdue(
                f"`git {arguments[0]}` in {folder} did not finish within {TIMEOUT_SECONDS} s, "
                "so it was killed."
            ) from None
        finally:
            _kill(process)
            _running.discard(process)
            assert process.stdout
            process.stdout.close()
            process.wait()
        if process.returncode < 0:
            raise Unavailable(f"`git {arguments[0]}` in {folder} was killed.")
        if process.returncode not in (0, *options.get("accept", ())):
            errors.seek(0)
            said = errors.read(4096).decode(errors="replace").removeprefix("fatal: ")
            raise GitRefused(one_line(f"git {arguments[0]} failed in {folder}: {said}", 600))
    return GitOutput(data, truncated=False)


def _read(process: subprocess.Popen[bytes], limit: int) -> bytes:
    """Read until git exits or `limit` is reached. Raises TimeoutExpired."""
    assert process.stdout
    data, end = bytearray(), time.monotonic() + TIMEOUT_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while len(data) < limit:
            if (left := end - time.monotonic()) <= 0 or not selector.select(left):
                raise subprocess.TimeoutExpired(process.args, TIMEOUT_SECONDS)
            if not (chunk := os.read(process.stdout.fileno(), 65_536)):
                process.wait(left)
                break
            data += chunk
    return bytes(data)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill a git that still runs, and what it started, such as a filter that hangs."""
    if process.poll() is not None:
        return
    import psutil

    with contextlib.suppress(psutil.Error):
        for descendant in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                descendant.kill()
    process.kill()


@atexit.register
def kill_running() -> None:
    """Kill every git that a thread still waits for, so that none outlives this program."""
    for process in list(_running):
        _kill(process)


def git(folder: StrPath, *arguments: str, **options: Unpack[GitOptions]) -> str:
    """Return all that a command prints. A name that is not UTF-8 still leads to its file."""
    output = git_head(folder, *arguments, limit=MAX_OUTPUT_BYTES, **options)
    if output.truncated:
        raise TooLarge(f"`git {arguments[0]}` printed more than {MAX_OUTPUT_BYTES:,} bytes.")
    return os.fsdecode(output.data)


def git_fields(folder: StrPath, *arguments: str, **options: Unpack[GitOptions]) -> list[str]:
    """Return the fields of a command that was given `-z`."""
    return git(folder, *arguments, **options).split("\0")[:-1]


def git_path(folder: StrPath, name: str) -> str:
    """Say where a checkout keeps `name`, which depends on worktrees and on `core.hooksPath`."""
    relative = git(folder, "rev-parse", "--git-path", name).removesuffix("\n")
    return os.path.normpath(os.path.join(os.path.realpath(folder), relative))


def checkout_of(folder: StrPath) -> str:
    try:
        return git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
    except GitRefused as error:
        raise Invalid(f"{folder} is not in a git checkout ({error}).") from None


def batches(paths: Iterable[str], size: int = 200) -> Iterable[list[str]]:
    """Split paths so that each part fits on a command line."""
    ordered = sorted(paths)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))
