"""Removing a session's worktree once nothing in it can be lost. Its branch stays."""

from collections.abc import Mapping, Sequence

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.git.merges import FilesInTheWay, WorktreeRemoval, name_some
from agent_hub.watchers.git.merging import checkouts, uncommitted_in
from agent_hub.watchers.git.programs import run_as_user
from agent_hub.watchers.git.reading import git_fields
from agent_hub.watchers.git.span import CommitSpan


def assess(span: CommitSpan, occupants: Sequence[str]) -> WorktreeRemoval | None:
    """`occupants` are the live sessions in the worktree. None means that there is no worktree."""
    if span.checkout is None or span.checkout == span.project:
        return None
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = scrub(git_fields(span.checkout, *listing, "--no-empty-directory"))
    refusal = _refusal(span, span.checkout, occupants)
    return WorktreeRemoval(path=span.checkout, refusal=refusal, ignored=ignored)


def remove(
    span: CommitSpan, occupants: Sequence[str], with_ignored: bool, environment: Mapping[str, str]
) -> WorktreeRemoval:
    if (removal := assess(span, occupants)) is None:
        where = "works in the main checkout" if span.checkout else "has no worktree any more"
        raise Conflict(f"The session {where}, so there is nothing to remove.")
    if removal.refusal:
        raise Conflict(removal.refusal)
    if removal.ignored and not with_ignored:
        raise FilesInTheWay(
            f"{removal.path} holds files that git ignores, and no commit has them: {{files}}. "
            "Move them away, or agree to delete them with --ignored.",
            removal.ignored,
        )
    outcome = run_as_user(span.project, environment, "git", "worktree", "remove", removal.path)
    if outcome.failed:
        raise Conflict(f"Git did not remove {removal.path}.\n{outcome.words}")
    return removal


def _refusal(span: CommitSpan, checkout: str, occupants: Sequence[str]) -> str | None:
    if left := uncommitted_in(checkout):
        return f"{checkout} has uncommitted work: {name_some(left)}."
    if span.branch == span.base_branch:
        return f"{checkout} has the base branch itself checked out."
    if not span.contained:
        return f"{checkout} has commits that are not in {span.base_branch or 'a base branch'}."
    if inner := [path for path in checkouts(span.project) if path.startswith(f"{checkout}/")]:
        return f"{checkout} holds another worktree: {name_some(inner)}."
    if occupants:
        return f"An agent still runs in {checkout}: {name_some(occupants)}. Stop it first."
    return None
