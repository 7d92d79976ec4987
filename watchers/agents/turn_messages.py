"""What a runtime and the child process that drives its agent say to each other during a turn."""

from dataclasses import dataclass

from agent_hub.daemon.inbox.questions import Decision, Need


@dataclass(frozen=True, slots=True)
class Send:
    prompt: str


class Cancel:
    """Interrupt the turn."""


@dataclass(frozen=True, slots=True)
class Decided:
    number: int
    decision: Decision


class PromptTaken:
    """The agent has the prompt."""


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
