"""What the routes that finish a session's work take and answer."""

from collections.abc import Sequence

from pydantic import Field

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.git.model import Sha

_MAX_NAMED = 10


class ReviewedCommit(Input):
    head: Sha | None = Field(
        default=None,
        description="The commit that was reviewed. Without it, the one that the changes route "
        "last showed. If the branch has moved since: 409.",
    )


class WorktreeRemoval(Model):
    """Whether a session's worktree can be removed now."""

    path: str
    refusal: str | None = Field(description="Why it can't.")
    ignored: list[str] = Field(description="What git ignores in it, which would go with it.")


class MergeOffer(Model):
    """What can be done with a session's commits now."""

    head: str | None
    base_branch: str | None
    merged: bool = Field(description="The base branch has all of the session's commits.")
    refusal: str | None = Field(description="Why a merge would be refused.")
    conflicts: list[str] = Field(default_factory=list)
    pull_request: bool = Field(description="`gh` is installed, and there is a branch to push.")
    worktree: WorktreeRemoval | None = Field(description="Null for the main checkout.")


class MergedTask(Model):
    """The task to which a merge was logged."""

    id: str
    project: str
    version: str
    can_complete: bool
    released: bool = Field(
        description="It went back to the icebox, so completing it takes `force`."
    )


class Merged(Model):
    session_id: str
    sha: str = Field(description="The base branch's new commit.")
    head: str = Field(description="The commit that was merged.")
    base_branch: str
    task: MergedTask | None = None
    worktree: WorktreeRemoval | None = None
    notices: list[str] = Field(default_factory=list, description="What failed after the merge.")


class PullRequest(Model):
    url: str
    head: str
    created: bool = Field(description="False if it was open already, and only got the commits.")
    task: MergedTask | None = None
    notices: list[str] = Field(default_factory=list)


class FilesInTheWay(Conflict):
    """A refusal that is about particular files. `{files}` in the message names the first few."""

    def __init__(self, message: str, files: Sequence[str]) -> None:
        super().__init__(message.replace("{files}", name_some(files)))
        self.files = list(files)


class MergeConflict(FilesInTheWay):
    pass


def name_some(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MAX_NAMED:,} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(one_line(path) for path in paths[:_MAX_NAMED]) + more
