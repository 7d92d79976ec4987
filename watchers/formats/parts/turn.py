"""Where a conversation stands, from its entries in the order in which they were written."""

import os
from abc import ABC, abstractmethod

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Turn
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.formats.parts.content import describe_call, main_argument
from agent_hub.watchers.formats.parts.entries import LoggedCall, PartsEntry

_MAX_EDITS = 200
_REPLY_CHARS = 500
_ENDINGS = {"interrupt": Doing.INTERRUPTED, "api_error": Doing.FAILED}


class TurnFold(ABC):
    """A subclass reads its agent's records, and passes their entries to `take`."""

    def __init__(self, cwd: str | None = None) -> None:
        self.cwd = cwd
        self.branch: str | None = None
        self.title: str | None = None
        # The last error of this turn, even if the agent tries again.
        self.error: str | None = None
        self.has_delegated = False
        self._at = self._prompted_at = 0.0
        self._doing: Doing | None = None
        self._open: dict[str, LoggedCall] = {}
        self._edits: dict[str, float] = {}
        self._last_reply: str | None = None
        self._model: str | None = None
        self._tokens: int | None = None

    @abstractmethod
    def feed(self, record: Json) -> None: ...

    def take(self, entry: PartsEntry) -> None:
        at = entry.ts or self._at
        if entry.kind != "prompt" and at < self._prompted_at:
            return  # an earlier turn's message was written again
        if entry.kind == "notice":
            self._take_notice(entry, at)
            return
        self._at, self._doing, self.error = max(self._at, at), Doing.WORKING, None
        if entry.kind == "prompt":
            self._prompted_at, self._open = at, {}
            self.title = self.title or one_line(entry.text, 120) or None
        elif entry.kind == "reply":
            self._take_reply(entry)
        else:
            self._take_results(entry, at)

    def _take_notice(self, entry: PartsEntry, at: float) -> None:
        if entry.notice in ("api_error", "retry"):
            self.error = one_line(entry.text)
        if entry.notice in _ENDINGS:
            self._at, self._doing, self._open = max(self._at, at), _ENDINGS[entry.notice], {}

    def _take_reply(self, entry: PartsEntry) -> None:
        self._open = {call.id: call for call in entry.calls}
        self.has_delegated |= any(call.category == "subagent" for call in entry.calls)
        self._last_reply = one_line(entry.text, _REPLY_CHARS) or self._last_reply
        self._model = entry.model or self._model
        self._tokens = entry.tokens[0] if entry.tokens else self._tokens
        if entry.ends_turn:
            self._doing = Doing.IDLE

    def _take_results(self, entry: PartsEntry, at: float) -> None:
        for result in entry.results:
            call = self._open.pop(result.call_id, None)
            if call and call.category == "edit" and call.path and result.outcome == "ok":
                path = os.path.normpath(os.path.join(self.cwd or "", call.path))
                self._edits.pop(path, None)
                self._edits[path] = at
        self._edits = dict(list(self._edits.items())[-_MAX_EDITS:])
        if entry.is_cancelled and not self._open:
            self._doing = Doing.INTERRUPTED

    def turn(self) -> Turn:
        calls = list(self._open.values())
        activity = describe_call(calls[0].name, calls[0].arguments) if calls else None
        # A question that stands behind another call is not asked yet.
        asks = bool(calls) and calls[0].category == "question"
        return Turn(
            at=self._at,
            doing=Doing.WAITING if asks else self._doing,
            waiting_for=WaitingFor.QUESTION if asks else None,
            error=self.error if self._doing is Doing.FAILED else None,
            activity=main_argument(calls[0].arguments) if asks else activity,
            open_calls=len(calls),
            last_reply=self._last_reply,
            finished_at=self._at if self._doing is Doing.IDLE else None,
            title=self.title,
            cwd=self.cwd,
            branch=self.branch,
            model=self._model,
            used_tokens=self._tokens,
            edits=tuple(edit for edit in self._edits.items() if os.path.isabs(edit[0])),
        )
