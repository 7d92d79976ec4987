"""Copilot's presence: the lock that a process puts in a session's folder, and the events there.

A session that is resumed gets a new lock in its old folder, so every session's folder is watched.
Only the events of a session that is or was just held are followed.
"""

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from agent_hub.watchers.agents.copilot.answer_hook import holds_folder
from agent_hub.watchers.agents.copilot.events import (
    EVENTS_FILE,
    STATE_FOLDER,
    WORKSPACE_FILE,
    read_workspace,
)
from agent_hub.watchers.agents.copilot.turn import EventFold
from agent_hub.watchers.sdk import (
    AdapterContext,
    Agent,
    Doing,
    Follower,
    Identity,
    Process,
    Status,
    Subject,
    WaitingFor,
    Watch,
)

_LOCK = re.compile(r"inuse\.([1-9]\d{0,8})\.lock")
_CLOSED = "Copilot closed it"


class _HeldSession:
    """A session that a process holds, or held a moment ago."""

    def __init__(self, context: AdapterContext, folder: Path) -> None:
        self._sessions, self._folder = context.sessions, folder
        self._subject = Subject(context.agent, folder.name)
        self.workspace = read_workspace(folder)
        # The time of each lock, by its process.
        self.locks: dict[int, float] = {}
        # The answer hooks that hold back one of its calls.
        self.hooks: set[int] = set()
        self._tracker: EventFold | None = None
        self.follower = Follower(folder / EVENTS_FILE, EventFold, self._events_changed)

    def report_lock(self, pid: int, *, shared: bool) -> None:
        at = self.locks[pid]
        status = Status(
            Process(pid, ran_at=at), at, shared=shared, cwd=self.workspace.cwd, started_at=at
        )
        self._sessions.report(str(self._folder / f"inuse.{pid}.lock"), self._subject, status)

    def report_turn(self) -> None:
        source = str(self._folder / EVENTS_FILE)
        if self._tracker is None:
            self._sessions.withdraw(source)
            return
        turn = self._tracker.turn()
        turn = replace(turn, title=self.workspace.name or turn.title)
        self.hooks = set(filter(psutil.pid_exists, self.hooks))
        if self.hooks and (turn.doing is Doing.WORKING or turn.subagents):
            turn = replace(turn, doing=Doing.WAITING, waiting_for=WaitingFor.PERMISSION)
        self._sessions.report(source, self._subject, turn)

    def _events_changed(self, tracker: EventFold | None) -> None:
        self._tracker = tracker
        self.report_turn()


class CopilotPresence:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._roots = [home / STATE_FOLDER for home in context.homes]
        self._watches: dict[str, Watch] = {}
        self._held: dict[Path, _HeldSession] = {}
        # The sessions that the hub has resumed and that have no lock yet, by their process's pid.
        self._resumed: dict[int, tuple[Subject, Status]] = {}

    async def run(self, ready: Callable[[], None]) -> None:
        context, watcher = self._context, self._context.watcher
        closers = [context.sessions.on_reaped(self._reaped)]
        try:
            for root in self._roots:
                for lock in await context.work.run(str(root), f"Listing {root}", _locks, root):
                    self._session_folder(lock.parent)
                closers.append(watcher.watch(root, self._session_folder, bulk=True).close)
            closers.append(watcher.watch(holds_folder(context.home.socket), self._hook_file).close)
            closers.append(context.sessions.on_change(self._changed))
            for agent in context.sessions.live():
                self._changed(None, agent)
            ready()
            await asyncio.Event().wait()
        finally:
            for close in closers:
                close()
            while self._watches:
                self._watches.popitem()[1].close()
            while self._held:
                self._held.popitem()[1].follower.close()

    def resumed(self, sdk_uuid: str, cwd: str, process: Process) -> None:
        """Copilot locks a resumed session only at its next prompt, so this stands in until then."""
        now, subject = self._context.clock.now(), Subject(self._context.agent, sdk_uuid)
        # With no lock to leave behind, its end counts as a clean one.
        status = Status(process, now, withdrawn=True, cwd=cwd, started_at=now)
        self._resumed[process.pid] = (subject, status)
        self._context.sessions.report(f"copilot resumed {sdk_uuid}", subject, status)

    def _end_resume(self, pid: int, sdk_uuid: str) -> None:
        """Let a new lock speak for its process, which npm's launcher may have started."""
        pids = [pid]
        with contextlib.suppress(psutil.Error):
            pids.append(psutil.Process(pid).ppid())
        for subject, status in filter(None, (self._resumed.pop(each, None) for each in pids)):
            source = f"copilot resumed {subject.sdk_uuid}"
            if subject.sdk_uuid == sdk_uuid:
                self._context.sessions.retract(source, subject)
            else:
                self._context.sessions.report(source, subject, replace(status, released=_CLOSED))

    def _session_folder(self, folder: Path) -> None:
        name = str(folder)
        if folder.name.startswith(".") or not folder.is_dir():
            if watch := self._watches.pop(name, None):
                for pid in list(self._held[folder].locks) if folder in self._held else ():
                    self._lock(folder / f"inuse.{pid}.lock", pid)
                watch.close()
        elif name not in self._watches:
            self._watches[name] = self._context.watcher.watch(folder, self._file)

    def _file(self, path: Path) -> None:
        session = self._held.get(path.parent)
        if session and path.name == EVENTS_FILE:
            session.follower.read()
        elif session and path.name == WORKSPACE_FILE:
            before, now = session.workspace, read_workspace(path.parent)
            if now.cwd and now != before:
                session.workspace = now
                session.report_turn()
                for pid in session.locks if now.cwd != before.cwd else ():
                    self._report_locks(pid)
        elif found := _LOCK.fullmatch(path.name):
            self._lock(path, int(found[1]))

    def _lock(self, path: Path, pid: int) -> None:
        folder, session = path.parent, self._held.get(path.parent)
        try:
            at = path.stat().st_mtime
        except OSError:
            if session and session.locks.pop(pid, None):
                session.follower.read()
                self._release(path)
        else:
            if session is None:
                session = self._held[folder] = _HeldSession(self._context, folder)
                session.follower.read()
            session.locks[pid] = at
            self._end_resume(pid, folder.name)
        self._report_locks(pid)

    def _report_locks(self, pid: int) -> None:
        """Its terminal shows one of a process's sessions, and no file tells which."""
        holding = [session for session in self._held.values() if pid in session.locks]
        began = 0.0
        if len(holding) > 1:  # a lock that was left by a killed process may have the same pid
            with contextlib.suppress(psutil.Error):
                began = psutil.Process(pid).create_time() - 2
        shared = began > 0 and sum(session.locks[pid] >= began for session in holding) > 1
        for session in holding:
            session.report_lock(pid, shared=shared)

    def _release(self, lock: Path) -> None:
        """A lock goes at a clean exit, and at `/clear`, after which its process runs on."""
        sessions, subject = self._context.sessions, Subject(self._context.agent, lock.parent.name)
        if isinstance(said := sessions.said(str(lock)), Status) and said.released is None:
            now = self._context.clock.now()
            sessions.report(str(lock), subject, replace(said, released=_CLOSED, at=now))
        else:
            sessions.withdraw(str(lock))

    def _changed(self, _: Agent | None, agent: Agent) -> None:
        """End a session whose lock went while the hub was down."""
        if agent.agent == self._context.agent and agent.sdk_uuid and agent.lifecycle.live:
            for root in self._roots:
                lock = root / agent.sdk_uuid / f"inuse.{agent.pid}.lock"
                if lock.parent in self._held:
                    continue
                if agent.pid and lock.exists():  # it was resumed just as its last run was dropped
                    self._lock(lock, agent.pid)
                else:
                    self._release(lock)

    def _hook_file(self, path: Path) -> None:
        uuid, _, pid = path.name.rpartition(".")
        if not (pid.isdecimal() and len(pid) < 10):
            return
        if not psutil.pid_exists(int(pid)):  # a hook that is killed leaves its file
            with contextlib.suppress(OSError):
                path.unlink()
        for root in self._roots:
            if session := self._held.get(root / uuid):
                (session.hooks.add if path.exists() else session.hooks.discard)(int(pid))
                session.report_turn()

    def _reaped(self, identity: Identity, _: list[str]) -> None:
        if identity.agent == self._context.agent and identity.sdk_uuid:
            for root in self._roots:
                if session := self._held.pop(root / identity.sdk_uuid, None):
                    session.follower.close()


def _locks(root: Path) -> list[Path]:
    return list(root.glob("*/inuse.*.lock"))
