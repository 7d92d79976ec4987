"""Pushing a session's reviewed commit, and opening a pull request for it with `gh`."""

import shutil
from collections.abc import Mapping

from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.git.merges import PullRequest
from agent_hub.watchers.git.merging import check_source
from agent_hub.watchers.git.programs import run_as_user
from agent_hub.watchers.git.reading import git
from agent_hub.watchers.git.span import CommitSpan


def is_possible(span: CommitSpan, environment: Mapping[str, str]) -> bool:
    has_work = span.branch not in (None, span.base_branch) and not span.contained
    return has_work and _has_gh(environment) and _remote_of(span) is not None


def open_pull_request(
    span: CommitSpan, reviewed: str | None, tasks_dir: str, environment: Mapping[str, str]
) -> PullRequest:
    head, base_branch = check_source(span, reviewed, tasks_dir)
    if not _has_gh(environment):
        raise Unavailable("A pull request needs GitHub's `gh` command. Install it, and sign in.")
    if span.branch is None:
        raise Conflict("A pull request needs a branch, and the session's checkout is on none.")
    if (remote := _remote_of(span)) is None:
        raise Conflict("The repository has no remote to push to. Add one named origin.")

    def run(failure: str, *command: str) -> str:
        outcome = run_as_user(span.folder, environment, *command)
        if outcome.failed:
            raise Conflict(f"{failure}\n{outcome.words}")
        return outcome.output

    ends = (f"--head={span.branch}", f"--base={base_branch}")
    # This comes first, so that nothing is pushed where `gh` is not signed in.
    url = run(
        "`gh` can't list the pull requests, so nothing was pushed.",
        *("gh", "pr", "list", *ends, "--json=url", "--jq=.[0].url // empty"),
    )
    run(
        f"Git could not push {span.branch} to {remote}.",
        *("git", "push", "--quiet", "--no-follow-tags", "--"),
        *(remote, f"{head}:refs/heads/{span.branch}"),
    )
    if url:
        return PullRequest(url=url, head=head, created=False)
    said = run(
        f"{span.branch} was pushed to {remote}, but `gh` opened no pull request.",
        *("gh", "pr", "create", *ends, "--fill"),
    )
    return PullRequest(url=said.rpartition("\n")[2], head=head, created=True)


def _has_gh(environment: Mapping[str, str]) -> bool:
    return shutil.which("gh", path=environment.get("PATH")) is not None


def _remote_of(span: CommitSpan) -> str | None:
    """Choose as `git push` does, or else take the remote that the base branch follows."""
    remotes = git(span.project, "remote").split()
    keys = [f"branch.{span.branch}.pushRemote", "remote.pushDefault"]
    keys += [f"branch.{span.branch}.remote", f"branch.{span.base_branch}.remote"]
    named = (git(span.project, "config", "--get", key, accept=(1,)).strip() for key in keys)
    return next((name for name in (*named, "origin") if name in remotes), None)
