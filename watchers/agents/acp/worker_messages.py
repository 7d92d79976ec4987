"""What `runtime.py` in the daemon and `worker.py` in its child say to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent_hub.watchers.sdk import Turn, TurnEnd, turn_messages

MAX_BYTES = 16 * 1024 * 1024
# How long the agent gets to exit by itself, and then after SIGTERM.
EXIT_SECONDS = 2.0
TERMINATE_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class OpenSession:
    label: str
    command: Sequence[str]
    cwd: str
    # The session to load. Without one, the agent makes a new one.
    session: str | None
    # These three are set only if the command line does not carry them.
    model: str | None
    role: str
    mcp_command: Sequence[str]
    mcp_env: Mapping[str, str]
    # Where the hub keeps the chat, for an agent whose own files it can't read.
    log_folder: str | None


@dataclass(frozen=True, slots=True)
class SessionOpened:
    session: str
    pid: int
    # A launcher often runs the agent proper as its child.
    other_pids: frozenset[int]


Command = OpenSession | turn_messages.Send | turn_messages.Cancel | turn_messages.Decided
Report = (
    SessionOpened
    | turn_messages.PromptTaken
    | turn_messages.TextStreamed
    | turn_messages.Asked
    | turn_messages.Withdrawn
    | Turn
    | TurnEnd
    | turn_messages.Crashed
)
