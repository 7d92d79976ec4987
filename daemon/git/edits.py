"""Keeping track of sessions' edits, and telling each Agent of its collisions.

Git is asked only about files that two live sessions have both edited, and only when one of them
edits such a file again or a watched file says that the answer may have changed.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.git import collisions
from agent_hub.daemon.git.collisions import FileEdit
from agent_hub.daemon.git.store import GitStore
from agent_hub.daemon.presence.agent import Agent, Collision
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

# One commit changes several watched files, and an agent's edits come in runs.
_GATHER_SECONDS = 0.05
# One job may run several git commands, each of which is killed after 20 s.
GIT_LIMITS = Limits(seconds=30, threads_per_key=4)


class Checkouts(Protocol):
    """The working trees on disk. All but `watch` block."""

    def place(self, session_id: str, files: Mapping[str, float]) -> list[FileEdit]:
        """Turn absolute paths, each with its time, into edits."""

    def uncommitted(self, worktree: str, paths: Iterable[str], since: float) -> dict[str, float]:
        """Map each of the files that differs from HEAD to when its committed content was stored."""

    def files_to_watch(self, worktree: str, paths: Iterable[str]) -> set[str]:
        """List the files that change whenever the answer of `uncommitted` does."""

    def watch(self, file: str, callback: Callable[[], None]) -> Callable[[], None]:
        """Call back at each change. Returns what ends the watch."""


@dataclass(slots=True)
class _SharedCheckout:
    """A checkout in which live sessions have edited the same files."""

    edits: set[FileEdit] = field(default_factory=set)
    pending: list[FileEdit] = field(default_factory=list)
    stale: bool = True
    watches: dict[str, Callable[[], None]] = field(default_factory=dict)


class EditTracker:
    def __init__(
        self,
        *,
        sessions: Sessions,
        notes: SessionNotes,
        store: GitStore,
        checkouts: Checkouts,
        health: Health,
        queue: WorkQueue,
        clock: Clock,
    ) -> None:
        self.queue, self._clock = queue, clock
        self.store, self._notes = store, notes
        self._sessions, self._checkouts, self._health = sessions, checkouts, health
        # What is stored already for each session in memory, by absolute path.
        self._stored: dict[str, dict[str, float]] = {}
        self._unstored: set[str] = set()
        self._merged: dict[str, str] = {}
        self._shared: dict[str, _SharedCheckout] = {}
        self._annotated: dict[str, list[Collision]] = {}
        self._wake, self._storing = asyncio.Event(), asyncio.Lock()

    def start(self) -> None:
        sessions = self._sessions
        self._unstored |= {agent.session_id for agent in sessions.recent()}
        sessions.on_edits(self._edited)
        sessions.on_change(self._changed)
        sessions.on_reaped(lambda identity, _: self._stored.pop(identity.session_id, None))
        sessions.identities.on_merge(lambda former, kept: self._merge(former, kept.session_id))

    async def pending(
        self, session_ids: Collection[str], worktree: str | None = None
    ) -> list[FileEdit]:
        """List what these sessions, live or not, have edited and nobody has committed."""
        await self.catch_up()
        found = []
        for each, edits in _by_worktree(await self.store.edits_by(session_ids)).items():
            if worktree in (None, each):
                found += await self._pending(each, edits)
        return found

    async def renew(self, edits: Collection[FileEdit]) -> None:
        """Store later times for edits that a commit of their file left out."""
        if edits:
            await self.store.add_edits(edits)
            self._wake.set()

    async def catch_up(self) -> None:
        """Store every edit that has been reported."""
        async with self._storing:
            for former in list(self._merged):
                await self.store.rename(former, self._merged[former])
                del self._merged[former]
            while self._unstored:
                session_id = self._unstored.pop()
                try:
                    await self._store(session_id)
                except BaseException:
                    self._unstored.add(session_id)
                    raise

    async def run(self) -> None:
        while True:
            self._wake.clear()
            await self.catch_up()
            await self._review()
            await self._wake.wait()
            await self._clock.sleep(_GATHER_SECONDS)

    async def _store(self, session_id: str) -> None:
        files, stored = self._sessions.edits(session_id), self._stored.get(session_id, {})
        if changed := {file: at for file, at in files.items() if stored.get(file) != at}:
            what = f"Finding the repository of {min(changed)}"
            edits = await self.queue.run(
                session_id, what, self._checkouts.place, session_id, changed
            )
            await self.store.add_edits(edits)
            if self._sessions.peek(session_id):
                self._stored[session_id] = files

    async def _review(self) -> None:
        live = [agent.session_id for agent in self._sessions.live()]
        contested = _by_worktree(await self.store.contested(live))
        for worktree in self._shared.keys() - contested.keys():
            self._watch(self._shared.pop(worktree), set())
            self._health.skip(worktree, None)
        async with asyncio.TaskGroup() as checks:  # side by side, as one checkout's git may hang
            for worktree, edits in contested.items():
                shared = self._shared.setdefault(worktree, _SharedCheckout())
                if shared.stale or shared.edits != edits:
                    checks.create_task(self._check(worktree, shared, edits))
        self._annotate()

    def _annotate(self) -> None:
        found: defaultdict[str, list[Collision]] = defaultdict(list)
        for _, shared in sorted(self._shared.items()):
            for session_id, theirs in collisions.among(shared.pending).items():
                found[session_id] += theirs
        for session_id in found.keys() | self._annotated.keys():
            if found.get(session_id) != self._annotated.get(session_id):
                self._notes.annotate(session_id, collisions=found.get(session_id))
        self._annotated = dict(found)

    async def _check(self, worktree: str, shared: _SharedCheckout, edits: set[FileEdit]) -> None:
        shared.edits, paths = edits, {edit.path for edit in edits}
        try:
            # Watched before git is asked, so that a commit in between is not missed.
            what = f"`git symbolic-ref` in {worktree}"
            find = self._checkouts.files_to_watch
            self._watch(shared, await self.queue.run(worktree, what, find, worktree, paths))
            shared.stale = False
            shared.pending = await self._pending(worktree, edits)
        except HubError as error:
            shared.pending = []
            self._health.skip(worktree, f"collisions can't be checked: {error}")
        else:
            self._health.skip(worktree, None)
            self._annotate()

    async def _pending(self, worktree: str, edits: set[FileEdit]) -> list[FileEdit]:
        paths, since = {edit.path for edit in edits}, min(edit.at for edit in edits)
        what = f"`git status` in {worktree}"
        uncommitted = await self.queue.run(
            worktree, what, self._checkouts.uncommitted, worktree, paths, since
        )
        return collisions.pending(edits, uncommitted)

    def _watch(self, shared: _SharedCheckout, files: set[str]) -> None:
        def changed() -> None:
            shared.stale = True
            self._wake.set()

        for file in shared.watches.keys() - files:
            shared.watches.pop(file)()
        for file in files - shared.watches.keys():
            shared.watches[file] = self._checkouts.watch(file, changed)

    def _edited(self, session_id: str) -> None:
        self._unstored.add(session_id)
        self._wake.set()

    def _changed(self, before: Agent | None, after: Agent) -> None:
        if before is None or before.lifecycle.live != after.lifecycle.live:
            self._edited(after.session_id)

    def _merge(self, former: str, session_id: str) -> None:
        self._merged[former] = session_id
        self._stored.pop(former, None)
        self._unstored.discard(former)
        self._edited(session_id)


def _by_worktree(edits: Iterable[FileEdit]) -> dict[str, set[FileEdit]]:
    groups: defaultdict[str, set[FileEdit]] = defaultdict(set)
    for edit in edits:
        groups[edit.worktree].add(edit)
    return groups
