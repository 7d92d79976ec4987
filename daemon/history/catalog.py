"""Lists and totals, from the index alone."""

import json
import math
from collections.abc import Sequence
from sqlite3 import Row
from typing import Any

from msgspec import msgpack

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.history.digest import Facts
from agent_hub.daemon.history.index import queries
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.queries import ChatFilter
from agent_hub.daemon.history.model import Chat, Subagent, Totals
from agent_hub.daemon.history.packing import ARCHIVED, CopyOrigin
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.presence.context import Gauge
from agent_hub.daemon.presence.sessions import Sessions

# A row of `queries.chats`, or a stand-in for one.
ChatRow = Row | dict[str, Any]

_NO_ROW = 2**63 - 1
_LISTED_SECONDS, _MAX_LISTED = 10.0, 200
_facts = msgpack.Decoder(Facts)


class Catalog:
    def __init__(
        self,
        index: Index,
        providers: dict[str, ConversationSource],
        sessions: Sessions,
        retention_store: RetentionStore,
        clock: Clock,
    ) -> None:
        self._index, self._providers, self._clock = index, providers, clock
        self._sessions, self._retention_store = sessions, retention_store
        # The chats listed lately, by their rows. They expire, as a window depends on settings too.
        self._listed: dict[Row, Chat] = {}
        self._listed_at = 0.0
        sessions.on_change(lambda *_: self._listed.clear())

    async def chats(
        self, only: ChatFilter, cursor: str | None, limit: int
    ) -> tuple[list[Chat], int, str | None]:
        """Give a page of chats, how many there are, and the cursor of the next page."""
        after = _parse_cursor(cursor) if cursor else None
        rows, total = await self._index.read(queries.chats, only, after, limit + 1)
        last = rows[limit - 1] if len(rows) > limit else None
        following = f"{last['updated_at']!r}_{last['id']}" if last else None
        return await self._describe_cached(rows[:limit]), total, following

    async def totals(self, only: ChatFilter) -> Totals:
        return Totals(**await self._index.read(queries.usage, only))

    async def unknown_records(self) -> dict[str, int]:
        return await self._index.read(queries.unknown_records)

    async def describe(self, rows: Sequence[ChatRow]) -> list[Chat]:
        reported = await self._retention_store.reported_windows([row["session_id"] for row in rows])
        return [self._chat(row, reported.get(row["session_id"])) for row in rows]

    async def _describe_cached(self, rows: list[Row]) -> list[Chat]:
        if self._clock.monotonic() - self._listed_at > _LISTED_SECONDS:
            self._listed, self._listed_at = {}, self._clock.monotonic()
        chats = {row: chat for row in rows if (chat := self._listed.get(row))}
        if missing := [row for row in rows if row not in chats]:
            chats |= zip(missing, await self.describe(missing), strict=True)
            self._listed = dict(chats) if len(chats) <= _MAX_LISTED else {}
        return [chats[row] for row in rows]

    def _chat(self, row: ChatRow, reported: tuple[str | None, int] | None) -> Chat:
        facts, provider = facts_of(row), self._providers.get(row["agent"])
        gauge = self._gauge(row, facts, reported)
        subagents, calls, spent, said = map(int, json.loads(row["subagents"]))
        original = row["origin"] == CopyOrigin.AGENT
        return Chat(
            session_id=row["session_id"],
            sdk_uuid=row["sdk_uuid"],
            agent=row["agent"],
            title=row["listed_title"] or facts.title,
            cwd=facts.cwd,
            project=row["project"],
            branch=facts.branch,
            writable=original and provider is not None and provider.writable,
            source="agent" if original else "snapshot",
            archived=row["origin"] in ARCHIVED,
            model=facts.model,
            started_at=facts.started_at,
            updated_at=row["updated_at"],
            prompts=facts.prompts,
            tool_calls=facts.tool_calls,
            input_tokens=row["input_tokens"],
            output_tokens=row["output_tokens"],
            reported_cost_usd=facts.cost_usd,
            used_tokens=gauge.used_tokens,
            context_window=gauge.context_window,
            context_source=gauge.context_source,
            context_pct=gauge.context_pct,
            subagents=subagents + bool(facts.inline_subagent),
            subagent_tool_calls=calls + facts.inline_tool_calls,
            subagent_input_tokens=spent + row["inline_input_tokens"],
            subagent_output_tokens=said + row["inline_output_tokens"],
            forked_from=facts.forked_from,
            broken_lines=facts.broken_lines,
            skipped_lines=facts.skipped_lines,
        )

    def _gauge(self, row: ChatRow, facts: Facts, reported: tuple[str | None, int] | None) -> Gauge:
        seen = self._sessions.peek(row["session_id"])
        if seen and (seen.model, seen.used_tokens) == (facts.model, facts.used_tokens):
            # Presence knew the process, and so its settings.
            return Gauge(
                seen.used_tokens, seen.context_window, seen.context_source, seen.context_pct
            )
        window = reported[1] if reported and reported[0] == facts.model else facts.context_window
        return self._sessions.agent_builder.gauge(
            row["agent"],
            model=facts.model,
            used=facts.used_tokens,
            peak=facts.peak_tokens,
            reported=window,
            cwd=facts.cwd,
        )


def facts_of(row: ChatRow) -> Facts:
    return _facts.decode(row["facts"])


def subagents_of(own: ChatRow, rows: Sequence[ChatRow]) -> list[Subagent]:
    """List a chat's subagents from their rows, in the order in which they started."""
    found = []
    if inline := (facts := facts_of(own)).inline_subagent:
        found.append(
            Subagent(
                id=inline,
                title="Subagents",
                tool_calls=facts.inline_tool_calls,
                input_tokens=own["inline_input_tokens"],
                output_tokens=own["inline_output_tokens"],
            )
        )
    known = [(facts_of(row), row) for row in rows if not row["excluded"]]
    for facts, row in sorted(known, key=lambda each: each[0].started_at or 0):
        found.append(
            Subagent(
                id=row["subagent"],
                title=facts.title,
                call_id=facts.call_id,
                model=facts.model,
                tool_calls=facts.tool_calls,
                input_tokens=row["input_tokens"],
                output_tokens=row["output_tokens"],
            )
        )
    return found


def _parse_cursor(cursor: str) -> tuple[float, int]:
    first, _, second = cursor.partition("_")
    try:
        if math.isfinite(float(first)) and 0 <= int(second) <= _NO_ROW:
            return float(first), int(second)
    except ValueError:
        pass
    raise Invalid("The cursor is not valid. Use `next_cursor` from the previous answer.")
