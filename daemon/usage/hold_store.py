"""Follows the tasks' history in `hub.db`, to know which sessions have held which tasks."""

import asyncio
import contextlib

from agent_hub.daemon.board.model import TaskEvent
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.store.database import Database
from agent_hub.daemon.usage.holds import Hold, Holds, TaskName
from agent_hub.daemon.usage.queries import SessionKey

_PAGE = 200


class HoldStore:
    def __init__(self, db: Database, sessions: Sessions) -> None:
        self._db, self._sessions = db, sessions
        self._holds, self._last_event = Holds(), 0
        # The sessions whose holds have changed, or whose agent has not yet given its own id.
        self._unresolved: set[str] = set()
        self._names: dict[SessionKey, set[str]] = {}
        self._lock = asyncio.Lock()
        self.on_change: Listeners[[SessionKey]] = Listeners()

    async def current(self) -> dict[SessionKey, list[Hold]]:
        async with self._lock:
            await self._read_events()
            for name in list(self._unresolved):
                await self._resolve(name)
        held = self._holds.by_session
        return {
            key: [h for name in names for h in held[name]] for key, names in self._names.items()
        }

    def has(self, session: SessionKey) -> bool:
        return session in self._names

    async def _read_events(self) -> None:
        while rows := await self._db.rows(
            "SELECT id, project, task_id, data FROM task_events"
            " WHERE id > ? AND type IN ('created', 'status', 'handover') ORDER BY id LIMIT ?",
            (self._last_event, _PAGE),
        ):
            for _, project, task_id, data in rows:
                event = TaskEvent.model_validate_json(data)
                self._unresolved |= self._holds.take(TaskName(project, task_id), event)
            self._last_event = rows[-1]["id"]

    async def _resolve(self, name: str) -> None:
        with contextlib.suppress(NotFound, Conflict):
            identity = await self._sessions.resolve(name)
            if identity.sdk_uuid is None and self._sessions.peek(name):
                return
            key = identity.agent, identity.sdk_uuid or identity.session_id
            self._names.setdefault(key, set()).add(name)
            self.on_change.notify(key)
        self._unresolved.remove(name)
