"""What the daemon and the process that drives Claude Code say to each other."""

from dataclasses import dataclass

from agent_hub.watchers.sdk import Launch, TurnEnd, turn_messages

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
class Ready:
    pid: int | None


Command = Start | turn_messages.Send | turn_messages.Cancel | turn_messages.Decided
Report = (
    Ready
    | turn_messages.PromptTaken
    | turn_messages.TextStreamed
    | turn_messages.PassageRecorded
    | turn_messages.Asked
    | turn_messages.Withdrawn
    | TurnEnd
    | turn_messages.Crashed
)
