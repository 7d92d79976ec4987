"""Finds the tool calls at the end of a transcript that have no result yet."""

from collections.abc import Awaitable, Callable

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.history.chat import Page, ToolCall, ToolCategory, ToolResult, Window
from agent_hub.daemon.inbox.asks import asks_in, text_in
from agent_hub.daemon.inbox.questions import Ask, Need, Question, QuestionKind

_TAIL = Window(limit=40)
_KINDS = {ToolCategory.QUESTION: QuestionKind.QUESTION, ToolCategory.PLAN: QuestionKind.PLAN}


class OpenCalls:
    def __init__(self, read: Callable[[str, Window], Awaitable[Page]]) -> None:
        self._read = read

    async def pending(self, session_id: str) -> Need | None:
        """Describe the call that a session waits with, if only one can be meant."""
        calls = [call for call, ended in await self._calls(session_id) if ended is None]
        if len(calls) != 1 or calls[0].category is ToolCategory.SUBAGENT:
            return None
        [call] = calls
        kind = _KINDS.get(call.category, QuestionKind.PERMISSION)
        asks = asks_in(call.input) if kind is QuestionKind.QUESTION else []
        return Need(
            kind=kind,
            asks=[Ask(**ask) for ask in asks],
            plan=text_in(call.input, "plan") if kind is QuestionKind.PLAN else None,
            tool_name=call.name,
            tool_input=call.input,
            summary=f"{call.name}: {call.summary}",
        )

    async def is_over(self, question: Question) -> bool:
        """Tell whether the call has had its result since it was asked about."""
        ends = [
            ended
            for call, ended in await self._calls(question.session_id)
            if (call.name, call.input) == (question.tool_name, question.tool_input)
        ]
        return None not in ends and any(end and end > question.asked_at for end in ends)

    async def _calls(self, session_id: str) -> list[tuple[ToolCall, float | None]]:
        """List the calls since the last prompt, each with the time of its result."""
        try:
            messages = (await self._read(session_id, _TAIL)).messages
        except HubError:
            return []
        calls: list[ToolCall] = []
        ends: dict[str, float] = {}
        for message in messages:
            for block in message.blocks:
                if isinstance(block, ToolCall):
                    calls.append(block)
                elif isinstance(block, ToolResult):
                    ends[block.tool_use_id] = message.ts or 0.0
            if message.role == "user" and all(b.type in ("text", "image") for b in message.blocks):
                calls.clear()
        return [(call, ends.get(call.id)) for call in calls]
