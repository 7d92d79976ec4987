"""A session's rows as records: a message with its parts. It imports no pydantic."""

import re
from typing import NamedTuple

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.inbox.asks import asks_in
from agent_hub.watchers.formats.fields import Json, count, mapping, mappings, string

# The types of part that OpenCode 1.19.5 writes.
PART_TYPES = frozenset(
    "text reasoning tool file patch snapshot step-start step-finish agent subtask retry "
    "compaction".split()
)
_PLACEHOLDER_TITLE = re.compile(r"(New|Child) session - \d{4}-")

# Where a message stands in its session: its time in milliseconds, and its id.
Position = tuple[int, str]
START: Position = (-1, "")


class MessageRow(NamedTuple):
    position: Position
    # The newest change of its row, or of one of its parts' rows, in epoch seconds.
    written_at: float
    # Empty if the row holds no JSON object.
    data: Json
    # By id, in order.
    parts: dict[str, Json]

    @property
    def role(self) -> str | None:
        return string(self.data.get("role"))

    @property
    def at(self) -> float:
        return self.position[0] / 1000

    @property
    def completed_at(self) -> float | None:
        return time_of(self.data, "completed")

    @property
    def tokens(self) -> tuple[int, int]:
        """The whole prompt, cached or not, and the output with the reasoning."""
        tokens = mapping(self.data.get("tokens"))
        cache = mapping(tokens.get("cache"))
        prompt = count(tokens.get("input")) + count(cache.get("read")) + count(cache.get("write"))
        return prompt, count(tokens.get("output")) + count(tokens.get("reasoning"))

    def said(self, part: Json) -> str | None:
        """Give a part's text, unless it is still being written or OpenCode added it itself."""
        whole = self.role == "user" or self.completed_at or time_of(part, "end")
        own = part.get("type") == "text" and not part.get("synthetic")
        return string(part.get("text")) if whole and own else None


def time_of(holder: Json, key: str) -> float | None:
    return count(mapping(holder.get("time")).get(key)) / 1000 or None


def title_of(session: Json) -> str | None:
    title = string(session.get("title")) or ""
    return None if _PLACEHOLDER_TITLE.match(title) else one_line(title) or None


def is_made(part: Json) -> bool:
    """Tell a tool call whose input is whole."""
    status = mapping(part.get("state")).get("status")
    return part.get("type") == "tool" and status in ("running", "completed", "error")


def output_of(state: Json) -> str:
    """Give what a tool call printed, or its error, once it has ended."""
    if state.get("status") not in ("completed", "error"):
        return ""
    return string(state.get("error")) or string(state.get("output")) or ""


def asks_of(holder: Json) -> list[Json]:
    """Give the `questions` of a call or a request, as the fields of `Ask`s."""
    return [
        ask
        | {
            "multi_select": asked.get("multiple") is True,
            "free_text": asked.get("custom") is not False,
        }
        for asked in mappings(holder.get("questions"))
        for ask in asks_in({"questions": [asked]})
    ]


def answers_of(part: Json) -> list[tuple[str, str | None, str]]:
    """Give each question that a call got an answer to, with its header and that answer."""
    state = mapping(part.get("state"))
    given = mapping(state.get("metadata")).get("answers")
    if part.get("tool") != "question" or not isinstance(given, list):
        return []
    return [
        (ask["question"], ask["header"], ", ".join(map(str, answer)))
        for ask, answer in zip(asks_of(mapping(state.get("input"))), given, strict=False)
        if isinstance(answer, list) and answer
    ]
