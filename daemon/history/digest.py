"""What an adapter tells the history index about a transcript file.

A digest is made in a thread for a small append and in a child process for a backlog. This module
imports no pydantic, so that the child starts quickly.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field


class Transcript(Struct, frozen=True):
    """Where one conversation is stored: a chat's own messages, or those of one subagent."""

    path: str
    sdk_uuid: str
    subagent: str = ""
    # Its key within `path`, if that file holds many conversations. Empty if it has its own file.
    key: str = ""

    @property
    def location(self) -> str:
        """Name the conversation's place, for messages and look-ups."""
        return f"{self.path}#{self.key}" if self.key else self.path


class LimitReading(Struct, frozen=True):
    """How much of one usage window of its account an agent was told is used."""

    window_minutes: int
    used_pct: float
    # Both in epoch seconds: when the window ends, and when the agent was told.
    resets_at: float
    at: float
    # Only where the limit is for one model or product alone.
    name: str = ""


class Facts(Struct, omit_defaults=True):
    """What holds for the whole file, as far as it has been read. None means unknown."""

    title: str | None = None
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    started_at: float | None = None
    updated_at: float | None = None
    prompts: int = 0
    tool_calls: int = 0
    used_tokens: int | None = None
    # The largest prompt so far, which is a lower bound on the context window.
    peak_tokens: int = 0
    # Only where the agent itself reported them.
    context_window: int | None = None
    cost_usd: float | None = None
    # The agent's id of the session that this one was copied from.
    forked_from: str | None = None
    # Lines that are no JSON object, and lines that were too long to read.
    broken_lines: int = 0
    skipped_lines: int = 0
    # Records of a kind that the adapter does not know, as from a newer version of the agent.
    unknown_records: int = 0
    # In a subagent's file: the id of the tool call that started it.
    call_id: str | None = None
    # The subagent whose messages lie in this same file, if any.
    inline_subagent: str | None = None
    inline_tool_calls: int = 0
    # The folders that the session had before it moved to `cwd`.
    former_cwds: list[str] = field(default_factory=list)
    # The last report of each window.
    limits: list[LimitReading] = field(default_factory=list)


PassageKind = Literal["prompt", "reply", "tool", "output"]


class Passage(Struct, array_like=True):
    """Text to search: a prompt, a reply, or the input or output of a tool call."""

    # The `uuid` of the message that holds it.
    uuid: str
    kind: PassageKind
    ts: float | None
    text: str
    # Set only for `Facts.inline_subagent`'s messages.
    subagent: str = ""


class Usage(Struct, array_like=True):
    """The tokens of one reply. Where an id repeats, the largest counts win."""

    # The same in every copy of the reply, and unique among all chats otherwise.
    reply_id: str
    # The whole prompt, cached or not.
    input_tokens: int
    output_tokens: int
    inline_subagent: bool = False
    # What the price depends on. Without a model or a time, those of `Facts` are taken.
    model: str | None = None
    ts: float | None = None
    # Parts of `input_tokens`. The writes that last an hour are part of all the writes.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    # Who served the model, and a service with prices of its own: `fast`, `priority` or `flex`.
    provider: str | None = None
    service_tier: str | None = None


class Answered(Struct):
    question: str
    header: str | None
    answer: str


class AnsweredRound(Struct):
    """The user's answers to the questions of one tool call, in the order asked, and uncut."""

    call_id: str
    uuid: str
    ts: float | None
    answers: list[Answered]


class Digest(Struct):
    """What one step of reading found. The lists hold only what is new since the last step."""

    # The adapter's own bookmark, handed back at the next step. It must not grow with the file.
    state: bytes
    facts: Facts
    passages: list[Passage] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)
    rounds: list[AnsweredRound] = field(default_factory=list)
    # What earlier steps found is void, as the file was replaced or a message was edited.
    reset: bool = False
    # The budget ran out before the file did.
    more: bool = False


# (transcript, the last state or None, about how many bytes to read). Raises OSError if it is gone.
Digester = Callable[[Transcript, bytes | None, int], Digest]
