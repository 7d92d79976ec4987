"""What the daemon asks of the process that reads Codex's threads."""

from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.history.chat import BlockPlace, Window


@dataclass(frozen=True, slots=True)
class ReadThread:
    """Is answered with a `Page`."""

    # None for a snapshot, which no app-server knows.
    home: str | None
    thread: str
    path: str
    window: Window
    # Write this block of the page to this file, and answer with an empty page.
    save: tuple[BlockPlace, Path] | None = None


@dataclass(frozen=True, slots=True)
class ListThreads:
    """Is answered with a list of `ListedThread`."""

    home: str
    page_size: int


@dataclass(frozen=True, slots=True)
class ListedThread:
    path: str
    name: str
