"""The one shape of every agent's conversations, and how a part of one is asked for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from agent_hub.daemon.core.model import Model

# A tool's output is cut here, and `omitted` says by how much.
MAX_RESULT_CHARS = 50_000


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
