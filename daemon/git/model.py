"""What the git routes take and answer. Paths start at the root of their checkout."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from agent_hub.daemon.core.model import Input, Model

Sha = Annotated[
    str, Field(pattern=r"^[0-9a-fA-F]{4,64}$", description="A commit's hexadecimal id.")
]
# Described as a plain array, as not every OpenAPI tool reads the schema of a tuple.
_TextPair = Annotated[
    tuple[str, str],
    WithJsonSchema({"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2}),
]


class FileDiff(Model):
    """What one commit did to one file."""

    file: str
    sha: str
    diff: str
    added: int = Field(description="Lines, counted over the whole change. 0 for a binary file.")
    removed: int
    old_file: str | None = Field(default=None, description="Its name before a rename.")
    binary: bool = False
    truncated: bool = Field(default=False, description="`diff` holds only the first part.")


class CommitReport(Input):
    sha: Sha
    agent_session: str | None = None
    left: dict[str, list[str]] = Field(
        default_factory=dict,
        description="For each file that was committed in part, the sessions whose edits remain.",
    )


class CommitCredit(Model):
    """To whom a commit was credited."""

    sha: str
    session_id: str | None
    task_id: str | None = Field(description="The task that the committer holds.")
    logged: bool = Field(description="False if there is no such task, or it has the line already.")


class PendingEdits(Model):
    """The uncommitted edits in one checkout."""

    worktree: str
    session_id: str | None = Field(description="The caller.")
    files: dict[str, list[str]] = Field(
        description="For each file, who has pending edits to it: live sessions, and the caller."
    )
    replacements: dict[str, dict[str, list[_TextPair]]] = Field(
        default_factory=dict,
        description="With `mine`, for each file that the caller shares: each session's newest "
        "edits, as the text before and after.",
    )
