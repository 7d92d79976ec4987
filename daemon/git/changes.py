"""All that a session changed, as every surface shows it."""

from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.model import Model

FileStatus = Literal["added", "modified", "deleted", "renamed"]
Author = Literal["session", "several", "others", "earlier", "unknown"]


class FileChange(Model):
    path: str = Field(description="From the checkout's root.")
    status: FileStatus
    added: int = Field(description="Lines. 0 for a binary file.")
    removed: int
    old_path: str | None = Field(default=None, description="Its name before a rename.")
    binary: bool = Field(default=False, description="It is binary, or too large to compare.")
    uncommitted: bool = Field(default=False, description="No commit holds its present state.")
    by: Author | None = Field(
        default=None,
        description="In a shared checkout, who changed it: this `session`, `others`, `several` "
        "including this one, someone `earlier` than its start, or `unknown`.",
    )
    diff: str | None = Field(default=None, description="Only with `?file=` or `?diffs=true`.")
    truncated: bool = Field(default=False, description="`diff` holds only the first part.")


class ChangeCommit(Model):
    sha: str
    subject: str
    at: float


class Changes(Model):
    """The difference between a session's base and its checkout as it is on disk."""

    session_id: str
    worktree: str
    base: str | None = Field(description="The commit compared with. Null if there was none.")
    head: str | None = Field(description="The newest commit. A merge names it.")
    branch: str | None
    base_branch: str | None = Field(description="Where a merge would take the work.")
    commits: list[ChangeCommit] = Field(description="Those since `base`, newest first.")
    files: list[FileChange]
    added: int
    removed: int
    shared: bool = Field(default=False, description="Others work in this checkout too.")
    notices: list[str] = Field(default_factory=list, description="What the list can't tell.")
    diff: str | None = Field(default=None, description="With `?file=`, that file's unified diff.")
