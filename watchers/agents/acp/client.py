"""The hub's side of the protocol during a turn: what the agent streams, and what it asks."""

import asyncio
import itertools
import pickle
from collections.abc import Callable

from acp.schema import AllowedOutcome, DeniedOutcome, RequestPermissionResponse
from pydantic import BaseModel

from agent_hub.watchers.agents.acp import worker_messages as messages
from agent_hub.watchers.agents.acp.calls import need_of, option_for
from agent_hub.watchers.agents.acp.chat_log import ChatLog
from agent_hub.watchers.sdk import (
    Decision,
    Json,
    Need,
    Outcome,
    PacedText,
    Text,
    Thinking,
    TurnEnd,
    mapping,
    scrub,
    turn_messages,
)

_OUTCOMES = {"completed": Outcome.OK, "failed": Outcome.FAILED}
# Other updates, such as the list of commands, come whether or not the agent has a prompt.
_SIGNS_OF_WORK = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "plan")


class AcpClient:
    """It offers the agent no files and no terminal, so the agent uses its own tools."""

    def __init__(self, report: Callable[[messages.Report], None]) -> None:
        self._report = report
        self._stream = PacedText(
            lambda text, opens: report(turn_messages.TextStreamed(text, opens))
        )
        self.session: str | None = None
        self.log: ChatLog | None = None
        self.updates_seen = 0
        # What the user wrote with refusals, for which the protocol has no field.
        self.notes: list[str] = []
        self._in_turn = self._taken = self._may_ask = False
        self._calls: dict[str, Json] = {}
        self._decisions: dict[int, asyncio.Future[Decision | None]] = {}
        self._numbers = itertools.count()

    def begin_turn(self, prompt: str) -> None:
        self._in_turn, self._may_ask, self._taken = True, True, False
        if self.log:
            self.log.add_prompt(prompt)

    def end_turn(self, end: TurnEnd) -> None:
        if not self._in_turn:
            return
        self._in_turn = False
        self.withdraw_requests()
        self._stream.end_passage()
        self._calls.clear()
        if self.log:
            self.log.end_turn(end)

    def withdraw_requests(self) -> None:
        """Answer the open requests, and any more of this turn, as cancelled."""
        self._may_ask = False
        for number in self._decisions:
            self.answer(number, None)

    def answer(self, number: int, decision: Decision | None) -> None:
        waiting = self._decisions.get(number)
        if waiting and not waiting.done():
            waiting.set_result(decision)

    async def session_update(self, session_id: str, update: BaseModel, **_: object) -> None:
        self.updates_seen += 1
        if not self._in_turn or session_id != self.session:  # a load replays the whole chat
            return
        fields = _plain(update)
        kind, text = fields.get("sessionUpdate"), mapping(fields.get("content")).get("text")
        if kind in _SIGNS_OF_WORK and not self._taken:
            self._taken = True
            self._report(turn_messages.PromptTaken())
        if kind == "agent_message_chunk" and text:
            self._stream.add(text)
            if self.log:
                self.log.add_chunk(Text, text)
        elif kind == "agent_thought_chunk" and text and self.log:
            self.log.add_chunk(Thinking, text)
        elif kind in ("tool_call", "tool_call_update"):
            if kind == "tool_call":
                self._stream.end_passage()
            self._log_call(self._merged(fields))

    async def request_permission(
        self, session_id: str, tool_call: BaseModel, options: list[BaseModel], **_: object
    ) -> RequestPermissionResponse:
        call, offered = self._merged(_plain(tool_call)), [_plain(each) for each in options]
        chosen = None
        if self._may_ask:
            self._stream.end_passage()
            if self.log:
                self.log.add_call(call)
            need = _showable(call, offered)
            decision = await self._ask(need) if need else Decision(allow=False)
            if decision and self._may_ask:
                chosen = option_for(decision, offered)
                if need and decision.message:
                    self.notes.append(f"I refused `{need.summary}`: {decision.message}")
                if self.log and not decision.allow:
                    self.log.add_result(call, Outcome.REFUSED if need else Outcome.BLOCKED)
        if chosen is None:
            return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
        selected = AllowedOutcome(outcome="selected", option_id=chosen)
        return RequestPermissionResponse(outcome=selected)

    async def _ask(self, need: Need) -> Decision | None:
        number = next(self._numbers)
        self._decisions[number] = asyncio.get_running_loop().create_future()
        self._report(turn_messages.Asked(number, need))
        try:
            return await self._decisions[number]
        finally:
            del self._decisions[number]
            self._report(turn_messages.Withdrawn(number))

    def _merged(self, update: Json) -> Json:
        """An update, and also a request, holds only the fields of a call that have changed."""
        call = self._calls[update["toolCallId"]] = (
            self._calls.get(update["toolCallId"], {}) | update
        )
        return call

    def _log_call(self, call: Json) -> None:
        if self.log and call.get("status") in _OUTCOMES:
            self.log.add_result(call, _OUTCOMES[call["status"]])
        elif self.log and call.get("status") == "in_progress":  # before, its input may be partial
            self.log.add_call(call)


def _plain(model: BaseModel) -> Json:
    fields: Json = scrub(model.model_dump(by_alias=True, exclude_none=True))
    return fields


def _showable(call: Json, options: list[Json]) -> Need | None:
    """Give None for a request that is too large, or too deeply nested, to reach the user."""
    try:
        if need := need_of(call, options):
            need.model_dump_json()
        return need if len(pickle.dumps(need)) < messages.MAX_BYTES - 1024 else None
    except (ValueError, RecursionError):
        return None
