"""What the daemon asks of the process that reads Codex's threads."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.history.chat import BlockPlace, Window


@dataclass(frozen=True, slots=True)
class CodexInstallation:
    """A `codex` that is new enough, and the environment in which it runs."""

    program: str
    env: Mapping[str, str]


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
    # Without one, the rollout alone is read.
    codex: CodexInstallation | None = None


@dataclass(frozen=True, slots=True)
class ListThreads:
    """Is answered with a list of `ListedThread`."""

    home: str
    page_size: int
    codex: CodexInstallation


@dataclass(frozen=True, slots=True)
class ListedThread:
    path: str
    name: str
