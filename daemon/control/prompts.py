"""Prompts that the hub has accepted and that no agent has taken yet.

A prompt is stored before its sender is answered, and deleted once the agent has it. This module
does not know how a prompt reaches its agent.
"""

import json
from collections.abc import Collection
from enum import StrEnum
from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.store.database import Database, Parameters

_LISTED = "(SELECT value FROM json_each(?))"


class PromptChannel(StrEnum):
    """How a prompt is to reach its agent."""

    # In a run of the hub's own.
    RUN = "run"
    # In the session's terminal: between turns, or in the turn under way.
    TERMINAL = "terminal"
    STEER = "steer"
    # As another agent's message.
    PEER = "peer"


class PendingPrompt(Model):
    id: int
    session_id: str
    text: str
    state: Literal["queued", "not_sent"] = Field(
        description="A queued prompt waits for the agent. One that was not sent waits for the user."
    )
    reason: str | None = Field(default=None, description="Why it waits, or was not sent.")
    created_at: float
    way: PromptChannel = PromptChannel.RUN
    command: bool = False
    handed_at: float | None = Field(
        default=None, description="When a terminal was given it. It can't be withdrawn then."
    )
    record_cursor: str | None = Field(default=None, exclude=True)


class PromptsChanged(Event):
    """The `prompts` event: a session's queued or unsent prompts have changed."""

    event_name = "prompts"

    session_id: str


class PendingPrompts:
    def __init__(self, db: Database, bus: Bus, clock: Clock) -> None:
        self._db, self._bus, self._clock = db, bus, clock

    async def of(self, session_id: str) -> list[PendingPrompt]:
        rows = await self._db.rows(
            "SELECT * FROM pending_prompts WHERE session_id = ? ORDER BY id", (session_id,)
        )
        return [PendingPrompt.model_validate(dict(row)) for row in rows]

    async def for_terminals(self) -> list[PendingPrompt]:
        rows = await self._db.rows("SELECT * FROM pending_prompts WHERE way != 'run'")
        return [PendingPrompt.model_validate(dict(row)) for row in rows]

    async def add(
        self,
        session_id: str,
        text: str,
        way: PromptChannel = PromptChannel.RUN,
        *,
        command: bool = False,
    ) -> PendingPrompt:
        [prompt] = await self._change(
            "INSERT INTO pending_prompts (session_id, text, state, created_at, way, command) "
            "VALUES (?, ?, 'queued', ?, ?, ?)",
            (session_id, text, self._clock.now(), way.value, command),
        )
        return prompt

    async def explain(self, prompt_id: int, reason: str) -> None:
        """Store why a prompt waits, which also says that no terminal has it."""
        await self._change(
            "UPDATE pending_prompts SET reason = ?, handed_at = NULL WHERE id = ?",
            (reason, prompt_id),
        )

    async def mark_handed(
        self, prompt_id: int, record_cursor: str | None, reason: str
    ) -> PendingPrompt | None:
        """Note that a terminal is about to get a prompt. Gives None if it was withdrawn."""
        changed = await self._change(
            "UPDATE pending_prompts SET handed_at = ?, record_cursor = ?, reason = ? WHERE id = ?",
            (self._clock.now(), record_cursor, reason, prompt_id),
        )
        return changed[0] if changed else None

    async def withdraw(self, session_id: str, prompt_id: int) -> PendingPrompt | None:
        """Delete a prompt that waits for a terminal, unless the terminal has it already."""
        changed = await self._change(
            "DELETE FROM pending_prompts "
            "WHERE id = ? AND session_id = ? AND way != 'run' AND handed_at IS NULL",
            (prompt_id, session_id),
        )
        return changed[0] if changed else None

    async def discard(self, session_id: str, prompt_id: int) -> PendingPrompt:
        """Delete a prompt that was not sent."""
        changed = await self._change(
            "DELETE FROM pending_prompts WHERE id = ? AND session_id = ? AND state = 'not_sent'",
            (prompt_id, session_id),
        )
        if not changed:
            raise Conflict("This prompt has been sent or discarded already.")
        return changed[0]

    async def remove(self, prompt_ids: Collection[int]) -> None:
        """Delete prompts that the agent has taken, or that their sender has taken back."""
        await self._change(
            f"DELETE FROM pending_prompts WHERE id IN {_LISTED}", (json.dumps(list(prompt_ids)),)
        )

    async def mark_not_sent(self, prompt_ids: Collection[int], reason: str) -> None:
        await self._change(
            f"UPDATE pending_prompts SET state = 'not_sent', reason = ? WHERE id IN {_LISTED}",
            (reason, json.dumps(list(prompt_ids))),
        )

    async def recover(self, reason: str) -> None:
        """Mark what an earlier daemon left queued for a run as not sent. No run starts unasked."""
        queued = "SELECT id FROM pending_prompts WHERE state = 'queued' AND way = 'run'"
        if rows := await self._db.rows(queued):
            await self.mark_not_sent([row["id"] for row in rows], reason)

    async def forget(self, session_ids: list[str]) -> None:
        await self._change(
            f"DELETE FROM pending_prompts WHERE session_id IN {_LISTED}", (json.dumps(session_ids),)
        )

    async def _change(self, sql: str, parameters: Parameters) -> list[PendingPrompt]:
        rows = await self._db.write(f"{sql} RETURNING *", parameters)
        for session_id in {row["session_id"] for row in rows}:
            self._bus.publish(PromptsChanged(session_id=session_id))
        return [PendingPrompt.model_validate(dict(row)) for row in rows]
