"""What the daemon and the process that drives Claude Code say to each other."""

from dataclasses import dataclass

from agent_hub.watchers.sdk import Decision, Launch, Need, TurnEnd

# Of one message from the worker.
MAX_BYTES = 4 * 1024 * 1024
# What Claude Code gets to exit: after its input ends, and then after SIGTERM.
EXIT_SECONDS, TERMINATE_SECONDS = 3.0, 2.0


@dataclass(frozen=True, slots=True)
class Start:
    launch: Launch
    # The user's own `claude`. None means the one that comes with the SDK.
    program: str | None


@dataclass(frozen=True, slots=True)
class Send:
    prompt: str


class Cancel:
    """Interrupt the turn."""


@dataclass(frozen=True, slots=True)
class Decided:
    number: int
    decision: Decision


@dataclass(frozen=True, slots=True)
class Ready:
    pid: int | None


class PromptTaken:
    """Claude Code has the prompt."""


@dataclass(frozen=True, slots=True)
class TextStreamed:
    text: str
    opens: bool


class PassageRecorded:
    """The transcript has the streamed passage."""


@dataclass(frozen=True, slots=True)
class Asked:
    number: int
    need: Need


@dataclass(frozen=True, slots=True)
class Withdrawn:
    number: int


@dataclass(frozen=True, slots=True)
class Crashed:
    error: str


Command = Start | Send | Cancel | Decided
Report = (
    Ready | PromptTaken | TextStreamed | PassageRecorded | Asked | Withdrawn | TurnEnd | Crashed
)
