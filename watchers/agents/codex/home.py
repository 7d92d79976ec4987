"""Evidence on the live threads of one `CODEX_HOME`.

The lock ties a thread to a process, the rollout says where its turn stands, and the shared daemon,
where it runs, says what the thread does right now. Hooks report by themselves, through records.

Codex removes a lock's file when it closes the thread, and a kill leaves it behind. That alone
tells an end from a death. A later Codex sweeps such files away, which must not look like an end.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from agent_hub.watchers.agents.codex import control
from agent_hub.watchers.agents.codex.clients import Viewer
from agent_hub.watchers.agents.codex.locks import find_holders
from agent_hub.watchers.agents.codex.rollout import THREAD_ID, thread_of
from agent_hub.watchers.agents.codex.thread import Thread
from agent_hub.watchers.agents.codex.turn import TurnReader
from agent_hub.watchers.formats.fields import string
from agent_hub.watchers.sdk import (
    AdapterContext,
    Liveness,
    Status,
    Subject,
    Tail,
    Watch,
    decode,
    one_line,
)

MAX_THREADS = 1000
MAX_NAMES = 10_000
# The file is made before it is locked, so an unheld one is tried again after these pauses.
_RETRY_SECONDS = (0.05, 0.3, 2.0)
# A subagent's lock looks like any other until its rollout is there.
_SUBAGENT_SECONDS = 2.0
# Going back to an earlier prompt closes the thread and opens it again, which is no end.
_REOPEN_SECONDS = 3.0
_RECONNECT_SECONDS = (0.2, 1.0, 5.0, 30.0)
_NAMES_BYTES = 1024 * 1024
_Value = TypeVar("_Value")


class HomeThreads:
    def __init__(self, context: AdapterContext, daemon: control.SharedDaemon) -> None:
        self.folder, self._daemon = daemon.home, daemon
        self._context, self._sessions = context, context.sessions
        self._threads: dict[str, Thread] = {}
        self._watches: list[Watch] = []
        # Whose holder to look for, whose rollout to read, and who has left since the last step.
        self._unheld: set[Thread] = set()
        self._unread: set[Thread] = set()
        self._closed: list[Thread] = []
        self._wake, self._daemon_may_run = asyncio.Event(), asyncio.Event()
        # The daemon may speak of a thread before the event of its lock arrives.
        self._early: dict[str, tuple[control.ThreadState, control.ThreadDescription | None]] = {}
        self._names: dict[str, str] = {}
        self._names_tail: Tail | None = None
        self._names_watch: Watch | None = None
        # The threads whose state comes from the shared daemon, and who shows each.
        self._spoken_of: set[str] = set()
        self._viewers: dict[str, Viewer] = {}

    def thread(self, thread_id: str) -> Thread | None:
        return self._threads.get(thread_id)

    async def open(self) -> None:
        watch = self._context.watcher.watch(self.folder / "thread-writer-locks", self._lock_changed)
        self._watches.append(watch)
        self._context.processes.on_exit(self._exited)
        await self._step()
        for thread in self._threads.values():
            if thread.holder is None:
                self._left_behind(thread)

    def close(self) -> None:
        for watch in self._watches:
            watch.close()
        while self._threads:
            self._threads.popitem()[1].close()

    async def follow_files(self) -> None:
        while True:
            await self._wake.wait()
            await self._step()

    # Events

    def _lock_changed(self, lock: Path, *, wait: bool = True) -> None:
        if lock.suffix != ".lock" or not THREAD_ID.fullmatch(lock.stem):
            return
        thread, inode = self._threads.get(lock.stem), _inode(lock)
        later = asyncio.get_running_loop().call_later
        if thread and thread.holder:
            if inode == thread.holder.inode:
                if not wait:  # a file that is made again may get the same inode
                    self._find_holder_soon(thread, anew=True)
                return
            if wait:
                later(_REOPEN_SECONDS, lambda: self._lock_changed(lock, wait=False))
                return
            if inode is not None:
                self._find_holder_soon(thread, anew=True)
                return
            self._release(thread, "Codex closed it")
        if inode is None:
            self._context.health.skip(lock, None)
            if thread:
                self._closed.append(self._threads.pop(thread.id))
                thread.close()
                self._wake.set()
        elif thread is None and len(self._threads) >= MAX_THREADS:
            self._context.health.skip(lock, f"there are more than {MAX_THREADS} locks")
        else:
            self._find_holder_soon(thread := thread or self._add(lock))
            for pause in _RETRY_SECONDS:
                later(pause, self._find_holder_soon, thread)

    def _add(self, lock: Path) -> Thread:
        thread = self._threads[lock.stem] = Thread(lock.stem, lock)
        if early := self._early.pop(thread.id, None):
            self.server_said(thread.id, *early)
        return thread

    def _find_holder_soon(self, thread: Thread, *, anew: bool = False) -> None:
        if (anew or thread.holder is None) and self._threads.get(thread.id) is thread:
            self._unheld.add(thread)
            self._wake.set()

    def _rollout_changed(self, thread: Thread, path: Path) -> None:
        if thread_of(path.name) != thread.id:
            return
        # Going back in a thread starts a new file for it, with a later name.
        if thread.rollout is None or path.name > thread.rollout.name:
            thread.rollout, thread.reader = path, TurnReader()
        self._find_holder_soon(thread)  # taking over a left file gives no event of its own
        self._unread.add(thread)
        self._wake.set()

    def _exited(self, pid: int) -> None:
        for thread in list(self._threads.values()):
            if thread.holder and thread.holder.process.pid == pid:
                self._lock_changed(thread.lock, wait=False)
                thread.holder, thread.announced, thread.state = None, False, control.ThreadState()
                thread.viewer = Viewer()
                self._find_holder_soon(thread)

    def _names_changed(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            self._names_tail = self._names_tail or Tail.near_end(path, _NAMES_BYTES)
            for _, line in self._names_tail.read(path, self._names.clear, max_line=_NAMES_BYTES):
                entry = decode(line) or {}
                if thread_id := string(entry.get("id")):
                    _keep(self._names, thread_id, one_line(string(entry.get("thread_name")) or ""))
        self._wake.set()

    # The shared daemon

    async def follow_daemon(self) -> None:
        part, failures = f"codex daemon in {self.folder}", 0
        while True:
            await self._daemon_may_run.wait()
            self._daemon_may_run.clear()
            # Codex names all its threads after the first client that greets it, which must
            # therefore be the terminal: a thread that it holds shows that one has.
            if not self._daemon_holds_a_thread() or not (self.folder / control.SOCKET).exists():
                self._context.health.problem(part, None)
                failures = 0
                continue
            began, problem = time.monotonic(), None
            try:
                await control.listen(self.folder, self._daemon_said, self._daemon)
            except ConnectionRefusedError:
                pass  # a killed daemon's socket
            except OSError as error:
                problem = f"Its threads are followed by their files alone, as {error}."
            self._context.health.problem(part, problem)
            for thread in self._threads.values():
                if thread.id in self._spoken_of:
                    thread.state = control.ThreadState()
            self._spoken_of.clear()
            self._early.clear()
            self._wake.set()
            failures = failures + 1 if time.monotonic() - began < _RECONNECT_SECONDS[-1] else 1
            pause = _RECONNECT_SECONDS[min(failures, len(_RECONNECT_SECONDS)) - 1]
            asyncio.get_running_loop().call_later(pause, self._daemon_may_run.set)

    def _daemon_holds_a_thread(self) -> bool:
        return any(thread.holder and thread.holder.is_daemon for thread in self._threads.values())

    def _daemon_said(
        self,
        thread_id: str,
        state: control.ThreadState,
        description: control.ThreadDescription | None,
    ) -> None:
        self._context.health.problem(f"codex daemon in {self.folder}", None)
        self._spoken_of = set(self._daemon.threads)
        self.server_said(thread_id, state, description)

    def daemon_pid(self) -> int | None:
        held = (self._threads.get(name) for name in self._daemon.threads)
        return next((each.holder.process.pid for each in held if each and each.holder), None)

    def viewers_found(self, viewers: dict[str, Viewer]) -> None:
        self._viewers = viewers
        self._wake.set()

    def server_said(
        self,
        thread_id: str,
        state: control.ThreadState,
        description: control.ThreadDescription | None,
    ) -> None:
        thread = self._threads.get(thread_id)
        if thread is None:  # or one of the helpers that make titles, which have no lock
            before = self._early.get(thread_id, (state, None))[1]
            _keep(self._early, thread_id, (state, description or before), MAX_THREADS)
            return
        if state != thread.state:
            thread.state, thread.state_at = state, time.time()
        thread.description = description or thread.description
        self._find_holder_soon(thread)
        self._unread.add(thread)  # so that a request comes with the command that it is about
        self._wake.set()

    # Reporting

    async def _step(self) -> None:
        self._wake.clear()
        await self._find_holders()
        closed, self._closed = self._closed, []
        unread, self._unread = {*self._unread, *closed}, set()
        for thread in unread:
            if thread.rollout is None:
                continue
            if await self._in_thread(f"Reading {thread.rollout}", thread.read):
                self._unread.add(thread)
                self._wake.set()
        for thread in closed:
            if thread.turn and (root := self._threads.get(thread.root or "")):
                root.inherited_edits.update(thread.turn.edits)
            elif thread.id not in self._threads and self._sessions.peek(thread.id):
                self._report_turn(thread)
        self._note_terminals()
        for thread in list(self._threads.values()):
            self._report(thread)

    async def _in_thread(self, what: str, function: Callable[[], _Value]) -> _Value:
        return await self._context.work.run(str(self.folder), what, function)

    def _note_terminals(self) -> None:
        """A thread that the daemon has unloaded keeps its last viewer, so a closed one stays so."""
        held = [(t, t.holder) for t in self._threads.values() if t.holder and not t.is_subagent()]
        counts = Counter(holder.process.pid for _, holder in held)
        for thread, holder in held:
            thread.has_siblings = not holder.shared and counts[holder.process.pid] > 1
            if (viewer := self._viewers.get(thread.id, thread.viewer)) != thread.viewer:
                thread.viewer, thread.viewer_at = viewer, time.time()

    async def _find_holders(self) -> None:
        unheld, self._unheld = self._unheld, set()
        if not unheld:
            return
        holders = await self._in_thread(
            "Finding Codex's processes", partial(find_holders, [thread.lock for thread in unheld])
        )
        for thread in unheld:
            holder = holders.get(thread.lock)
            if holder or not thread.watches:
                await self._watch_rollouts(thread)
            if self._threads.get(thread.id) is not thread:
                continue
            if holder is None:
                if thread.holder:  # the file was made again, and not by its process
                    self._release(thread, "Codex closed it")
                    thread.holder = None
                continue
            if self._context.processes.probe(holder.process) is Liveness.GONE:
                if not thread.lock.exists():
                    continue  # it came and went
                self._sessions.report(
                    str(thread.lock), self._subject(thread), Status(holder.process, holder.since)
                )
                continue
            if thread.holder and thread.holder.process.pid != holder.process.pid:
                thread.viewer = Viewer()
            thread.holder = holder
            if holder.is_daemon:
                self._daemon_may_run.set()
            if self._names_watch is None:
                index = self.folder / "session_index.jsonl"
                self._names_watch = self._context.watcher.watch_file(index, self._names_changed)
                self._watches.append(self._names_watch)

    async def _watch_rollouts(self, thread: Thread) -> None:
        folders = await self._in_thread("Finding Codex's rollouts", thread.day_folders)
        if self._threads.get(thread.id) is thread:
            for folder in folders - {Path(watch.folder) for watch in thread.watches}:
                watch = self._context.watcher.watch(
                    folder, lambda path: self._rollout_changed(thread, path)
                )
                thread.watches.append(watch)

    def _report(self, thread: Thread) -> None:
        if thread.holder is None:
            if self._sessions.peek(thread.id):
                # A killed process may have written lines that are not reported yet.
                self._report_turn(thread)
        elif thread.root:
            self._release(thread, "It is a subagent, and shows under its parent")
        elif thread.announced or self._is_users(thread):
            thread.announced = True
            self._sessions.report(str(thread.lock), self._subject(thread), self._status(thread))
            self._report_turn(thread)

    def _is_users(self, thread: Thread) -> bool:
        """Tell whether a thread is certain to be the user's own, and not a subagent."""
        assert thread.holder is not None
        if thread.turn or thread.description:
            return bool(thread.turn or (thread.description and not thread.description.is_subagent))
        pid, left = thread.holder.process.pid, thread.holder.since + _SUBAGENT_SECONDS - time.time()
        others = (t for t in self._threads.values() if t is not thread and t.announced)
        if left > 0 and any(other.holder and other.holder.process.pid == pid for other in others):
            asyncio.get_running_loop().call_later(left, self._wake.set)
            return False
        return True

    def _release(self, thread: Thread, why: str) -> None:
        if thread.announced:
            status = replace(self._status(thread), at=time.time(), doing=None, released=why)
            self._sessions.report(str(thread.lock), self._subject(thread), status)
        thread.announced = False

    def _left_behind(self, thread: Thread) -> None:
        """Note that the process which held a lock in the hub's last run did not remove it."""
        source = str(thread.lock)
        before, probe = self._sessions.said(source), self._context.processes.probe
        if isinstance(before, Status) and probe(before.process) is Liveness.GONE:
            left = replace(before, withdrawn=False, released=None)
            self._sessions.report(source, self._subject(thread), left)

    def _report_turn(self, thread: Thread) -> None:
        source = f"{thread.lock} rollout"
        if turn := thread.whole_turn(self._helpers(thread), self._names.get(thread.id) or None):
            self._sessions.report(source, self._subject(thread), turn)
        else:
            self._sessions.withdraw(source)

    def _status(self, thread: Thread) -> Status:
        return thread.status(self._helpers(thread), self._names.get(thread.id) or None)

    def _helpers(self, thread: Thread) -> list[Thread]:
        return [t for t in self._threads.values() if t.root == thread.id and t.holder]

    def _subject(self, thread: Thread) -> Subject:
        return Subject(self._context.agent, thread.id)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def _keep(newest: dict[str, _Value], key: str, value: _Value, limit: int = MAX_NAMES) -> None:
    newest.pop(key, None)
    newest[key] = value
    if len(newest) > limit:
        del newest[next(iter(newest))]
