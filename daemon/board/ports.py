"""What the board asks of the outside world. The folder's calls block, and run in a thread."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent_hub.daemon.board.model import TaskFault
from agent_hub.daemon.board.rules import Policy

Value = str | list[str] | None


@dataclass(frozen=True, slots=True)
class TaskFile:
    """A task file's content, as it was read or as it is to be written."""

    name: str
    data: bytes
    # A hash of `data`. It tells our own write from a hand edit, and an old read from a new one.
    version: str
    # The keys that the hub knows, each in its one spelling. `id` and `title` are always there.
    fields: Mapping[str, Any]
    extra: Mapping[str, Any] = field(default_factory=dict)
    body: str = ""
    fault: TaskFault | None = None


class TaskFolder(Protocol):
    # Its path from the project's root.
    relative: str

    def changed(self, *, quick: bool = False) -> list[str]:
        """List the files that came, went or changed since they were last read.

        With `quick`, the files are looked at only if the folder itself has changed, so an edit in
        place can be missed. Raises Unavailable if the folder exists and can't be read.
        """

    def exists(self) -> bool: ...

    def ids_in_subfolders(self) -> set[str]:
        """List the ids of the task files that were put away, as into `archive/`."""

    def stash_with(self, task_ids: set[str]) -> tuple[str, set[str]] | None:
        """Name the newest git stash that holds some of these tasks, and those that it holds."""

    def read(self, name: str) -> TaskFile | None:
        """Return None if the file is gone, and one with a `fault` if it can't be used."""

    def recover(self, name: str) -> TaskFile | None:
        """Clear away what an interrupted write of this file left, and read it."""

    def draft(
        self, name: str, base: TaskFile | None, fields: Mapping[str, Value], body: str
    ) -> TaskFile:
        """Return `base` with these fields set and nothing else changed, without writing it."""

    def write(self, draft: TaskFile, base: TaskFile | None) -> None:
        """Put a draft on disk in one step. Raises Conflict if the file is no longer `base`."""

    def policy(self) -> Policy:
        """Read the board's config. Raises Invalid, naming the file and the line."""
