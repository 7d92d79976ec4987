"""One step of a conversation, whichever agent's record it came from. It imports no pydantic."""

from typing import Literal

from msgspec import Struct, field

from agent_hub.daemon.history.digest import Answered
from agent_hub.watchers.formats.fields import Json, mappings, string


class LoggedCall(Struct):
    id: str
    name: str
    arguments: Json
    # A value of `ToolCategory`.
    category: str
    subagent: str | None = None

    @property
    def path(self) -> str | None:
        named = self.arguments.get("file_path") or self.arguments.get("notebook_path")
        return string(named) if self.category in ("read", "edit") else None


class LoggedResult(Struct):
    call_id: str
    text: str
    outcome: Literal["ok", "failed", "refused", "stopped"]
    answers: list[Answered] = field(default_factory=list)
    # The user cancelled it in the terminal.
    cancelled: bool = False


class PartsEntry(Struct):
    id: str
    kind: Literal["prompt", "reply", "results", "notice"]
    ts: float | None
    text: str = ""
    thinking: str = ""
    # Each has `mimeType` and `data`.
    images: list[Json] = field(default_factory=list)
    calls: list[LoggedCall] = field(default_factory=list)
    results: list[LoggedResult] = field(default_factory=list)
    # A value of `NoticeKind`.
    notice: str = ""
    model: str | None = None
    # Of a reply: the whole prompt, and the output with its reasoning.
    tokens: tuple[int, int] | None = None
    # The part of the prompt that was read from the cache.
    cached_tokens: int = 0
    rewound: bool = False

    @property
    def ends_turn(self) -> bool:
        return self.kind == "reply" and bool(self.text.strip()) and not self.calls

    @property
    def is_cancelled(self) -> bool:
        """Tell whether the user cancelled all of its calls, after which the agent stops."""
        return bool(self.results) and all(result.cancelled for result in self.results)


def images_in(parts: list[Json]) -> list[Json]:
    inline = mappings([part.get("inlineData") for part in parts])
    return [each for each in inline if (string(each.get("mimeType")) or "").startswith("image/")]
