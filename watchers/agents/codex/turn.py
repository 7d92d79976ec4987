"""Where a live thread's rollout stands, as evidence for presence."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Turn
from agent_hub.watchers.agents.codex.calls import QUESTION_TOOL, describe_call, failed, patched
from agent_hub.watchers.agents.codex.progress import RolloutPosition
from agent_hub.watchers.agents.codex.rollout import changed_paths, text_of
from agent_hub.watchers.formats.fields import Json, count, string

MAX_OPEN_CALLS = 64
MAX_EDITS = 2000
_REPLY_CHARS = 500
_ENDS = {"completed": Doing.IDLE, "failed": Doing.FAILED, "interrupted": Doing.INTERRUPTED}


@dataclass(frozen=True, slots=True)
class _PendingCall:
    activity: str
    asks: bool
    patches: list[str]


@dataclass(slots=True)
class TurnReader:
    progress: RolloutPosition = field(default_factory=RolloutPosition)
    _turn: Turn = field(default_factory=Turn)
    _calls: dict[str, _PendingCall] = field(default_factory=dict)
    _edits: dict[str, float] = field(default_factory=dict)

    def read(self, path: Path, budget: int | None = None) -> None:
        """Take in what was appended. Raises OSError."""
        for item in self.progress.items(path, self._reset, budget):
            if not item["copied"]:
                self._take(item, item["ts"] or self._turn.at)

    def turn(self) -> Turn:
        head, calls = self.progress.head, list(self._calls.values())
        turn = replace(
            self._turn,
            cwd=self._turn.cwd or (head.cwd if head else None),
            branch=head.branch if head else None,
            open_calls=len(calls),
            activity=calls[-1].activity if calls else None,
            edits=tuple(self._edits.items()),
        )
        # An open command looks the same whether it runs or waits for approval. A question doesn't.
        if question := next((call for call in calls if call.asks), None):
            asks = WaitingFor.QUESTION
            return replace(turn, doing=Doing.WAITING, waiting_for=asks, activity=question.activity)
        return turn

    def _reset(self) -> None:
        self._turn, self._calls, self._edits = Turn(), {}, {}

    def _take(self, item: Json, at: float) -> None:
        turn = self._turn
        match item["type"]:
            case "turnStart":
                self._calls.clear()
                turn = replace(turn, at=at, doing=Doing.WORKING, error=None)
            case "userMessage":
                title = turn.title or one_line(text_of(item), 120) or None
                turn = replace(turn, at=at, doing=Doing.WORKING, error=None, title=title)
            case "agentMessage":
                turn = replace(turn, at=at, last_reply=one_line(text_of(item), _REPLY_CHARS))
                if item.get("phase") == "final_answer":  # 0.146 may write no end after it
                    self._calls.clear()
                    turn = replace(turn, doing=Doing.IDLE, finished_at=at)
            case "turnEnd":
                self._calls.clear()
                error = item.get("error") and one_line(item["error"])
                turn = replace(turn, at=at, doing=_ENDS[item["status"]], error=error)
                if turn.doing is Doing.IDLE:
                    turn = replace(turn, finished_at=at)
            case "call":
                name, arguments = item["name"], item["arguments"]
                call = _PendingCall(
                    describe_call(name, arguments), name == QUESTION_TOOL, patched(arguments)
                )
                self._calls[item["id"]] = call
                if len(self._calls) > MAX_OPEN_CALLS:
                    del self._calls[next(iter(self._calls))]
                turn = replace(turn, at=at, doing=Doing.WORKING)
            case "output" if item["id"] in self._calls:
                closed = self._calls.pop(item["id"])
                if not failed(item["text"]):
                    self._edited(closed.patches, at)
                turn = replace(turn, at=at)
            case "fileChange":
                if opened := self._calls.get(item["id"]):  # this item knows better than the patch
                    opened.patches.clear()
                if item.get("status") == "completed":
                    self._edited(changed_paths(item), at)
            case "context":
                model, cwd = string(item["model"]), string(item["cwd"])
                turn = replace(turn, model=model or turn.model, cwd=cwd or turn.cwd)
            case "tokens":
                # Cached tokens are part of the input, and `total` adds up the whole thread.
                turn = replace(turn, used_tokens=count(item["last"].get("total_tokens")) or None)
        self._turn = turn

    def _edited(self, paths: list[str], at: float) -> None:
        cwd = self._turn.cwd or (self.progress.head.cwd if self.progress.head else None)
        for path in paths:
            if os.path.isabs(path := os.path.normpath(os.path.join(cwd or "", path))):
                self._edits.pop(path, None)
                self._edits[path] = at
        while len(self._edits) > MAX_EDITS:
            del self._edits[next(iter(self._edits))]
