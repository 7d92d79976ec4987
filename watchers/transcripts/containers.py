"""Follows the files that hold many conversations each, and finds which of those have changed."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile
from agent_hub.watchers.system.watcher import FileWatcher
from agent_hub.watchers.transcripts.sources import status_of

# A commit to an SQLite database may change only its write-ahead log.
_LOG_SUFFIX = "-wal"
# A commit becomes visible only after its last write to the file, and gives no event then.
_RECHECK_SECONDS = 0.5
_RETRY_SECONDS = 5.0


@dataclass(eq=False, slots=True)
class _Container:
    agent: str
    path: str
    provider: ContainerProvider
    # Each conversation by key, as last listed. None until it has been compared with the index.
    known: dict[str, FoundFile] | None = None
    # The stamps of the file and its log at the last listing.
    stamps: list[FileStamp | None] = field(default_factory=list)
    recheck: Timer | None = None

    def current_stamps(self) -> list[FileStamp | None]:
        statuses = map(status_of, (self.path, self.path + _LOG_SUFFIX))
        return [FileStamp.of(status) if status and status.st_size else None for status in statuses]

    def conversations(self) -> dict[str, FoundFile]:
        listed = {}
        for one in (
            self.provider.conversations(Path(self.path)) if os.path.exists(self.path) else ()
        ):
            if not one.key:
                raise ValueError(f"the conversation {one.sdk_uuid} has no key")
            names = (str(one.sdk_uuid), str(one.subagent), str(one.key))
            updated_ns = min(max(int(one.updated_at * 1e9), 0), 2**63 - 1)
            stamp = FileStamp(0, int(one.size), updated_ns, str(one.revision))
            transcript = Transcript(self.path, *names)
            listed[transcript.key] = FoundFile(self.agent, transcript, CopyOrigin.AGENT, stamp)
        return listed


@dataclass(slots=True)
class ContainerChanges:
    changed: list[FoundFile] = field(default_factory=list)
    gone: list[FoundFile] = field(default_factory=list)
    # Those of both lists that changed while the daemon was watching.
    live: list[FoundFile] = field(default_factory=list)


class Containers:
    def __init__(
        self, index: Index, watcher: FileWatcher, work: WorkQueue, health: Health, clock: Clock
    ) -> None:
        self._index, self._watcher, self._work = index, watcher, work
        self._health, self._clock = health, clock
        self._all: dict[tuple[str, str], _Container] = {}
        self._stale: set[_Container] = set()
        # A container needs to be listed again.
        self.on_stale: Listeners[[]] = Listeners()

    def add(self, agent: str, path: str, provider: ContainerProvider) -> None:
        container = self._all[agent, path] = _Container(agent, path, provider)
        self._mark(container)
        for watched in (path, path + _LOG_SUFFIX):
            self._watcher.watch_file(watched, lambda _: self._mark(container))

    def pending(self) -> int:
        return len(self._stale)

    def mark_changed(self) -> None:
        """Mark the containers whose events may not have come yet."""
        for container in self._all.values():
            if container.recheck or container.current_stamps() != container.stamps:
                self._mark(container)

    def current(self, file: FoundFile) -> FoundFile | None:
        """Give a conversation as it was last listed, or None if it is gone."""
        container = self._all.get((file.agent, file.transcript.path))
        if container is None:
            return None
        return file if container.known is None else container.known.get(file.transcript.key)

    async def start_over(self) -> list[FoundFile]:
        """Compare all with the index anew. Gives what it holds of containers that are not ours."""
        for container in self._all.values():
            container.known = None
            self._stale.add(container)
        dropped = set(await self._index.read(files.containers)) - self._all.keys()
        held = [await self._index.read(files.in_container, *each) for each in dropped]
        return [file for each in held for file in each.values()]

    async def changes(self) -> ContainerChanges:
        """List the marked containers, and give what differs from their last listing."""
        found, stale, self._stale = ContainerChanges(), self._stale, set()
        for container in stale:
            if (listed := await self._list(container)) is None:
                continue
            known = container.known
            if known is None:
                known = await self._index.read(files.in_container, container.agent, container.path)
            changed = [
                file
                for key, file in listed.items()
                if key not in known or known[key].stamp != file.stamp
            ]
            gone = [file for key, file in known.items() if key not in listed]
            found.changed += changed
            found.gone += gone
            if container.known is not None:
                found.live += changed + gone
            container.known = listed
        return found

    async def _list(self, container: _Container) -> dict[str, FoundFile] | None:
        path, before = container.path, container.stamps
        container.stamps = container.current_stamps()
        try:
            listed = await self._work.run(
                path, f"Listing the chats in {path}", container.conversations
            )
        except Exception as error:
            self._health.skip(path, f"its adapter can't list the chats in it: {error}")
            self._recheck(container, _RETRY_SECONDS)
            return None
        self._health.skip(path, None)
        if container.stamps != before:
            self._recheck(container, _RECHECK_SECONDS)
        return listed

    def _recheck(self, container: _Container, seconds: float) -> None:
        def due() -> None:
            container.recheck = None
            self._mark(container)

        if container.recheck:
            container.recheck.cancel()
        container.recheck = self._clock.call_later(seconds, due)

    def _mark(self, container: _Container) -> None:
        self._stale.add(container)
        self.on_stale.notify()
