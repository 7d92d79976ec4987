"""Taking a session's reviewed commit into its base branch.

Every check comes first, and changes nothing. `git merge` then does the work where the base branch
is checked out, so the user's hooks, signing and `merge.ff` apply.
"""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.git.merges import FilesInTheWay, MergeConflict
from agent_hub.watchers.git.place import git_dir_of
from agent_hub.watchers.git.programs import run_as_user
from agent_hub.watchers.git.reading import GitRefused, git, git_fields
from agent_hub.watchers.git.span import CommitSpan, commit_of, tip_of

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


@dataclass(frozen=True, slots=True)
class MergePlan:
    head: str
    base_branch: str
    # The base branch's commit, and the checkout that has that branch, if one does.
    tip: str
    checkout: str | None
    # What the merge will hold.
    tree: str


def check_source(span: CommitSpan, reviewed: str | None, tasks_dir: str) -> tuple[str, str]:
    """Give the commit to hand over and the branch that it is for, or say why there is none."""
    if span.base_branch is None:
        raise Conflict(
            "The session has no base branch: the main checkout was on none at its start."
        )
    if span.branch == span.base_branch:
        raise Conflict(f"The session works on {span.branch} itself, so there is nothing to merge.")
    if span.head and reviewed and not span.head.startswith(reviewed.lower()):
        raise Conflict(
            f"{span.branch or 'HEAD'} has moved from {reviewed[:12]} to {span.head[:12]} since its "
            "changes were shown. Review them again."
        )
    if span.checkout:
        _check_no_operation(span.checkout)
        if left := _dirty(
            span.checkout, "all", tasks_dir if span.checkout == span.project else None
        ):
            raise FilesInTheWay(
                f"The session has uncommitted work in {span.checkout}: {{files}}. "
                "Have it committed or discarded first.",
                left,
            )
    if span.head is None or span.contained:
        raise Conflict(f"The session has no commit that {span.base_branch} lacks.")
    return span.head, span.base_branch


def plan(span: CommitSpan, reviewed: str | None, tasks_dir: str) -> MergePlan:
    head, branch = check_source(span, reviewed, tasks_dir)
    if (tip := tip_of(span.project, branch)) is None:
        raise Conflict(f"The base branch {branch} no longer exists.")
    try:
        tree, *conflicts = git_fields(
            span.project,
            *("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", tip, head),
            accept=(1,),
        )
    except GitRefused as error:
        if "usage:" in str(error):
            raise Unavailable("Merging needs git 2.38 or newer. Upgrade git.") from None
        raise Conflict(str(error)) from None
    if conflicts:
        raise MergeConflict(
            f"The work conflicts with {branch} in {{files}}. "
            f"Have the agent merge {branch} into its branch, and review the result.",
            scrub(conflicts),
        )
    if checkout := _checkout_of(span.project, branch):
        _check_no_operation(checkout)
        if dirty := _dirty(checkout, "no", tasks_dir):
            raise FilesInTheWay(
                f"{branch} has uncommitted changes in {checkout}: {{files}}. "
                "Commit or stash them first.",
                dirty,
            )
    return MergePlan(head, branch, tip, checkout, tree)


def merge(
    span: CommitSpan, reviewed: str | None, tasks_dir: str, environment: Mapping[str, str]
) -> str:
    """Merge, and give the base branch's new commit."""
    planned = plan(span, reviewed, tasks_dir)
    source = f"branch '{span.branch}'" if span.branch else f"commit '{planned.head[:12]}'"
    message = f"Merge {source} into {planned.base_branch}"
    if planned.checkout is None:
        return _merge_without_checkout(span.project, planned, message, environment)
    outcome = run_as_user(
        planned.checkout,
        environment,
        *("git", "merge", "--commit", "--no-squash", "--no-edit", "--no-autostash", "--quiet"),
        *("--no-overwrite-ignore", f"--message={message}", planned.head),
    )
    tip = tip_of(span.project, planned.base_branch)
    # Git's status is not the last word: a `post-merge` hook may hang after the merge is made.
    if tip and not git(span.project, "rev-list", "-1", planned.head, f"^{tip}", "--"):
        if commit_of(planned.checkout, "MERGE_HEAD") == planned.head:
            run_as_user(planned.checkout, environment, "git", "merge", "--quit")
        return tip
    left = _undo(planned.checkout, planned, environment)
    raise Conflict(f"Git refused the merge. {left}\n{outcome.words}")


def checkouts(project: str) -> dict[str, str | None]:
    """Map each of a repository's checkouts to its branch."""
    found: dict[str, str | None] = {}
    path = project
    for line in git_fields(project, "worktree", "list", "--porcelain", "-z"):
        key, _, value = line.partition(" ")
        if key == "worktree":
            found[path := value] = None
        elif key == "branch":
            found[path] = value.removeprefix("refs/heads/")
    return found


def uncommitted_in(checkout: str) -> list[str]:
    return _dirty(checkout, "all", None)


def _dirty(checkout: str, untracked: str, tasks_dir: str | None) -> list[str]:
    """The hub itself edits the task files, so they count only once somebody has staged them."""
    entries = git_fields(
        checkout,
        *("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none"),
        f"--untracked-files={untracked}",
    )
    tasks = (f"{Path(tasks_dir).as_posix()}/",) if tasks_dir else ()
    return [scrub(e[3:]) for e in entries if not (e[0] in " ?" and e[3:].startswith(tasks))]


def _checkout_of(project: str, branch: str) -> str | None:
    for checkout, current in checkouts(project).items():
        if git_dir := git_dir_of(checkout):
            if current == branch:
                return checkout
            for folder in ("rebase-merge", "rebase-apply"):  # a rebase detaches HEAD meanwhile
                with contextlib.suppress(OSError):
                    rebased = os.fsdecode(Path(git_dir, folder, "head-name").read_bytes())
                    if rebased.strip() == f"refs/heads/{branch}":
                        return checkout
    return None


def _check_no_operation(checkout: str) -> None:
    for name, operation in _OPERATIONS.items():
        if os.path.exists(f"{git_dir_of(checkout)}/{name}"):
            raise Conflict(f"A {operation} is under way in {checkout}. Finish or abort it first.")


def _undo(checkout: str, planned: MergePlan, environment: Mapping[str, str]) -> str:
    """Take back a merge that git prepared and a hook refused. Say how the checkout was left."""
    merging = commit_of(checkout, "MERGE_HEAD")
    staged = git(checkout, "diff-index", "--cached", "--name-only", "HEAD", "--")
    if merging == planned.head or (staged and not merging):
        # Unlike `merge --abort`, this keeps whatever somebody else staged meanwhile.
        back = ("git", "read-tree", "-m", "-u", planned.tree, "HEAD")
        if run_as_user(checkout, environment, *back).failed:
            return (
                f"{checkout} was edited meanwhile, so the unfinished merge is still there. "
                "Finish it, or run `git merge --abort` there."
            )
        run_as_user(checkout, environment, "git", "merge", "--quit")
    return "Nothing was changed."


def _merge_without_checkout(
    project: str, planned: MergePlan, message: str, environment: Mapping[str, str]
) -> str:
    def run(*arguments: str) -> str:
        outcome = run_as_user(project, environment, "git", *arguments)
        if outcome.failed:
            raise Conflict(f"Git refused the merge. Nothing was changed.\n{outcome.words}")
        return outcome.output

    sha = planned.head
    if git(project, "rev-list", "-1", planned.tip, f"^{planned.head}", "--"):
        signs = run("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
        parents = ("-p", planned.tip, "-p", planned.head)
        sha = run("commit-tree", *(["-S"] if signs else []), *parents, "-m", message, planned.tree)
    run("update-ref", "-m", message, f"refs/heads/{planned.base_branch}", sha, planned.tip)
    return sha
