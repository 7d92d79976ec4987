"""Turns a session's events into messages. Each record gives at most one."""

from typing import Literal

from agent_hub.watchers.agents.copilot.answers import answers_in
from agent_hub.watchers.agents.copilot.digest import result_id
from agent_hub.watchers.agents.copilot.events import SUBAGENTS, SessionEvent
from agent_hub.watchers.agents.copilot.tools import tool_call
from agent_hub.watchers.sdk import (
    Answer,
    Block,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Text,
    Thinking,
    ToolCategory,
    ToolResult,
    mapping,
    mappings,
    string,
)

_NOTICES = {
    "session.error": (NoticeKind.API_ERROR, "message"),
    "session.compaction_complete": (NoticeKind.SUMMARY, "summaryContent"),
    "system.notification": (NoticeKind.NOTIFICATION, "content"),
    "session.task_complete": (NoticeKind.INFO, "summary"),
}
_REFUSED = ("cancelled", "denied-interactively-by-user")


def says_something(event: SessionEvent) -> bool:
    """Tell whether a record gives a message, whatever came before it."""
    match event.kind:
        case "assistant.message":
            return any(map(event.data.get, ("content", "toolRequests", "reasoningText")))
        case "permission.completed":
            # A call whose dialog is cancelled gets no result of its own.
            return _decision(event) == "cancelled" and event.text("toolCallId") is not None
        case "user.message" | "tool.execution_complete" | "tool.user_requested" | "abort":
            return True
    return event.kind in _NOTICES and event.text(_NOTICES[event.kind][1]) is not None


def _decision(event: SessionEvent) -> str:
    return string(mapping(event.data.get("result")).get("kind")) or ""


class MessageMaker:
    """It is fed the records in order, as a call's result takes from those before it."""

    def __init__(self) -> None:
        self._decisions: dict[str, SessionEvent] = {}
        self._answers: dict[str, list[Answer]] = {}

    def note(self, event: SessionEvent) -> None:
        call = event.text("toolCallId") or ""
        if event.kind == "permission.completed":
            self._decisions[call] = event
        elif event.kind == "human_response.recorded":
            self._answers[call] = [
                Answer(question=each.question, header=each.header, answer=each.answer)
                for each in answers_in(mapping(event.data.get("response")))
            ]

    def message(self, event: SessionEvent, uuid: str) -> Message:
        """Give the message of a record that `says_something`."""
        role: Literal["user", "system"] = "system"
        block: Block
        match event.kind:
            case "assistant.message":
                return _reply(event, uuid)
            case "user.message" if event.is_prompt:
                role, block = "user", Text(text=event.text("content") or "")
            case "user.message":
                block = Notice(kind=NoticeKind.INFO, text=event.text("content") or "")
            case "tool.user_requested":
                block = Notice(kind=NoticeKind.COMMAND, text=f"!{tool_call(event.data).command}")
            case "tool.execution_complete" if event.data.get("isUserRequested"):
                block = Notice(kind=NoticeKind.COMMAND_OUTPUT, text=event.output)
            case "tool.execution_complete" | "permission.completed":
                role, block = "user", self._result(event)
            case "abort":
                block = Notice(kind=NoticeKind.INTERRUPT, text="The turn was interrupted.")
            case kind:
                block = Notice(kind=_NOTICES[kind][0], text=event.text(_NOTICES[kind][1]) or "")
        return Message(uuid=uuid, role=role, ts=event.at, blocks=[block])

    def _result(self, event: SessionEvent) -> ToolResult:
        call = event.text("toolCallId") or ""
        decided = self._decisions.get(call)
        decision = _decision(decided) if decided else ""
        exit_code = mapping(event.data.get("shellExecution")).get("exitCode")
        if decision in _REFUSED:
            outcome = Outcome.REFUSED
        elif decision.startswith("denied") or _error_code(event) == "denied":
            outcome = Outcome.BLOCKED
        else:
            outcome = Outcome.OK if event.data.get("success") and not exit_code else Outcome.FAILED
        asked = decided is not None and decided.text("decisionSource") == "human_response"
        return ToolResult(
            tool_use_id=call,
            text=event.output,
            is_error=outcome is not Outcome.OK,
            denied=outcome is Outcome.REFUSED,
            outcome=outcome,
            asked=asked or outcome is Outcome.REFUSED or None,
            approved_at=decided.at if decided and asked and decision not in _REFUSED else None,
            answers=self._answers.get(call, []),
        )


def uuid_of(event: SessionEvent, fallback: str) -> str:
    """A result is named by its call, so that the digest can point to it before it is written."""
    call = event.text("toolCallId")
    if event.kind == "tool.execution_complete" and call:
        return result_id(call)
    return event.id or fallback


def _reply(event: SessionEvent, uuid: str) -> Message:
    blocks: list[Block] = []
    if thought := event.text("reasoningText"):
        blocks.append(Thinking(text=thought))
    if text := event.text("content"):
        blocks.append(Text(text=text))
    calls = [tool_call(request) for request in mappings(event.data.get("toolRequests"))]
    for call in calls:
        call.subagent = SUBAGENTS if call.category is ToolCategory.SUBAGENT else None
    return Message(
        uuid=uuid,
        role="assistant",
        ts=event.at,
        blocks=[*blocks, *calls],
        model=event.text("model"),
        ends_turn=event.ends_turn,
    )


def _error_code(event: SessionEvent) -> object:
    return mapping(event.data.get("error")).get("code")
