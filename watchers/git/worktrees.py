"""The worktrees that the hub makes for agents, in the project's folder `.worktrees`."""

import contextlib
import itertools
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.git.merges import name_some
from agent_hub.daemon.launch.attempts import NewWorktree
from agent_hub.daemon.launch.model import Checkout
from agent_hub.watchers.formats.project_file import load_project_settings
from agent_hub.watchers.git.merging import checkouts
from agent_hub.watchers.git.place import git_dir_of, locate
from agent_hub.watchers.git.programs import TIMEOUT_SECONDS, run_as_user
from agent_hub.watchers.git.reading import GitRefused, git, git_fields, git_path
from agent_hub.watchers.launch.setup_command import run_setup

FOLDER = ".worktrees"
WORKTREE_LIMITS = Limits(seconds=TIMEOUT_SECONDS + 30, threads_per_key=4)


class GitWorktrees:
    def __init__(
        self,
        queue: WorkQueue,
        environment: Callable[[], Awaitable[dict[str, str]]],
        setup_seconds: float,
    ) -> None:
        self._queue, self._environment, self._setup_seconds = queue, environment, setup_seconds

    async def existing(self, project: str) -> list[Checkout]:
        return await self._queue.run(project, "Listing the worktrees", _existing, project)

    async def plan(self, project: str, folder: str, name: str) -> NewWorktree:
        return await self._queue.run(project, "Naming the worktree", _plan, project, folder, name)

    async def make(self, worktree: NewWorktree) -> None:
        env = await self._environment()
        await self._queue.run(worktree.project, "Making the worktree", _make, worktree, env)

    async def setup_command(self, folder: str) -> str | None:
        what = f"Reading the settings of {folder}"
        settings = await self._queue.run(folder, what, load_project_settings, folder)
        return (settings.worktree_setup or "").strip() or None

    async def set_up(self, worktree: NewWorktree, command: str) -> None:
        env = await self._environment() | {"AGENT_HUB_PROJECT": worktree.project}
        failure = None
        try:
            await run_setup(command, worktree.path, env, self._setup_seconds)
        except HubError as error:
            failure = error
        worktree.setup_files = await self._queue.run(
            worktree.project, "Reading the worktree", _changed_files, worktree.path
        )
        if failure:
            raise failure

    async def discard(self, worktree: NewWorktree) -> str | None:
        env = await self._environment()
        what = "Removing the worktree"
        return await self._queue.run(worktree.project, what, _discard, worktree, env)


def _existing(project: str) -> list[Checkout]:
    try:
        places = (locate(path) for path in checkouts(project) if path != project)
    except GitRefused:  # the project is no repository
        return []
    return [Checkout(path=p.worktree, branch=p.branch) for p in places if p and p.worktree]


def _plan(project: str, folder: str, name: str) -> NewWorktree:
    place = locate(folder)
    if place is None or place.worktree is None:
        raise Conflict(f"{folder} is not a git repository, so it can't have a worktree.")
    if not (sha := _commit(folder, "HEAD")):
        raise Conflict(f"{folder} has no commit for a worktree to start from. Make one first.")
    branches = git(project, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    # A branch `a/b` rules out a branch `a`, and some file systems ignore case.
    taken = {branch.partition("/")[0].lower() for branch in branches}
    taken |= {os.path.basename(path) for path in checkouts(project)}
    parent = os.path.realpath(os.path.join(project, FOLDER))
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    free = next(n for n in names if n not in taken and not os.path.lexists(f"{parent}/{n}"))
    return NewWorktree(
        project=project, path=f"{parent}/{free}", branch=free, sha=sha, base_branch=place.branch
    )


def _make(new: NewWorktree, env: Mapping[str, str]) -> None:
    _exclude_folder(new.project)
    _change(new, env, "worktree", "add", "--quiet", "-b", new.branch, new.path, new.sha)


def _exclude_folder(project: str) -> None:
    """Keep the worktrees out of the main checkout's status, without changing a tracked file."""
    file, line = Path(git_path(project, "info/exclude")), f"/{FOLDER}/".encode()
    try:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab+") as rules:
            rules.seek(0)
            if line not in (before := rules.read()).splitlines():
                rules.write((b"" if before[-1:] in (b"", b"\n") else b"\n") + line + b"\n")
    except OSError as error:
        raise Conflict(f"Can't write {file}: {error.strerror}.") from None


def _discard(new: NewWorktree, env: Mapping[str, str]) -> str | None:
    tip, is_there = _commit(new.project, f"refs/heads/{new.branch}"), git_dir_of(new.path)
    kept = f"The worktree {new.path} and its branch were kept, as"
    if tip not in (None, new.sha) or (is_there and _commit(new.path, "HEAD") != new.sha):
        return f"{kept} they have new commits."
    if is_there:
        changed = _changed_files(new.path).items()
        if work := [path for path, stamp in changed if new.setup_files.get(path) != stamp]:
            return f"{kept} files there have changed: {name_some(work)}."
    if new.path in checkouts(new.project):
        # The second --force is for the lock that git holds while it fills a new worktree.
        _change(new, env, "worktree", "remove", "--force", "--force", new.path)
    if tip:
        _change(new, env, "branch", "--quiet", "-D", new.branch)
    with contextlib.suppress(OSError):  # other worktrees are in it
        os.rmdir(os.path.dirname(new.path))
    return None


def _changed_files(worktree: str) -> dict[str, str]:
    """Give a stamp of each new or changed file. A deleted one is in git, so it is left out."""
    stamps = {}
    for entry in git_fields(worktree, "status", "--porcelain", "-z", "-uall", "--no-renames"):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found = os.lstat(os.path.join(worktree, entry[3:]))
            stamps[scrub(entry[3:])] = f"{entry[:2]} {found.st_size} {found.st_ctime_ns}"
    return stamps


def _commit(folder: str, name: str) -> str | None:
    verify = ("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
    return git(folder, *verify, accept=[1]).strip() or None


def _change(new: NewWorktree, env: Mapping[str, str], *arguments: str) -> None:
    outcome = run_as_user(new.project, env, "git", *arguments)
    if outcome.failed:
        raise Conflict(f"`git {' '.join(arguments[:2])}` failed for {new.path}.\n{outcome.words}")
