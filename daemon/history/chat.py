"""The one shape of every agent's conversations, and the port through which adapters give it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Protocol, Self, TypeVar, TypeVarTuple

from pydantic import Field, model_validator

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.history.digest import Digester, Transcript

# A tool's output is cut here, and `omitted` says by how much.
MAX_RESULT_CHARS = 50_000

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")


class ToolCategory(StrEnum):
    """What a tool does, whatever its agent calls it."""

    READ = "read"
    EDIT = "edit"
    SHELL = "shell"
    SEARCH = "search"
    WEB = "web"
    SUBAGENT = "subagent"
    QUESTION = "question"
    PLAN = "plan"
    SKILL = "skill"
    MCP = "mcp"
    OTHER = "other"


class Purpose(StrEnum):
    """What a call is for, where its category alone would mislead."""

    WRITE_FILE = "write_file"
    LIST_FILES = "list_files"
    LOAD_TOOLS = "load_tools"
    ENTER_PLAN_MODE = "enter_plan_mode"
    PROPOSE_PLAN = "propose_plan"
    START_WORKFLOW = "start_workflow"
    CHECK_BACKGROUND = "check_background"
    STOP_BACKGROUND = "stop_background"


class Outcome(StrEnum):
    """What became of a call."""

    OK = "ok"
    FAILED = "failed"
    # The user did not let it run.
    REFUSED = "refused"
    # A rule or a hook did not let it run, or there was nobody to ask.
    BLOCKED = "blocked"
    # It ran and was cut short, so it may have changed things.
    STOPPED = "stopped"


class NoticeKind(StrEnum):
    COMPACTION = "compaction"
    # What the agent kept of the conversation when it compacted it.
    SUMMARY = "summary"
    # The turns between here and the message before were taken back.
    REWIND = "rewind"
    INTERRUPT = "interrupt"
    API_ERROR = "api_error"
    RETRY = "retry"
    # A slash command or a shell escape, and what it printed.
    COMMAND = "command"
    COMMAND_OUTPUT = "command_output"
    # A background task or subagent reported back.
    NOTIFICATION = "notification"
    INFO = "info"


class Text(Model):
    type: Literal["text"] = "text"
    text: str


class Thinking(Model):
    type: Literal["thinking"] = "thinking"
    text: str = Field(description="Empty where the agent did not record it.")


class Image(Model):
    type: Literal["image"] = "image"
    media_type: str | None = None
    data: str | None = Field(default=None, description="Base64. Null if remote or too large.")


class Edit(Model):
    """One change to a file: the text before and after, or else a unified diff."""

    path: str | None = None
    old: str | None = None
    new: str | None = None
    diff: str | None = None


class ToolCall(Model):
    type: Literal["tool_use"] = "tool_use"
    id: str
    name: str = Field(description="The agent's own name for the tool.")
    input: dict[str, object] = Field(default_factory=dict)
    category: ToolCategory = ToolCategory.OTHER
    summary: str = Field(default="", description="The main argument, on one line.")
    purpose: Purpose | None = None
    command: str | None = Field(default=None, exclude=True)  # a shell call's; `input` has it too
    path: str | None = Field(default=None, description="The file that it reads or changes.")
    edits: list[Edit] = Field(default_factory=list)
    subagent: str | None = Field(default=None, description="The subagent that it started.")
    background: bool = Field(default=False, description="It asks to run in the background.")

    @model_validator(mode="after")
    def _imply_from_input(self) -> Self:
        """An adapter may leave these to the arguments that most agents' tools have in common."""
        if self.category is ToolCategory.SHELL and self.command is None:
            command = self.input.get("command") or self.input.get("cmd")
            self.command = command if isinstance(command, str) else None
        elif self.category is ToolCategory.EDIT and "content" in self.input:
            self.purpose = self.purpose or Purpose.WRITE_FILE
        elif self.category is ToolCategory.PLAN and isinstance(self.input.get("plan"), str):
            self.purpose = self.purpose or Purpose.PROPOSE_PLAN
        self.background |= self.input.get("run_in_background") is True
        return self


class Answer(Model):
    question: str
    header: str | None = None
    answer: str


class ToolResult(Model):
    type: Literal["tool_result"] = "tool_result"
    tool_use_id: str
    text: str = ""
    omitted: int = Field(default=0, description="Characters cut from the end of `text`.")
    images: list[Image] = Field(default_factory=list)
    is_error: bool = False
    denied: bool = Field(default=False, description="The user refused the call.")
    outcome: Outcome = Field(default=Outcome.OK, description="What became of the call.")
    asked: bool | None = Field(
        default=None, description="Whether it waited for the user's permission. Null if unknown."
    )
    background: bool = Field(default=False, description="The work goes on after this result.")
    approved_at: float | None = Field(default=None, description="When the user allowed the call.")
    duration_ms: float | None = Field(default=None, description="As the agent reported it.")
    subagent: str | None = None
    answers: list[Answer] = Field(default_factory=list)

    @model_validator(mode="after")
    def _imply_outcome(self) -> Self:
        """An adapter may give only `is_error` and `denied`."""
        if self.outcome is Outcome.OK and (self.denied or self.is_error):
            self.outcome = Outcome.REFUSED if self.denied else Outcome.FAILED
        return self


class BackgroundEnd(Model):
    """How the work ended that a call had left in the background."""

    tool_use_id: str
    outcome: Outcome
    duration_ms: float | None = None


class Notice(Model):
    """Something that happened to the conversation, said by neither side."""

    type: Literal["notice"] = "notice"
    kind: NoticeKind
    text: str
    ends: BackgroundEnd | None = None


Block = Annotated[
    Text | Thinking | Image | ToolCall | ToolResult | Notice, Field(discriminator="type")
]


class Message(Model):
    """A prompt is a `user` message without a tool result or a notice."""

    uuid: str
    role: Literal["user", "assistant", "system"]
    ts: float | None = None
    blocks: list[Block]
    model: str | None = None
    ends_turn: bool = Field(default=False, description="The agent stopped after this by itself.")
    rewound: bool = Field(default=False, description="On a branch that the user went back from.")
    clipped: list[int] = Field(
        default_factory=list,
        description="The places in `blocks` of those that were cut for their size. "
        "`/api/cognition/chat/{id}/block` gives one whole.",
    )


class Page(Model):
    """A run of messages, oldest first. Cursors are the provider's own."""

    messages: list[Message]
    before: str | None = Field(default=None, description="Gives older messages; null at the start.")
    after: str | None = Field(default=None, description="Gives newer messages, now or later.")
    has_newer: bool = False
    reset: bool = Field(
        default=False,
        description="The cursor is void, after a rewind or a rewrite. Drop what you hold: this is "
        "the page that the same request gives without a cursor.",
    )


class Subagent(Model):
    id: str
    title: str | None = None
    call_id: str | None = None
    model: str | None = None
    tool_calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Chat(Model):
    """A conversation's facts. Counts cover each record of its file once, rewound or not."""

    session_id: str
    sdk_uuid: str
    agent: str
    title: str | None = None
    cwd: str | None = None
    project: str | None = None
    branch: str | None = None
    writable: bool = False
    source: Literal["agent", "snapshot"] = "agent"
    model: str | None = None
    started_at: float | None = None
    updated_at: float | None = None
    prompts: int = 0
    tool_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = Field(default=None, description="Only as the agent reported it.")
    used_tokens: int | None = None
    context_window: int | None = None
    context_source: str | None = None
    context_pct: float | None = None
    subagents: int = 0
    subagent_tool_calls: int = 0
    subagent_input_tokens: int = 0
    subagent_output_tokens: int = 0
    forked_from: str | None = None
    broken_lines: int = 0
    skipped_lines: int = 0


class ChatPage(Page):
    session: Chat
    subagents: list[Subagent] = Field(default_factory=list)
    partial: bool = Field(
        default=False,
        description="The chat is still being indexed, so the counts in `session` are too low, and "
        "subagents may be missing.",
    )


class ChatList(Model):
    sessions: list[Chat]
    total: int
    next_cursor: str | None = None
    problems: dict[str, str] = Field(
        default_factory=dict, description="By agent: why its chats may be missing or unreadable."
    )


class Hit(Model):
    session_id: str
    sdk_uuid: str
    uuid: str
    snippet: str
    marks: list[tuple[int, int]] = Field(description="The matches in `snippet`, in code points.")
    kind: Literal["prompt", "reply", "tool"]
    ts: float | None = None
    subagent: str | None = None
    agent: str
    title: str | None = None
    project: str | None = None


class Progress(Model):
    """Transcript files. The two counts are equal only when all is searchable."""

    done: int
    total: int


class Hits(Model):
    hits: list[Hit]
    next_cursor: str | None = None
    indexing: Progress


class Totals(Model):
    """Sums over chats and their subagents. A reply that was copied into a fork counts once."""

    chats: int
    replies: int
    input_tokens: int
    output_tokens: int


class Forgotten(Model):
    session_ids: list[str]
    transcripts: int = Field(description="How many files left the index.")
    snapshots: int
    live: list[str] = Field(description="Those that still run, and so stay in presence for now.")


class TranscriptNotice(Event):
    """The `transcript` event: fetch what follows your `after` cursor."""

    event_name = "transcript"

    session_id: str
    sdk_uuid: str
    subagent: str | None = None


@dataclass(frozen=True, slots=True)
class Window:
    """Which messages to read. At most one of `before`, `after` and `around` is set."""

    limit: int = 200
    # Without a cursor, or with a void one: start at the oldest message instead of the newest.
    oldest: bool = False
    before: str | None = None
    after: str | None = None
    # A message's uuid. NotFound if there is none such.
    around: str | None = None
    # Include the branches that the user went back from.
    rewound: bool = False
    # Cut no block for its size, not even a tool's output.
    whole: bool = False


@dataclass(frozen=True, slots=True)
class BlockPlace:
    # The message's uuid, and the block's place in its `blocks`.
    message: str
    index: int

    def window(self) -> Window:
        return Window(limit=1, around=self.message, rewound=True, whole=True)


@dataclass(frozen=True, slots=True)
class ListedChat:
    """A chat as the agent's own listing names it."""

    transcript: Transcript
    title: str | None = None


class BlockingWork(Protocol):
    """A bounded queue of threads. See `WorkQueue`."""

    async def run(
        self, key: str, what: str, function: Callable[[*_Arguments], _T], *arguments: *_Arguments
    ) -> _T: ...


class HasHomes(Protocol):
    """What a provider needs of the `AdapterContext` that every part of an adapter gets."""

    @property
    def homes(self) -> Sequence[Path]:
        """The agent's folders, such as `~/.claude`. They need not exist."""

    @property
    def work(self) -> BlockingWork:
        """Runs blocking reads off the event loop, with a deadline."""


class ConversationSource(ABC):
    """One agent's conversations. `chat_provider` in its `adapter.yaml` names a subclass.

    Derive from `ChatProvider` if each conversation has its own file, and from `ContainerProvider`
    if many share one. The hub keeps the index from `digest`, and serves lists and searches from
    that index. Plain methods run in a thread. A HubError's text reaches the user.
    """

    # Whether the hub may continue these chats.
    writable: ClassVar[bool] = False

    def __init__(self, context: HasHomes) -> None:
        self.context, self.homes = context, context.homes

    @property
    @abstractmethod
    def digest(self) -> Digester:
        """A module-level function, since a child process imports it by name."""

    @abstractmethod
    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        """Read messages. `state` is from an up-to-date digest. The file may be a snapshot."""

    async def read_end(self, transcript: Transcript, window: Window) -> Page | None:
        """Read the newest messages of a large file that is not indexed yet.

        With None, the request waits for the index and then calls `read`.
        """
        return None

    async def save_block(
        self, transcript: Transcript, state: bytes, place: BlockPlace, target: Path
    ) -> bool:
        """Write one whole block to a file with `write_block`, without passing it to the daemon.

        With False, the hub takes the block from `read`.
        """
        return False

    def session_in(self, path: Path) -> str | None:
        """Read the agent's id of the session from a copy whose name does not tell it."""
        return None

    async def listing(self) -> Sequence[ListedChat]:
        """Ask the agent itself for its chats. Its titles win over those of the digests.

        Called in the background, when someone lists chats and this agent's files have changed.
        """
        return ()

    def problem(self) -> str | None:
        """Say what keeps `read` from working, such as a package to install. Must be cheap."""
        return None

    async def close(self) -> None:  # noqa: B027
        """End any process that `read` or `listing` started."""


class ChatProvider(ConversationSource):
    """A source with one file for each conversation. The hub walks and watches `roots`."""

    # How many levels of folders below a root may hold transcripts.
    depth: ClassVar[int] = 0

    @abstractmethod
    def roots(self) -> Sequence[Path]:
        """Name the folders under which the transcripts lie."""

    @abstractmethod
    def identify(self, path: Path) -> Transcript | None:
        """Say whose transcript a file under a root is, or None if it is none (or none yet)."""

    def enters(self, folder: Path) -> bool:
        """Tell whether a folder below a root is worth walking and watching."""
        return True

    def is_stub(self, path: Path) -> bool:
        """Tell whether a chat's file holds no message, so that any other file of it goes first."""
        return False
