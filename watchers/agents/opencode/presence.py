"""OpenCode's live sessions: from the hub's plugin, or else inferred from writes to its database."""

import asyncio
import contextlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.watchers.agents.opencode import database, rows
from agent_hub.watchers.agents.opencode.database import Listed, SessionRows
from agent_hub.watchers.agents.opencode.messages import to_messages
from agent_hub.watchers.sdk import (
    AdapterContext,
    HubError,
    PluginControl,
    PluginPresence,
    Subject,
    Turn,
    TurnBuilder,
    string,
    wait_for_event,
)

__all__ = ["OpenCodePresence", "PluginControl"]

# A commit becomes visible only after its last write to the file, and gives no event then.
_RECHECK_SECONDS = (0.005, 0.05, 0.5)
_RETRY_SECONDS = 5.0
_PROGRAMS = ("opencode", "opencode.exe", ".opencode")


@dataclass(slots=True)
class _SessionTurn:
    """A session's turn. The messages before the model's last reply are read only once."""

    revision: str = ""
    settled: rows.Position = rows.START
    messages: int = 0
    builder: TurnBuilder = field(default_factory=TurnBuilder)

    def read(self, session: SessionRows) -> Turn:
        if session.count_up_to(self.settled) != self.messages:  # an undo has deleted some
            self.settled, self.messages, self.builder = rows.START, 0, TurnBuilder()
        builder, previous, total = self.builder.copy(), self.settled, self.messages
        builder.cwd = string(session.fields.get("directory"))
        builder.title = rows.title_of(session.fields)
        for record in session.records(self.settled):
            if record.role == "assistant":
                self.settled, self.messages, self.builder = previous, total, builder.copy()
                builder.model = string(record.data.get("modelID")) or builder.model
                builder.used_tokens = record.tokens[0] or builder.used_tokens
            previous, total = record.position, total + 1
            for message in to_messages(record):
                builder.take(message)
        return builder.turn()


@dataclass(slots=True)
class _News:
    # Each session whose messages have changed, with the time of that.
    writes: list[tuple[Listed, float]] = field(default_factory=list)
    turns: list[tuple[Listed, Turn]] = field(default_factory=list)
    deleted: list[Listed] = field(default_factory=list)


class _Database:
    """What has changed in one database. `read` runs in a thread, one call at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listed: dict[str, Listed] = {}
        self._progress: dict[str, _SessionTurn] = {}

    def read(self, since: float, followed: frozenset[str]) -> _News:
        news = _News()
        if not self.path.exists():
            return news
        with database.connect(self.path) as db:
            listed = {each.id: each for each in database.list_sessions(db)}
            progress = {
                each.id: self._progress.get(each.id) or _SessionTurn()
                for each in listed.values()
                if each.root in followed
            }
            for each in listed.values():
                before = self._listed.get(each.id)
                changed = each != before if before else each.updated_at >= since
                if changed and each.root == each.id:
                    news.writes.append((each, database.last_write(db, each.id)))
                if each.id in progress and progress[each.id].revision != each.revision:
                    news.turns.append((each, progress[each.id].read(SessionRows(db, each.id))))
        for each, _ in news.turns:
            progress[each.id].revision = each.revision
        news.deleted = [each for name, each in self._listed.items() if name not in listed]
        self._listed, self._progress = listed, progress
        return news


class OpenCodePresence(PluginPresence):
    def __init__(self, context: AdapterContext) -> None:
        super().__init__(context)
        self._databases = [_Database(path) for path in database.databases(context.homes)]
        self._followed: set[str] = set()
        self._wake = asyncio.Event()

    def is_agent(self, words: Sequence[str]) -> bool:
        """A terminal that attaches to a server writes nothing itself."""
        return os.path.basename(words[0]) in _PROGRAMS and "attach" not in words[1:2]

    def follow(self, sdk_uuid: str, transcript: str | None) -> None:
        self._followed.add(sdk_uuid)
        self._wake.set()

    def unfollow(self, sdk_uuid: str) -> None:
        if sdk_uuid in self._followed:
            self._followed.remove(sdk_uuid)
            self._wake.set()

    async def watch_writes(self, caught_up: Callable[[], None]) -> None:
        context, began = self.context, self.context.clock.now()
        with contextlib.ExitStack() as stack:
            for path in (f"{each.path}{end}" for each in self._databases for end in ("", "-wal")):
                stack.callback(context.watcher.watch_file(path, lambda _: self._wake.set()).close)
            starts = (process.started_at for process in await self.matcher.running())
            since = min(began, min(starts, default=math.inf))
            await self._read(since)
            await self.matcher.settle()
            await self._read(since)  # the turns of the sessions that this has shown
            caught_up()
            pauses = iter(_RECHECK_SECONDS)
            while True:
                pause = next(pauses, None) if await self._read(since) else _RETRY_SECONDS
                await wait_for_event(context.clock, self._wake, pause)
                if self._wake.is_set():
                    self._wake.clear()
                    pauses = iter(_RECHECK_SECONDS)

    async def _read(self, since: float) -> bool:
        """Tell whether all databases could be read. History lists any other for `doctor`."""
        context, whole = self.context, True
        for each in self._databases:
            what, followed = f"Reading {each.path}", frozenset(self._followed)
            try:
                news = await context.work.run(f"{what} live", what, each.read, since, followed)
            except HubError:
                whole = False
                continue
            for session, at in news.writes:
                if at >= since:
                    self.matcher.wrote(session.id, session.directory, at)
            for session, turn in news.turns:
                if session.root in self._followed:
                    # Of a subagent, only the edits count.
                    own = turn if session.root == session.id else Turn(edits=turn.edits)
                    subject = Subject(context.agent, session.root)
                    context.sessions.report(f"{each.path}#{session.id}", subject, own)
            for session in news.deleted:
                context.sessions.withdraw(f"{each.path}#{session.id}")
        return whole
