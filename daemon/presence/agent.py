"""The Agent: one session as every surface shows it."""

from enum import StrEnum

from pydantic import Field

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model, Priced


class Lifecycle(StrEnum):
    WAITING = "waiting"
    FAILED = "failed"
    WORKING = "working"
    IDLE = "idle"
    UNKNOWN = "unknown"
    ENDED = "ended"
    DEAD = "dead"

    @property
    def live(self) -> bool:
        return self not in ("ended", "dead")


class WaitingFor(StrEnum):
    PERMISSION = "permission"
    QUESTION = "question"
    DIALOG = "dialog"


class Group(StrEnum):
    """Where a session stands in a list, in order."""

    NEEDS_YOU = "needs_you"
    WORKING = "working"
    IDLE = "idle"
    FINISHED = "finished"


class Action(StrEnum):
    """What the user can do to a session through the hub."""

    SEND = "send"
    INTERRUPT = "interrupt"
    STOP = "stop"
    RESUME = "resume"
    JUMP = "jump"
    ANSWER = "answer"


class Terminal(Model):
    """The tmux pane in which an agent runs."""

    pane: str
    socket: str


class Collision(Model):
    """An uncommitted file that other live sessions have edited too."""

    path: str
    session_ids: list[str]


class LineCount(Model):
    """How much a session has changed since its base."""

    added: int
    removed: int
    files: int


class Agent(Priced, Event):
    """A session's verdict and facts. Whatever is not known is null."""

    event_name = "agent"

    session_id: str
    aliases: list[str] = Field(default_factory=list)
    agent: str
    machine: str | None = Field(default=None, description="The name of its machine.")
    reachable: bool = Field(default=True, description="If not, the rest is its last verdict.")
    heard_at: float | None = Field(
        default=None, description="While it is not reachable: when its machine last answered."
    )
    sdk_uuid: str | None = None
    pid: int | None = None
    cwd: str | None = None
    project: str | None = None
    worktree: str | None = None
    branch: str | None = None
    title: str | None = None
    terminal: Terminal | None = None
    resume_command: str | None = None

    lifecycle: Lifecycle
    since: float
    reason: str
    doubt: str | None = Field(
        default=None, description="If its process is only inferred: what is not certain."
    )
    waiting_for: WaitingFor | None = None
    activity: str | None = None
    last_reply: str | None = None
    unseen: bool = False
    group: Group = Group.FINISHED
    rank: int = Field(default=0, description="Lists sort by rank, then `since`, then id.")
    subagents: int = 0
    background_tasks: int = 0

    model: str | None = None
    used_tokens: int | None = None
    context_window: int | None = None
    context_source: str | None = Field(default=None, description="Where the window comes from.")
    context_pct: float | None = None

    gate: str | None = None
    role: str | None = None
    chain: list[str] = Field(default_factory=list)
    skills: list[str] = Field(default_factory=list)
    task: str | None = None
    collisions: list[Collision] = Field(default_factory=list)
    lines: LineCount | None = None
    has_transcript: bool = False

    can: list[Action] = Field(default_factory=list, description="The actions that work now.")
    cannot: dict[Action, str] = Field(
        default_factory=dict, description="For each other action: why not, and what would help."
    )
    takes_peer_messages: bool = Field(
        default=False, description="It has an inbox, where a text counts as another agent's."
    )
    queued_prompts: int = Field(default=0, description="Prompts that wait for its terminal.")
    unsent_prompts: int = Field(default=0, description="Those that its terminal never took.")


class AgentList(Event):
    event_name = "snapshot"

    agents: list[Agent]
