"""What the classifier decides about a session."""

from dataclasses import dataclass

from agent_hub.daemon.presence.agent import Lifecycle, WaitingFor


@dataclass(frozen=True, slots=True)
class Verdict:
    lifecycle: Lifecycle
    reason: str
    # When the state began, as far as the evidence tells.
    since: float
    waiting_for: WaitingFor | None = None
    # The verdict may change at this time without new evidence.
    look_again: float | None = None
    # The evidence says `idle`, and `working` is kept until `look_again`.
    held: bool = False
    # It is `idle` in the middle of a turn, so there is no result to see.
    paused: bool = False
