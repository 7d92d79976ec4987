"""The runtime port: how the hub starts an agent, sends it a prompt and cancels its turn.

An adapter fills it by naming a `runtime` in its manifest. One without it is read-only.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from agent_hub.daemon.inbox.questions import Decision, Need

# Of one passage of streamed text, in characters. The transcript has the whole of it.
MAX_PASSAGE = 200_000


class RunState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    FAILED = "failed"
    # The daemon stopped during the turn.
    CUT_SHORT = "cut_short"


@dataclass(frozen=True, slots=True)
class Confinement:
    """A session that nobody attends. It may read its project and call `hub_tools`, and no more."""

    # Names of the hub's MCP tools; a name may end in `*`.
    hub_tools: Sequence[str]
    max_turns: int


@dataclass(frozen=True, slots=True)
class Abilities:
    """What a runtime can do besides starting, resuming and cancelling. The hub asks for no more."""

    # It can go on in a copy of the session that `Launch.history` names.
    fork: bool = False
    # Its conversations are `Steerable`.
    steer: bool = False
    # It enforces `Launch.confinement`.
    confine: bool = False
    # It reads no command out of a prompt, so a leading `/` or `!` needs no escape.
    verbatim: bool = False
    # The agent names a new session itself. Otherwise it must take `Launch.sdk_uuid`.
    choose_id: bool = False


@dataclass(frozen=True, slots=True)
class Launch:
    # The id of the session to resume. For a new session or a fork, see `Abilities.choose_id`.
    sdk_uuid: str
    cwd: str
    # The whole environment of the agent's process.
    env: Mapping[str, str]
    # The command that runs the hub's MCP server.
    mcp_command: Sequence[str]
    # The session to go on from: `sdk_uuid` itself to resume, another one to fork it.
    history: str | None = None
    # The last run may have been stopped before the agent wrote anything. Then it starts afresh.
    may_lack_history: bool = False
    model: str | None = None
    # Joins the agent's own system prompt. In a confined session it takes that prompt's place.
    instructions: str = ""
    # The hub's MCP tools that run without a permission request.
    approved_tools: Sequence[str] = ()
    confinement: Confinement | None = None
    # If false, the project's own hooks, MCP servers and settings must not run.
    trusted: bool = True


@dataclass(frozen=True, slots=True)
class TurnEnd:
    state: RunState
    # What went wrong and the way out, in words for the user.
    error: str | None = None
    context_window: int | None = None


class TurnListener(Protocol):
    """The user's side of a turn."""

    def prompt_taken(self) -> None:
        """Note that the agent has the prompt. Text, a request or a finished turn imply it."""

    def passage_recorded(self) -> None:
        """Note that the transcript has the streamed passage, so the hub need not keep it."""

    def text_streamed(self, text: str, *, opens: bool) -> None:
        """Take streamed text. `opens` marks the start of a new passage."""

    def hear(self, text: str, *, opens: bool) -> None:
        """Do as `text_streamed` does. Released runtimes call it by this name."""
        self.text_streamed(text, opens=opens)

    async def ask(self, need: Need) -> Decision:
        """Wait for the user. It is cancelled when the agent stops waiting."""


class Conversation(Protocol):
    """A running agent. It never outlives the daemon, however that ends."""

    pid: int | None
    # The agent's own id for the session.
    sdk_uuid: str

    async def send(self, prompt: str, listener: TurnListener) -> TurnEnd:
        """Run one turn to its end. A crash is a failed turn, not an exception."""

    def cancel(self) -> None:
        """Interrupt the turn, so that `send` returns soon."""

    async def close(self) -> None:
        """End the agent, also in mid-turn, and wait until its processes are gone."""


@runtime_checkable
class Steerable(Protocol):
    async def steer(self, prompt: str) -> None:
        """Add a prompt to the turn under way. Raises a HubError if the agent did not take it."""


class Runtime(Protocol):
    abilities: Abilities

    async def start(self, launch: Launch) -> Conversation:
        """Return once the agent takes prompts. Raises a HubError that says why it does not."""


@runtime_checkable
class TrustRecord(Protocol):
    """A runtime adds this if it honours `Launch.trusted`. The hub then asks the user for trust."""

    async def trusts(self, project: str, history: str | None) -> bool:
        """Tell whether the user has trusted a project in the agent itself.

        `history` is the session to go on from, if there is one.
        """


def abilities_of(runtime: Runtime) -> Abilities:
    """A released runtime declares nothing, as the port then required forks and confinement."""
    return getattr(runtime, "abilities", Abilities(fork=True, confine=True))


def pids_of(conversation: Conversation) -> set[int]:
    """Give the agent's processes. A runtime that starts it through a launcher has `other_pids`."""
    return set(filter(None, (conversation.pid, *getattr(conversation, "other_pids", ()))))


def sdk_uuid_of(conversation: Conversation, launch: Launch) -> str:
    """A released runtime names no id, as the port then required it to take the proposed one."""
    return getattr(conversation, "sdk_uuid", launch.sdk_uuid)
