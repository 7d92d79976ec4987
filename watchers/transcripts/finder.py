"""Finds the transcripts on disk, follows their changes, and tells the indexer.

Nothing is remembered of a file here: a survey compares each folder with what the index holds.

Only the most recent folders are watched (see `folders.py`). Another is watched again when one of
its sessions is resumed, or when its turn to be listed shows a change.
"""

import asyncio
import contextlib
import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.rounds import Rounds
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile, Key
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.system.watcher import FileWatcher
from agent_hub.watchers.transcripts.containers import Containers
from agent_hub.watchers.transcripts.folders import KnownFolder, KnownFolders
from agent_hub.watchers.transcripts.sources import (
    TICK_NS,
    Listing,
    Source,
    SourceFolder,
    identify_file,
    list_folder,
    status_of,
)

_FOLDERS_AT_ONCE = 16
# After each round of changes it rests this many times as long, which makes the next round larger.
_REST_FACTOR, _LEAST_REST, _MOST_REST = 4, 0.05, 0.4


class ArchivedCopies(Protocol):
    """The archive's copies, which stand in for the files that are gone."""

    async def take_over(self, gone: list[FoundFile]) -> list[FoundFile]: ...

    def offer(self, keys: Iterable[Key]) -> None: ...

    async def survey(self) -> None: ...


@dataclass(slots=True)
class _Findings:
    changed: list[FoundFile] = field(default_factory=list)
    gone: list[FoundFile] = field(default_factory=list)


class Finder:
    def __init__(
        self,
        index: Index,
        indexer: Indexer,
        watcher: FileWatcher,
        containers: Containers,
        work: WorkQueue,
        health: Health,
        clock: Clock,
        copies: Callable[[str, str], list[FoundFile]],
        archive: ArchivedCopies,
    ) -> None:
        """`copies` gives the plain files that may stand in for a session's deleted ones."""
        self._copies, self._containers, self._archive = copies, containers, archive
        self._work, self._clock = work, clock
        self._index, self._indexer = index, indexer
        self._health = health
        self._sources: list[Source] = []
        self._folders = KnownFolders(watcher, clock, self._touch)
        # The agent and the own id of each session that may be about to write to an old file.
        self._resumed: set[tuple[str, str]] = set()
        # Paths to look at, each with the folder that holds it; and folders to survey.
        self._touched: dict[str, SourceFolder] = {}
        self._unsurveyed: dict[str, SourceFolder] = {}
        self._in_progress = 0
        self._must_survey_archive = False
        self._started_ns = int(clock.now() * 1e9) - TICK_NS
        # Counts the requests for a whole survey, and those that have been met.
        self._asked = self._surveyed = 0
        self._wake, self._lock = asyncio.Event(), asyncio.Lock()
        # A path changed, which may be a transcript's. It comes at once, before the file is read.
        self.on_touched: Listeners[[str]] = Listeners()
        # A transcript changed or went while the daemon ran.
        self.on_changed: Listeners[[FoundFile]] = Listeners()
        self.on_removed: Listeners[[FoundFile]] = Listeners()
        # These differ from what the index holds, or are other files of a chat that it holds.
        self.on_found: Listeners[[list[FoundFile]]] = Listeners()
        # `find_new` is about to look, so any source that is missing must be added now.
        self.on_finding_new: Listeners[[]] = Listeners()
        containers.on_stale(self._wake.set)

    def add(self, source: Source) -> None:
        self._sources.append(source)
        self._unsurveyed |= {str(root): SourceFolder(source, str(root)) for root in source.roots}
        self._wake.set()

    def remove(self, source: Source) -> None:
        self._sources.remove(source)
        self.start_over()

    def start_over(self) -> None:
        """Survey all sources, and drop from the index whatever none of them holds."""
        self._asked += 1
        self._wake.set()

    def unplanned(self) -> int:
        """Count what is yet to be looked at."""
        waiting = len(self._touched) + len(self._unsurveyed) + len(self._resumed)
        waiting += self._in_progress
        return (
            waiting
            + self._containers.pending()
            + (self._asked != self._surveyed or self._must_survey_archive)
        )

    async def run(self) -> None:
        while True:
            started = self._clock.monotonic()
            self._wake.clear()
            await self.settle()
            rest = (self._clock.monotonic() - started) * _REST_FACTOR
            await self._clock.sleep(min(max(rest, _LEAST_REST), _MOST_REST))
            await self._wake.wait()

    async def check_unwatched(self, rounds: Rounds) -> None:
        """Keep the number of watches within its limit, and list a few other folders each round."""
        while True:
            await rounds.wait_next()
            self._folders.trim()
            if due := self._folders.unwatched.next_round():
                with contextlib.suppress(Unavailable):  # health says what hangs
                    for known in await self._select(KnownFolder.has_changed, due):
                        self._survey_soon(known.folder)

    def agent_changed(self, before: Agent | None, agent: Agent) -> None:
        """Watch a session's folders again when it is resumed, or begins a turn."""
        moved = before is None or before.lifecycle is not agent.lifecycle
        if moved and agent.lifecycle.live and any(self._folders.unwatched):
            self._resumed.add((agent.agent, agent.sdk_uuid or agent.session_id))
            self._wake.set()

    def expect(self, path: str) -> None:
        """Watch the folder of a transcript that presence has found, which may be a new file."""
        if self._folders.is_unwatched(folder := os.path.dirname(path)):
            self._survey_soon(self._folders.by_path[folder].folder)

    async def settle(self) -> None:
        """Hand the indexer every change that has been seen so far."""
        if not self.unplanned():
            return
        async with self._lock:
            for session in list(self._resumed):
                for file in await self._index.read(files.of_session, *session):
                    self.expect(file.transcript.path)
                self._resumed.remove(session)
            asked, touched, folders = self._asked, self._touched, list(self._unsurveyed.values())
            self._touched, self._unsurveyed = {}, {}
            self._in_progress = len(touched) + len(folders) + self._containers.pending()
            try:
                if asked != self._surveyed:
                    await self._survey_all()
                    self._surveyed, folders = asked, []
                await self._look(touched, folders)
                await self._look_in_containers()
                if self._must_survey_archive:  # only now is it known which originals are there
                    await self._archive.survey()
                    self._must_survey_archive = False
            except BaseException:
                self.start_over()  # what was in progress is found again
                raise
            finally:
                self._in_progress = 0

    async def find_new(self) -> None:
        """Find the files that are so new that their events have not come yet."""
        self.on_finding_new.notify()
        await self.settle()  # a folder that is being surveyed is not among the watched yet
        self._containers.mark_changed()
        folders = list(self._folders.by_path.values())
        for known in await self._select(KnownFolder.may_have_other_children, folders):
            self._survey_soon(known.folder)
        await self.settle()

    async def drop_missing(self, gone: list[FoundFile]) -> None:
        """Take these files as deleted, without waiting for their events."""
        await self._deliver(_Findings(gone=gone))
        await self.settle()

    async def current(self, held: list[FoundFile]) -> list[FoundFile | None]:
        """Give each transcript as it is now, or None if it is gone. May raise OSError."""
        if any(file.transcript.key for file in held):
            self._containers.mark_changed()
            with contextlib.suppress(Unavailable):  # with a full disk, a chat still opens
                await self.settle()
        return [
            self._containers.current(file) if file.transcript.key else _stat_again(file)
            for file in held
        ]

    async def _select(
        self, test: Callable[[KnownFolder], bool], folders: list[KnownFolder]
    ) -> list[KnownFolder]:
        what = "Looking for new transcripts"
        return await self._work.run("new", what, lambda: list(filter(test, folders)))

    def _survey_soon(self, folder: SourceFolder) -> None:
        self._unsurveyed[folder.path] = folder
        self._wake.set()

    async def _look_in_containers(self) -> None:
        found = await self._containers.changes()
        for file in found.live:
            self.on_touched.notify(file.transcript.location)
            self.on_changed.notify(file)
        await self._deliver(_Findings(found.changed, found.gone))

    async def _survey_all(self) -> None:
        await self._indexer.load()
        roots = [
            SourceFolder(source, str(root)) for source in self._sources for root in source.roots
        ]
        findings = _Findings(gone=await self._containers.start_over())
        visited = await self._survey(roots, findings, whole=True)
        self._folders.retain(visited)
        vanished = set(await self._index.read(files.folders)) - visited
        for held in await self._index.read(files.in_folders, vanished):
            findings.gone += filter(_is_no_archived_copy, held.values())
        for file in findings.changed:
            if file.stamp.mtime_ns >= self._started_ns:
                self.on_changed.notify(file)
        await self._deliver(findings)
        self._must_survey_archive = True

    async def _survey(
        self, folders: list[SourceFolder], findings: _Findings, *, whole: bool = False
    ) -> set[str]:
        """List and watch these folders, and the new or else all below them. Gives their paths."""
        visited: set[str] = set()
        listed: list[tuple[SourceFolder, Listing, bool]] = []
        while folders:
            batch, folders = folders[:_FOLDERS_AT_ONCE], folders[_FOLDERS_AT_ONCE:]
            visited.update(folder.path for folder in batch)
            for folder, listing, has_chat in await self._compare(batch, findings):
                folders += (one for one in listing.folders if whole or self._is_new(one, folder))
                if folder.source.origin is not CopyOrigin.HUB:  # only the hub writes there
                    listed.append((folder, listing, has_chat))
                if listing.mtime_ns is None and folder.level > 0 and not whole:
                    self.start_over()  # a folder went, with all below it
        self._folders.note(listed, whole=whole)
        return visited

    async def _compare(
        self, folders: list[SourceFolder], findings: _Findings
    ) -> list[tuple[SourceFolder, Listing, bool]]:
        """Add how folders differ from the index, and say of each whether it has a chat's file."""
        indexed = await self._index.read(files.in_folders, [folder.path for folder in folders])
        listings = await self._work.run(
            folders[0].path, f"Listing {folders[0].path}", lambda: list(map(list_folder, folders))
        )
        compared = []
        for folder, held, listing in zip(folders, indexed, listings, strict=True):
            self._health.skip(folder.path, listing.fault)
            if listing.fault:
                continue
            findings.gone += (file for path, file in held.items() if path not in listing.files)
            differing = [
                (path, stamp, folder.source)
                for path, stamp in listing.files.items()
                if path not in held or held[path].stamp != stamp
            ]
            findings.changed += (changed := await self._identify(differing))
            has_chat = any(not file.transcript.subagent for file in (*changed, *held.values()))
            compared.append((folder, listing, has_chat))
        return compared

    def _is_new(self, child: SourceFolder, parent: SourceFolder) -> bool:
        """Below a project's folder, the subfolders of its old sessions stay unwatched."""
        known = self._folders.by_path.get(child.path)
        return known is None or (known.watch is None and parent.level > 1)

    def _touch(self, folder: SourceFolder, child: Path) -> None:
        path = str(child)
        self._touched[path] = folder
        self.on_touched.notify(path)  # first, so that clients hear of it before any thread works
        self._wake.set()

    async def _look(self, touched: dict[str, SourceFolder], folders: list[SourceFolder]) -> None:
        statuses = await self._work.run(
            "changes", "Checking changed transcripts", lambda: [status_of(path) for path in touched]
        )
        findings, present = _Findings(), []
        for (path, folder), status in zip(touched.items(), statuses, strict=True):
            if status and stat.S_ISREG(status.st_mode):
                present.append((path, FileStamp.of(status), folder.source))
            elif not status and path in self._folders.by_path:
                self.start_over()  # a folder went, with all below it
            elif status and stat.S_ISDIR(status.st_mode):
                with contextlib.suppress(Exception):  # its survey says what is wrong
                    folders += filter(None, [folder.child(path)])
            elif held := await self._index.read(files.at_path, path):
                findings.gone.append(held)
            else:
                self._health.skip(path, None)
        findings.changed += await self._identify(present)
        await self._survey(folders, findings)
        for file in findings.changed:  # a session's subagents are in the folder of the same name
            if self._folders.is_unwatched(own := os.path.splitext(file.transcript.path)[0]):
                self._survey_soon(self._folders.by_path[own].folder)
        for file in (*findings.changed, *findings.gone):
            self.on_changed.notify(file)
        await self._deliver(findings)

    async def _identify(self, found: list[tuple[str, FileStamp, Source]]) -> list[FoundFile]:
        if not found:
            return []
        identified = []
        answers = await self._work.run(
            found[0][0],
            f"Identifying {found[0][0]}",
            lambda: [identify_file(*one) for one in found],
        )
        for (path, _, source), answer in zip(found, answers, strict=True):
            if isinstance(answer, FoundFile):
                identified.append(await source.adopt(answer) if source.adopt else answer)
            elif answer is not None and not isinstance(answer, FileNotFoundError):
                self._health.skip(path, f"its adapter can't tell what it is: {answer!r}")
        return identified

    async def _deliver(self, findings: _Findings) -> None:
        try:
            await self._indexer.update(findings.changed)
        finally:
            self.on_found.notify(findings.changed)
        if findings.gone:
            sessions = {file.key[:2] for file in findings.gone}
            lost = await self._archive.take_over(findings.gone)
            await self._indexer.drop([file.transcript for file in lost])
            self._archive.offer(file.key for file in lost)
            for file in lost:
                self.on_removed.notify(file)
            copies = await self._work.run(
                "copies", "Looking for snapshots", lambda: [self._copies(*own) for own in sessions]
            )
            await self._indexer.update(file for each in copies for file in each)
            # Another copy that was passed over may lie beside it, such as a compressed one.
            for folder in {os.path.dirname(file.transcript.path) for file in findings.gone}:
                if known := self._folders.by_path.get(folder):
                    self._survey_soon(known.folder)


def _is_no_archived_copy(file: FoundFile) -> bool:
    return file.origin is not CopyOrigin.ARCHIVE or not os.path.exists(file.transcript.path)


def _stat_again(file: FoundFile) -> FoundFile | None:
    if file.origin is CopyOrigin.ARCHIVE:
        return file
    try:
        return replace(file, stamp=FileStamp.of(os.stat(file.transcript.path)))
    except FileNotFoundError:
        return None
