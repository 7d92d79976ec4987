"""What a start needs from git, tmux and the adapters, and what an adapter may add to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from agent_hub.daemon.control.runs import Role
from agent_hub.daemon.launch.attempts import NewWorktree
from agent_hub.daemon.launch.model import AgentChoice, Checkout
from agent_hub.daemon.presence.agent import Terminal


@dataclass(frozen=True, slots=True)
class NewSession:
    cwd: str
    # The whole environment of the agent's process.
    env: Mapping[str, str]
    model: str | None = None
    # The role's text, unless the manifest puts that on the command line.
    instructions: str = ""
    title: str | None = None


class SessionMaker(Protocol):
    """An adapter's `session_maker`, for an agent that takes no id for a new session."""

    async def make(self, session: NewSession) -> str:
        """Make an empty session that no process holds, and give the agent's own id for it."""


@dataclass(frozen=True, slots=True)
class Assignment:
    """What a new session is to do."""

    prompt: str | None
    role: Role | None
    model: str | None
    title: str | None
    # The name of its window, and of its branch.
    name: str


@dataclass(frozen=True, slots=True)
class AgentCommand:
    words: Sequence[str]
    env: Mapping[str, str]
    # None if the agent chooses the id once it runs.
    sdk_uuid: str | None


@dataclass(frozen=True, slots=True)
class WindowState:
    terminal: Terminal
    pid: int
    # The window's process and its descendants. It is empty once the command has exited.
    pids: Collection[int]
    screen: str


class AgentCommands(Protocol):
    def label(self, agent: str) -> str: ...

    async def choices(self) -> list[AgentChoice]: ...

    async def choose(self, agent: str | None) -> str:
        """Give the agent to start in a terminal, or raise why it can't be."""

    def check_prompt(self, prompt: str, role: Role | None) -> None:
        """Raise if the prompt can't be handed to an agent in a terminal."""

    async def command(self, agent: str, cwd: str, assignment: Assignment) -> AgentCommand: ...

    def as_chat_prompt(self, agent: str, prompt: str) -> str:
        """Change a prompt as little as keeps a hub chat from running it as a command."""

    def question_on(self, agent: str, screen: str) -> str | None:
        """Say what the agent asks, if the screen shows a question that precedes its session."""


class StartWindows(Protocol):
    """A window stays open after its command has exited, until it is handed over or closed."""

    async def open(self, key: str, command: AgentCommand, cwd: str, name: str) -> Terminal: ...

    async def find(self, key: str) -> Terminal | None:
        """Find a window that was opened with this key, also by an earlier run of the hub."""

    async def look(self, terminal: Terminal) -> WindowState | None:
        """Give None if the window is closed."""

    async def hand_over(self, terminal: Terminal) -> None: ...

    async def close(self, terminal: Terminal) -> None: ...


class Worktrees(Protocol):
    async def existing(self, project: str) -> list[Checkout]: ...

    async def plan(self, project: str, folder: str, name: str) -> NewWorktree:
        """Choose a free branch and folder that start from `folder`'s commit. It changes nothing."""

    async def make(self, worktree: NewWorktree) -> None: ...

    async def setup_command(self, folder: str) -> str | None: ...

    async def set_up(self, worktree: NewWorktree, command: str) -> None:
        """Run the command, and note in `worktree` what it changed. Raises if it fails."""

    async def discard(self, worktree: NewWorktree) -> str | None:
        """Remove the worktree and its branch. If either holds work, keep both and say so."""
