"""Has the archive keep the sessions that tasks refer to, and forgets sessions for good."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, NotFound, Unavailable
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.model import Forgotten
from agent_hub.daemon.history.retention_store import RetentionStore, SessionKey
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.loop import PresenceLoop
from agent_hub.daemon.presence.sessions import Sessions

_REST_SECONDS = 0.25


class ForgottenSession(NamedTuple):
    agent: str
    sdk_uuid: str
    session_id: str


ForgetListener = Callable[[list[ForgottenSession]], Awaitable[object]]


class Snapshots(Protocol):
    """The hub's copies of transcripts. `has` and `remove` block, and may raise OSError."""

    async def keep(self, session: SessionKey) -> None: ...

    def has(self, agent: str, sdk_uuid: str) -> bool: ...

    def remove(self, agent: str, sdk_uuid: str) -> bool: ...

    def removed(self) -> None: ...


def session_key(identity: Identity) -> SessionKey:
    """Give the key of a session's transcripts. Its agent may have reported no id."""
    return identity.agent, identity.sdk_uuid or identity.session_id


class Retention:
    def __init__(
        self,
        index: Index,
        indexer: Indexer,
        snapshot_store: Snapshots,
        retention_store: RetentionStore,
        sessions: Sessions,
        presence: PresenceLoop,
        work: WorkQueue,
        clock: Clock,
    ) -> None:
        self._presence, self._work, self._clock = presence, work, clock
        self._index, self._indexer, self._snapshot_store = index, indexer, snapshot_store
        self._retention_store, self._sessions = retention_store, sessions
        self._listeners: list[ForgetListener] = []
        # The ids of sessions that are to be kept, and ids that match no session yet.
        self._due: set[str] = set()
        self._unknown: set[str] = set()
        # Sessions that were forgotten while live and have now ended. They are erased once more,
        # because presence and hooks stored more about them in between.
        self._ended: set[SessionKey] = set()
        self._wake, self._lock = asyncio.Event(), asyncio.Lock()
        # The store has every id of the sessions that tasks referred to at the start.
        self.settled = asyncio.Event()
        indexer.on_stored(self._stored)
        sessions.on_change(self._agent_changed)

    def keep(self, name: str) -> None:
        if name not in self._retention_store.kept:
            self._due.add(name)
            self._wake.set()

    def on_forget(self, listener: ForgetListener) -> None:
        self._listeners.append(listener)

    async def run(self) -> None:
        if cut_short := await self._retention_store.unfinished():
            await self.forget(cut_short)
        # A forgotten session that died returns from its files at each start, and is erased again.
        for agent in self._sessions.recent():
            self._agent_changed(None, agent)
        self._due |= self._retention_store.kept
        while True:
            self._wake.clear()
            if ended := list(self._ended):
                self._ended.clear()
                await self.forget(ended)
            for name in list(self._due):
                self._due.discard(name)
                try:
                    await self._keep(name)
                except BaseException:
                    self._due.add(name)
                    raise
            self.settled.set()
            await self._clock.sleep(_REST_SECONDS)
            await self._wake.wait()

    async def preview(self, sessions: list[SessionKey]) -> Forgotten:
        """Say what `forget` would remove."""
        held = [await self._index.read(files.of_session, *session) for session in sessions]
        copies = await self._work.run(
            "preview",
            "Looking for archived chats",
            lambda: [self._snapshot_store.has(*own) for own in sessions],
        )
        session_ids = [session_id for _, _, session_id in await self._named(sessions)]
        return Forgotten(
            session_ids=session_ids,
            transcripts=sum(map(len, held)),
            snapshots=sum(copies),
            live=list(filter(self._runs, session_ids)),
        )

    async def forget(self, sessions: list[SessionKey]) -> Forgotten:
        """Note the intent first, so that nothing comes back and a restart finishes the work.

        A session that still runs may need the user, so presence keeps it. It is erased at its end.
        """
        async with self._lock:
            await self._retention_store.forget(sessions, done=False)
            named = await self._named(sessions)
            try:
                copies = await self._work.run(
                    "forget",
                    "Deleting archived chats",
                    lambda: [self._snapshot_store.remove(*s) for s in sessions],
                )
            except OSError as error:
                raise Unavailable(f"Can't delete {error.filename}: {error.strerror}.") from error
            self._snapshot_store.removed()
            transcripts = await self._indexer.erase(sessions)
            for listener in self._listeners:
                await listener(named)
            for _, _, session_id in named:
                await self._presence.forget(session_id)
            # One that ended just now is still in presence, and is erased again later.
            shown = [name for _, _, name in named if self._sessions.peek(name)]
            done = [(agent, uuid) for agent, uuid, name in named if name not in shown]
            await self._retention_store.forget(done, done=True)
        return Forgotten(
            session_ids=[session_id for _, _, session_id in named],
            transcripts=transcripts,
            snapshots=sum(copies),
            live=list(filter(self._runs, shown)),
        )

    def _runs(self, session_id: str) -> bool:
        agent = self._sessions.peek(session_id)
        return bool(agent and agent.lifecycle.live and agent.lifecycle is not Lifecycle.UNKNOWN)

    def _agent_changed(self, _: Agent | None, agent: Agent) -> None:
        own = agent.agent, agent.sdk_uuid or agent.session_id
        if not agent.lifecycle.live and self._retention_store.is_forgotten(*own):
            self._ended.add(own)
            self._wake.set()

    async def _named(self, sessions: list[SessionKey]) -> list[ForgottenSession]:
        named: list[ForgottenSession] = []
        for agent in sorted({agent for agent, _ in sessions}):
            starts = {uuid: self._clock.now() for of, uuid in sessions if of == agent}
            ids = await self._sessions.identities.identify_many(agent, starts)
            named += (ForgottenSession(agent, uuid, session_id) for uuid, session_id in ids.items())
        return named

    def _stored(self, entry: IndexEntry) -> None:
        kept, sdk_uuid = self._retention_store.kept, entry.job.file.key[1]
        if entry.session_id in kept and sdk_uuid not in kept:
            self._due.add(sdk_uuid)
            self._wake.set()
        if self._unknown and entry.job.anew:
            self._due, self._unknown = self._due | self._unknown, set()
            self._wake.set()

    async def _keep(self, name: str) -> None:
        identity = None
        with contextlib.suppress(NotFound, Conflict):
            identity = await self._sessions.resolve(name)
        if identity is None or name not in identity.names:
            self._unknown.add(name)  # it may be in the backlog, or on another machine
            return
        await self._retention_store.keep(identity.names)
        await self._snapshot_store.keep(session_key(identity))
