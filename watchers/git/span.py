"""Which commits are a session's work: where it began, and where its branch stands now."""

import contextlib
import re
from dataclasses import dataclass

from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.git.bases import SessionBase
from agent_hub.watchers.git.place import git_dir_of
from agent_hub.watchers.git.reading import GitRefused, git

_SWITCH = re.compile(r"^HEAD@\{(\d+)\} checkout: moving from (\S+) to ", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class CommitSpan:
    project: str
    # None once the checkout is gone or has moved on. The commits are then all that is left.
    checkout: str | None
    start: str | None
    head: str | None
    branch: str | None
    base_branch: str | None
    # Whether the base branch holds `head`.
    contained: bool

    @property
    def folder(self) -> str:
        """Give a folder in which git can be asked about these commits."""
        return self.checkout or self.project


def first_base(project: str, worktree: str, started_at: float) -> tuple[str | None, str | None]:
    """Give the commit on which a session began, and the branch that its work is meant for.

    The reflog says where HEAD was, so it does not matter how late the hub sees the session.
    """
    branch = _branch_at(project, started_at)
    if git_dir_of(worktree) is None:
        return None, branch
    sha = commit_of(worktree, f"HEAD@{{@{int(started_at)} +0000}}") or commit_of(worktree, "HEAD")
    return sha, branch


def span_of(project: str, base: SessionBase, last_branch: str | None, live: bool) -> CommitSpan:
    """On a branch of its own, the work starts where a merge would: at the common ancestor."""
    checkout = base.worktree if git_dir_of(base.worktree) else None
    branch = branch_of(checkout) if checkout else None
    if not live and last_branch and branch != last_branch and tip_of(project, last_branch):
        checkout = None  # it was switched to other work after the session's end
    if checkout:
        head = commit_of(checkout, "HEAD")
    else:
        branch = last_branch
        head = (branch and tip_of(project, branch)) or base.merged_head
        if head is None:
            raise NotFound(f"The checkout {base.worktree} is gone, and so is its branch.")
    folder = checkout or project
    target = base.branch and tip_of(folder, base.branch)
    fork = _common_ancestor(folder, target, head)
    contained = head is not None and fork == head
    if head and head == base.merged_head:
        start = base.merged_base
    elif fork and not contained:
        start = fork
    elif contained and branch != base.branch and not _ends_in_own_commit(folder, branch):
        start = head  # it has only caught up with the base branch
    else:
        start = _common_ancestor(folder, base.sha, head)
    return CommitSpan(project, checkout, start, head, branch, base.branch, contained)


def commit_of(folder: str, name: str) -> str | None:
    found = git(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}", accept=(1, 128))
    return found.strip() or None


def tip_of(folder: str, branch: str) -> str | None:
    return commit_of(folder, f"refs/heads/{branch}")


def branch_of(folder: str) -> str | None:
    """A detached HEAD has none."""
    name = git(folder, "symbolic-ref", "--quiet", "HEAD", accept=(1,))
    return name.removesuffix("\n").removeprefix("refs/heads/") or None


def _branch_at(folder: str, moment: float) -> str | None:
    """The first switch of branches after that moment names the branch that it left."""
    reflog = ("log", "-g", "-1000", "--date=unix", "--format=%gd %gs", "HEAD", "--")
    switches = _SWITCH.findall(git(folder, *reflog, accept=(128,)))  # 128: it has no commit yet
    left: list[str] = [name for at, name in switches if int(at) > moment]
    return left[-1] if left and tip_of(folder, left[-1]) else branch_of(folder)


def _common_ancestor(folder: str, one: str | None, other: str | None) -> str | None:
    if not (one and other):
        return None
    if one == other:
        return one
    with contextlib.suppress(GitRefused):  # they are unrelated, or one was pruned
        return git(folder, "merge-base", one, other).strip()
    return None


def _ends_in_own_commit(folder: str, branch: str | None) -> bool:
    """Tell a branch that was merged by hand from one that has no work of its own."""
    name = f"refs/heads/{branch}" if branch else "HEAD"
    return git(folder, "log", "-g", "-1", "--format=%gs", name, "--").startswith("commit")
