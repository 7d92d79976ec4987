"""Finding and following a live session's transcript, and its subagents'."""

import asyncio
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_hub.daemon.presence.evidence import Subject, Turn
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.agents.claude.turn import TurnTracker
from agent_hub.watchers.formats.follower import Follower
from agent_hub.watchers.system.watcher import Watch

_MAX_KEY = 200


def project_key(cwd: str) -> str:
    """Name the folder of a project's transcripts. Claude Code shortens one that is very long."""
    return re.sub(r"[^A-Za-z0-9]", "-", cwd)


class LiveTranscript:
    def __init__(self, context: AdapterContext, uuid: str) -> None:
        self._context, self._subject = context, Subject(context.agent, uuid)
        self._name = f"{uuid}.jsonl"
        self._process_start = 0.0
        self._path: Path | None = None
        self._main: TurnTracker | None = None
        self._lines_reported = 0
        self._subagents: dict[Path, Turn] = {}
        self._followers: dict[Path, Follower[TurnTracker]] = {}
        self._watches: dict[Path, Watch] = {}
        # New subagents' files are read one after another, as there may be hundreds at once.
        self._unread: dict[Path, None] = {}
        self._next_read: asyncio.Handle | None = None

    def look(self, cwd: str | None, process_start: float | None) -> None:
        """Search for the file unless it is found. It does not exist before the first prompt."""
        if process_start and process_start > self._process_start:
            self._process_start = process_start
            self._report()
        if self._is_found():
            return
        # The folder's name is only a guess: long ones get a hash, and settings can move it.
        key = project_key(cwd or "")
        for home in self._context.homes:
            projects = home / "projects"
            if 0 < len(key) <= _MAX_KEY:
                self.expect(projects / key)
            for name in () if self._is_found() else _names(projects):
                is_shortened = len(key) > _MAX_KEY and name.startswith(key[:_MAX_KEY])
                if is_shortened or os.path.exists(f"{projects}/{name}/{self._name}"):
                    self.expect(projects / name)

    def expect(self, folder: Path) -> None:
        """Follow the transcript if it is in this folder, or turns up there."""
        path = folder / self._name
        if not self._is_found() and path not in self._watches:
            follower = self._followers[path] = Follower(
                path,
                lambda from_start: TurnTracker(from_start=from_start),
                lambda tracker: self._main_changed(path, tracker),
            )
            self._watches[path] = self._context.watcher.watch_file(path, follower.read)

    def close(self) -> None:
        if self._next_read:
            self._next_read.cancel()
        for watch in self._watches.values():
            watch.close()
        for follower in self._followers.values():
            follower.close()

    def _is_found(self) -> bool:
        """A file without messages may be a stub, with the transcript in another folder."""
        return self._main is not None and self._main.has_messages

    def _main_changed(self, path: Path, tracker: TurnTracker | None) -> None:
        if tracker is None:
            if path == self._path:
                self._path = self._main = None
                self._context.sessions.withdraw(str(path))
                self.look(None, None)  # it may have moved
            return
        if tracker is self._main and tracker.lines_that_count == self._lines_reported:
            return
        if self._path not in (None, path):
            if self._is_found() and not tracker.has_messages:
                return
            self._context.sessions.withdraw(str(self._path))
        self._path, self._main, self._lines_reported = path, tracker, tracker.lines_that_count
        if tracker.has_delegated:
            folder = path.with_suffix("") / "subagents"
            if folder not in self._watches:
                self._watches[folder] = self._context.watcher.watch(folder, self._subagent_file)
        self._report()

    def _subagent_file(self, path: Path) -> None:
        if path in self._followers:
            self._followers[path].read()
        elif path.suffix == ".jsonl":
            self._unread[path] = None
            if self._next_read is None:
                self._read_next(None)

    def _read_next(self, current: Follower[TurnTracker] | None) -> None:
        """Start on the next new file once the current one has been read to its end."""
        if current is None or not current.is_behind:
            if not self._unread:
                self._next_read = None
                return
            path, _ = self._unread.popitem()
            current = self._followers[path] = Follower(
                path, lambda _: TurnTracker(subagent=True), partial(self._subagent_changed, path)
            )
            current.read()
        self._next_read = asyncio.get_running_loop().call_soon(self._read_next, current)

    def _subagent_changed(self, path: Path, tracker: TurnTracker | None) -> None:
        self._subagents[path] = tracker.turn() if tracker else Turn()
        if not self._unread:
            self._report()

    def _report(self) -> None:
        if self._main is None:
            return
        turn = self._main.turn(self._process_start)
        if subagents := self._subagents.values():
            edits = sorted((e for t in (turn, *subagents) for e in t.edits), key=lambda e: e[1])
            turn = replace(turn, edits=tuple(dict(edits).items()))
            # The call that runs, or that waits for permission, may be a subagent's.
            busiest = max(subagents, key=lambda other: (other.activity is not None, other.at))
            own = turn.open_calls > turn.subagents or turn.waiting_for
            if turn.subagents and busiest.activity and not own:
                turn = replace(turn, activity=busiest.activity)
        self._context.sessions.report(str(self._path), self._subject, turn)


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
