"""The terminal-control port: how the hub acts on a session that it did not start.

An adapter fills it in up to three ways, each a part of its manifest:

- `terminal_control`: a `TerminalControl` that speaks the agent's own protocol. It is asked first.
- `screen`: a `Screen` (see `screen.py`), with which the hub types into the agent's tmux pane.
- `peer_inbox`: a `PeerInbox`, for messages that the agent takes as another agent's.

None of them reports a delivery. The hub looks for the prompt in the agent's own record.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.presence.agent import Action, Agent
from agent_hub.daemon.presence.evidence import Process
from agent_hub.daemon.presence.resume import Resume


class NotNow(Conflict):
    """The agent was given nothing, and may take it later. A prompt stays queued, with this text."""


@dataclass(frozen=True, slots=True)
class OutgoingPrompt:
    text: str
    # The user means a leading `/` or `!` as a command. Otherwise it must arrive as plain text.
    command: bool = False
    # It joins the turn under way. Only a control that `steers` gets such a prompt.
    steer: bool = False


class TerminalControl:
    """Acts on live sessions. The hub calls only what `offers` lists, one call at a time each."""

    # Whether `send` can add a prompt to a turn that is under way.
    steers = False
    # Whether `interrupt` works while the agent waits for an answer, without giving one.
    interrupts_dialogs = False
    # Whether every prompt in the agent's record has a time, by which a new one can be told.
    record_has_times = False

    def offers(self, agent: Agent) -> Collection[Action]:
        """Give those of `send`, `interrupt` and `stop` that work for this session.

        It is asked whenever the session's evidence changes, so it must not block.
        """
        return ()

    def why_not(self, agent: Agent) -> str | None:
        """Say why it does not reach this session, and what would change that."""
        return None

    def why_no_interrupt(self, agent: Agent) -> str | None:
        """Say why an `interrupt` that it offers would be refused now. It must not block."""
        return None

    async def check(self, agent: Agent) -> None:
        """Raise what `send` would raise now, if that is known. A queue asks this twice a second."""

    async def send(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        """Give the user's next prompt to a session that is between turns.

        Raises NotNow if it was not given and may be later, or another HubError if it never will.
        """
        raise NotImplementedError

    async def submit_again(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        """Confirm a prompt that the agent holds for review. Called once if no record comes."""

    async def took_command(self, agent: Agent) -> bool:
        """Tell whether an agent that keeps no record of commands has taken the one just sent."""
        return False

    async def interrupt(self, agent: Agent, last_prompt: str | None) -> None:
        """End the turn under way. `last_prompt` is its prompt, if the turn has just begun."""
        raise NotImplementedError

    async def stop(self, agent: Agent) -> None:
        """Ask the session to end. If this is not offered, its process gets SIGTERM."""
        raise NotImplementedError


class PeerInbox(Protocol):
    def reaches(self, agent: Agent) -> bool:
        """Tell whether a live session has an inbox. It must not block."""

    async def post(self, agent: Agent, text: str) -> None:
        """Hand over a message, which the agent knows is not its user's. Raises as `send` does."""


class Terminals(Protocol):
    """What the hub's actions need from the adapters and the OS."""

    def controls(self, agent: str) -> list[TerminalControl]:
        """Give an agent's own protocol and then its tmux pane, as far as it has them."""

    def peer_inbox(self, agent: str) -> PeerInbox | None: ...

    def has_runtime(self, agent: str) -> bool: ...

    def has_tmux(self) -> bool: ...

    def as_plain_text(self, agent: str, text: str) -> str: ...

    def terminate(self, process: Process) -> bool:
        """Send SIGTERM if the pid and start time still match, and tell whether they did."""

    async def open_window(self, resume: Resume, name: str) -> Process:
        """Run a command in a new tmux window, and give its process."""

    def note_resumed(self, agent: Agent, folder: str, process: Process) -> None:
        """Tell the session's adapter in which process the hub has resumed it."""

    def is_suspended(self, pid: int) -> bool: ...

    def is_alive(self, process: Process) -> bool: ...
