"""Folds a session's events into where its turn stands."""

import os
from dataclasses import replace

from agent_hub.watchers.agents.copilot.digest import tokens_in_use
from agent_hub.watchers.agents.copilot.events import SessionEvent
from agent_hub.watchers.agents.copilot.tools import tool_call
from agent_hub.watchers.sdk import (
    Doing,
    Json,
    ToolCall,
    ToolCategory,
    Turn,
    WaitingFor,
    is_path,
    mapping,
    mappings,
    one_line,
    string,
)

# The calls that are a dialog. Copilot writes no record of their requests.
_ASKING = {ToolCategory.QUESTION: WaitingFor.QUESTION, ToolCategory.PLAN: WaitingFor.PERMISSION}
_MAX_EDITS, _MAX_OPEN, _MAX_REPLY = 500, 100, 2000


class EventFold:
    def __init__(self, from_start: bool) -> None:
        """Without `from_start`, the first prompt that it is fed is not the session's first."""
        self._from_start = from_start
        self._turn = Turn()
        self._calls: dict[str, ToolCall] = {}
        # Each open permission request, with its call's id and the subagent that asks.
        self._requests: dict[str, tuple[str, str | None]] = {}
        self._subagents: set[str] = set()
        self._edits: dict[str, float] = {}

    def turn(self) -> Turn:
        calls = self._calls.values()
        asking = next((call for call in calls if call.category in _ASKING), None)
        doing, waiting_for = self._turn.doing, None
        call = asking or next(reversed(calls), None)
        if self._requests:
            doing, waiting_for = Doing.WAITING, WaitingFor.PERMISSION
            call = self._calls.get(next(iter(self._requests.values()))[0])
        elif asking:
            doing, waiting_for = Doing.WAITING, _ASKING[asking.category]
        return replace(
            self._turn,
            doing=doing,
            waiting_for=waiting_for,
            activity=one_line(f"{call.name}: {call.summary}".removesuffix(": ")) if call else None,
            open_calls=len(calls),
            subagents=len(self._subagents),
            edits=tuple(self._edits.items()),
        )

    def feed(self, record: Json) -> None:
        event = SessionEvent.of(record)
        at = event.at or self._turn.at
        if self._take_call(event, at) | (not event.subagent and self._take_own(event, at)):
            self._turn = replace(self._turn, at=max(at, self._turn.at))

    def _take_call(self, event: SessionEvent, at: float) -> bool:
        """Take a record that counts alike from the session and from its subagents."""
        call, request = event.text("toolCallId") or "", event.text("requestId") or ""
        match event.kind:
            case "tool.execution_start" if len(self._calls) < _MAX_OPEN:
                self._calls[call] = tool_call(event.data)
            case "tool.execution_complete":
                self._note_edits(event, self._calls.pop(call, None), at)
                self._requests = {k: v for k, v in self._requests.items() if v[0] != call}
            case "permission.requested" if not event.data.get("resolvedByHook"):
                asked = mapping(event.data.get("permissionRequest"))
                self._requests[request] = (string(asked.get("toolCallId")) or "", event.subagent)
            case "permission.completed":
                self._requests.pop(request, None)
            case "subagent.started":
                self._subagents.add(call)
            case "subagent.completed" | "subagent.failed":
                self._subagents.discard(call)
            case _:
                return False
        return True

    def _take_own(self, event: SessionEvent, at: float) -> bool:
        turn = self._turn
        if place := event.place():
            turn = self._turn = replace(turn, cwd=place[0], branch=place[1])
        match event.kind:
            case "user.message" | "assistant.turn_start":
                first = self._from_start and event.is_prompt and not turn.title
                title = one_line(event.text("content") or "", 120) if first else turn.title
                self._turn = replace(turn, doing=Doing.WORKING, error=None, title=title or None)
            case "assistant.message":
                reply = (event.text("content") or "")[:_MAX_REPLY] or turn.last_reply
                self._turn = replace(
                    turn, last_reply=reply, model=event.text("model") or turn.model
                )
                if event.ends_turn:
                    self._finish(at)
            case "session.task_complete":
                self._finish(at)
            case "session.usage_record":
                self._turn = replace(turn, used_tokens=tokens_in_use(event) or turn.used_tokens)
            case "session.model_change":
                self._turn = replace(turn, model=event.text("newModel") or turn.model)
                return False
            case "skill.invoked" if (name := event.text("name")) and name not in turn.skills:
                self._turn = replace(turn, skills=(*turn.skills, one_line(name)))
            case "abort":
                self._stop(Doing.INTERRUPTED)
            case "session.error":
                self._stop(Doing.FAILED, one_line(event.text("message") or "") or None)
            case "session.resume" | "session.shutdown" if not event.data.get("alreadyInUse"):
                self._stop(Doing.IDLE)
            case _:
                return False
        return True

    def _finish(self, at: float) -> None:
        """A subagent in the background may go on, and may ask."""
        self._turn = replace(self._turn, doing=Doing.IDLE, finished_at=at)
        self._requests = {key: asked for key, asked in self._requests.items() if asked[1]}
        if not self._subagents:
            self._calls.clear()

    def _stop(self, doing: Doing, error: str | None = None) -> None:
        self._turn = replace(self._turn, doing=doing, error=error)
        self._calls, self._requests, self._subagents = {}, {}, set()

    def _note_edits(self, event: SessionEvent, call: ToolCall | None, at: float) -> None:
        if event.data.get("success") is not True:
            return
        reported = [string(edit.get("path")) for edit in mappings(event.data.get("fileEdits"))]
        for name in filter(None, reported or [edit.path for edit in (call.edits if call else ())]):
            path = os.path.normpath(os.path.join(self._turn.cwd or "", name))
            if is_path(path):
                self._edits.pop(path, None)
                self._edits[path] = at
        while len(self._edits) > _MAX_EDITS:
            del self._edits[next(iter(self._edits))]
