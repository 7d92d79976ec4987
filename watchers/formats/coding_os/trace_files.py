"""Every session's trace files: reading them, announcing their growth, and deleting old ones."""

import asyncio
import contextlib
from collections.abc import Callable

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.retention_store import referred_sessions
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.store.database import Database
from agent_hub.daemon.trace.model import EventLog, TraceNotice
from agent_hub.daemon.trace.retention import expired
from agent_hub.watchers.formats.coding_os import traces
from agent_hub.watchers.formats.coding_os.layout import StateFolders, state_folders
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.watcher import FileWatcher

NOTICE_SECONDS = 0.25
# The live sessions and the tasks are read first.
FIRST_CLEARING_SECONDS = 10
CLEARING_SECONDS = 6 * 3600


class TraceFiles:
    def __init__(
        self,
        *,
        home: Home,
        db: Database,
        sessions: Sessions,
        projects: Projects,
        watcher: FileWatcher,
        bus: Bus,
        is_watched: Callable[[], bool],
        queue: WorkQueue,
        clock: Clock,
    ) -> None:
        """`is_watched` tells whether any client listens for events."""
        self._home, self._db, self._sessions, self._projects = home, db, sessions, projects
        self._watcher, self._bus, self._is_watched = watcher, bus, is_watched
        self._queue, self._clock = queue, clock

    async def read(self, identity: Identity, project: str | None) -> EventLog:
        """A session whose project is not known, such as one with only a record, may be in any."""
        projects = [project] if project else [None, *self._projects.active.roots()]

        def read() -> EventLog:
            folders = dict.fromkeys(f for each in projects for f in state_folders(self._home, each))
            return traces.read_events(traces.trace_files(list(folders), identity.names))

        what = f"Reading the trace files of {identity.session_id}"
        return await self._queue.run(project or "", what, read)

    async def delete(self, session_ids: list[str]) -> None:
        """Delete these sessions' traces from the hub's home, since those hold command lines."""
        names = [
            name for each in session_ids for name in (await self._sessions.resolve(each)).names
        ]
        await self._delete_files(names)

    async def announce_growth(self) -> None:
        """Send one notice for all that a session's trace gained in a short while."""
        grown: set[str] = set()
        news = asyncio.Event()

        def grew(name: str) -> None:
            if self._is_watched():
                grown.add(name)
                news.set()

        folders = StateFolders(
            self._home,
            self._projects,
            self._watcher,
            lambda folder, _: traces.TraceWatch(self._watcher, folder, grew),
        )
        with contextlib.closing(folders):
            while await news.wait():
                news.clear()
                names = list(grown)
                grown.clear()
                for session_id in filter(None, {await self._session_id(name) for name in names}):
                    self._bus.publish(TraceNotice(session_id=session_id))
                await self._clock.sleep(NOTICE_SECONDS)

    async def delete_expired(self) -> None:
        """Delete the old traces in the hub's home, where the hooks add to them without end."""
        await self._clock.sleep(FIRST_CLEARING_SECONDS)
        while True:
            root = self._home.root
            what = f"Listing the trace files in {root}"
            stored = await self._queue.run(str(root), what, traces.stored_traces, root)
            referred = await referred_sessions(self._db)
            unneeded = [each for each in stored if not await self._is_needed(each.name, referred)]
            old = expired(unneeded, self._clock.now())
            await self._delete_files(old)
            await self._clock.sleep(CLEARING_SECONDS)

    async def _delete_files(self, names: list[str]) -> None:
        root = self._home.root
        what = f"Deleting trace files in {root}"
        await self._queue.run(str(root), what, traces.delete_traces, root, names)

    async def _session_id(self, name: str) -> str | None:
        found = self._sessions.peek(name) or await self._identity(name)
        return found.session_id if found else None

    async def _identity(self, name: str) -> Identity | None:
        """Find a session by a whole id, since a file's name is never the start of one."""
        try:
            identity = await self._sessions.resolve(name)
        except (NotFound, Conflict):
            return None
        return identity if name in identity.names else None

    async def _is_needed(self, name: str, referred: set[str]) -> bool:
        """Tell whether a task refers to the session of this id, or it is live."""
        identity, agent = await self._identity(name), self._sessions.peek(name)
        names = identity.names if identity else [name]
        return not referred.isdisjoint(names) or (agent is not None and agent.lifecycle.live)
