"""What the history's routes and events give: chats, search hits and totals."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model, Priced
from agent_hub.daemon.history.chat import Page


class Subagent(Model):
    id: str
    title: str | None = None
    call_id: str | None = None
    model: str | None = None
    tool_calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Chat(Priced):
    """A conversation's facts. Counts cover each record of its file once, rewound or not."""

    session_id: str
    sdk_uuid: str
    agent: str
    machine: str | None = None
    title: str | None = None
    cwd: str | None = None
    project: str | None = None
    branch: str | None = None
    writable: bool = False
    source: Literal["agent", "snapshot"] = "agent"
    archived: bool = Field(default=False, description="Only the hub's copy of it is left.")
    model: str | None = None
    started_at: float | None = None
    updated_at: float | None = None
    prompts: int = 0
    tool_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    reported_cost_usd: float | None = Field(default=None, description="The agent's own figure.")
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
    missing: dict[str, str] = Field(
        default_factory=dict, description="By machine: why its part is not in this answer."
    )


class Hit(Model):
    session_id: str
    sdk_uuid: str
    uuid: str = Field(description="The message's. Empty for a title.")
    snippet: str
    marks: list[tuple[int, int]] = Field(description="The matches in `snippet`, in code points.")
    kind: Literal["prompt", "reply", "tool", "output", "title"]
    ts: float | None = None
    subagent: str | None = None
    agent: str
    machine: str | None = None
    title: str | None = None
    project: str | None = None
    archived: bool = Field(default=False, description="Only the hub's copy of it is left.")
    score: float | None = Field(
        default=None, description="With `sort=relevance`. Higher is better."
    )
    chat_hits: int | None = Field(
        default=None, description="With `group=chat`: how many texts of the chat match in all."
    )


class Progress(Model):
    """Transcript files. The two counts are equal only when all is searchable."""

    done: int
    total: int


class Hits(Model):
    hits: list[Hit]
    next_cursor: str | None = None
    indexing: Progress
    missing: dict[str, str] = Field(
        default_factory=dict, description="By machine: why its part is not in this answer."
    )


class Totals(Model):
    """Sums over chats and their subagents. A reply that was copied into a fork counts once."""

    chats: int
    replies: int
    input_tokens: int
    output_tokens: int


class Forgotten(Model):
    session_ids: list[str]
    transcripts: int = Field(description="How many files left the index.")
    snapshots: int = Field(description="How many sessions left the archive.")
    live: list[str] = Field(description="Those that still run, and so stay in presence for now.")


class TranscriptNotice(Event):
    """The `transcript` event: fetch what follows your `after` cursor."""

    event_name = "transcript"

    session_id: str
    sdk_uuid: str
    subagent: str | None = None


def name_machine(answer: BaseModel, machine: str) -> None:
    """Say in an answer's chats or hits which machine has them. The index does not know."""
    named: Sequence[Chat | Hit] = ()
    if isinstance(answer, ChatPage):
        named = [answer.session]
    elif isinstance(answer, ChatList | Hits):
        named = answer.hits if isinstance(answer, Hits) else answer.sessions
    for each in named:
        each.machine = machine
