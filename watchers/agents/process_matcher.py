"""Presence for an agent that writes down its sessions, but not which process holds them.

When a session is written, its writer is among the agent's processes that run in its folder at that
time. Those are its candidates, and each is reported as a `Status` with a `doubt`:

- With one candidate, the session has that process's pid and terminal.
- With several, it has no pid. It is live while all of them are, `unknown` once one has gone, and
  over only when all have. A later write narrows the candidates down.

A session or a process that the agent itself reports, by a hook or a plugin, is left out.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import psutil

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.evidence import Liveness, Process, Record, Status, Subject
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.system.processes import start_time

# A process's last write may be noticed this long after its exit, and its start time may be this
# much off.
_SLACK_SECONDS = 2.0
# Of the sessions that one process may have written before the hub started, this many are shown.
_MAX_UNWITNESSED = 5
_MOVED_ON = "The only process in its folder went on to another session"


@dataclass(frozen=True, slots=True)
class RunningProcess:
    pid: int
    started_at: float
    cwd: str
    # It runs a hub chat, whose runtime reports its session.
    hosted: bool = False

    @property
    def process(self) -> Process:
        return Process(self.pid, ran_at=self.started_at)


@dataclass(frozen=True, slots=True)
class _Write:
    cwd: str
    at: float
    # The hub was running at that time.
    witnessed: bool


class ProcessMatcher:
    """An adapter's presence calls `wrote` for each write, and awaits `run`."""

    def __init__(
        self,
        context: AdapterContext,
        is_agent: Callable[[Sequence[str]], bool],
        on_shown: Callable[[str], object],
        *,
        relaunches: bool = False,
    ) -> None:
        """`is_agent` tells the agent's program by its command line, in a thread.

        `on_shown` gets the id of a session that became live, for which the adapter then reports a
        `Turn`. With `relaunches`, a process and its child of the same program count as one.
        """
        self._context, self._is_agent, self._on_shown = context, is_agent, on_shown
        self._relaunches, self._began = relaunches, context.clock.now()
        self._pending: dict[str, _Write] = {}
        # By session: what is reported for each of its candidates.
        self._shown: dict[str, dict[RunningProcess, Status]] = {}
        # Each process that was seen running, with the time of its exit once that has come.
        self._seen: dict[RunningProcess, float | None] = {}
        self._wake = asyncio.Event()
        context.processes.on_exit(self._exited)
        context.sessions.on_change(self._changed)

    async def running(self) -> list[RunningProcess]:
        """List the agent's processes. No session that was last written before them is live."""
        found = await self._context.work.run(
            "processes", "Listing processes", _scan, self._is_agent, self._relaunches
        )
        alive = [each for each in found if self._is_alive(each)]
        known = {each.pid for each, gone in self._seen.items() if gone is None}
        self._seen |= dict.fromkeys(each for each in alive if each.pid not in known)
        return alive

    def wrote(self, sdk_uuid: str, cwd: str, at: float) -> None:
        """Note that the agent wrote to a session, whose folder is `cwd`, at that time."""
        shown = self._shown.get(sdk_uuid)
        if shown and all(self._is_plain(each, status) for each, status in shown.items()):
            return
        self._pending[sdk_uuid] = _Write(cwd, at, witnessed=at >= self._began)
        self._wake.set()

    def resumed(self, sdk_uuid: str, cwd: str, process: Process) -> None:
        """Note that the hub has started this process on a session, which it need not write yet."""
        if not self._is_reported(sdk_uuid, self._context.clock.now()):
            each = RunningProcess(process.pid, self._context.clock.now(), os.path.realpath(cwd))
            self._seen[each] = None
            doubt = f"The hub resumed it in process {each.pid}, which may have left it since"
            self._show(sdk_uuid, {each: self._status(each, cwd, each.started_at, doubt)})

    async def settle(self) -> None:
        """Match the writes so far. Await it before `ready`, after those from before the start."""
        writes, self._pending = self._pending, {}
        writes = {name: w for name, w in writes.items() if not self._is_reported(name, w.at)}
        if not writes:
            return
        with contextlib.suppress(HubError):  # the processes that were seen before still count
            await self.running()
        matches = {name: self._candidates(name, write) for name, write in writes.items()}
        for name, write in sorted(writes.items(), key=lambda item: item[1].at):
            if not (candidates := matches[name]) or self._is_reported(name, write.at):
                continue
            if any(each.hosted for each in candidates):
                continue  # a chat that is starting may leave an empty session beside its own
            rivals = [
                writes[other].at
                for other, theirs in matches.items()
                if other != name and not write.witnessed and set(theirs) & set(candidates)
            ]
            if sum(at > write.at for at in rivals) < _MAX_UNWITNESSED:
                self._match(name, write, candidates, len(rivals))

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self.settle()

    def _match(
        self, name: str, write: _Write, candidates: list[RunningProcess], rivals: int
    ) -> None:
        pids, label = [each.pid for each in candidates], self._context.adapter.manifest.label
        if len(pids) > 1:
            doubt = f"Nothing tells which of the processes {', '.join(map(str, pids))} holds it"
        elif rivals:
            doubt = f"Process {pids[0]} may hold it, or another session of its folder"
        else:
            doubt = f"It is taken to be in process {pids[0]}, as no other {label} ran there"
            self._release_others(name, candidates[0])
        lost = rivals >= len(pids) or any(self._seen[each] for each in candidates)
        self._show(
            name,
            {
                each: replace(
                    self._status(each, write.cwd, write.at, doubt),
                    shared=len(pids) > 1 or rivals > 0,
                    may_have_left=lost and (len(pids) > 1 or rivals > 0),
                )
                for each in candidates
            },
        )

    def _status(self, each: RunningProcess, cwd: str, at: float, doubt: str) -> Status:
        adds = self._context.adapter.manifest.setup_adds
        doubt += f". `agent-hub setup` would add {adds}" if adds else ""
        return Status(each.process, at, cwd=cwd, started_at=each.started_at, doubt=doubt)

    def _candidates(self, name: str, write: _Write) -> list[RunningProcess]:
        folder = os.path.realpath(write.cwd)
        reporting = {p.process.pid for _, p in self._reports() if p.process and _holds(p)}
        return [
            each
            for each, gone in self._seen.items()
            if each.cwd == folder and each.pid not in reporting
            if each.started_at <= write.at + _SLACK_SECONDS
            if gone is None or write.at <= gone + _SLACK_SECONDS
            if gone is None or each in self._shown.get(name, ())
        ]

    def _release_others(self, name: str, each: RunningProcess) -> None:
        """A process works on one session at a time, so it holds none of the others."""
        for other, shown in list(self._shown.items()):
            if other != name and each in shown and shown[each].released is None:
                self._show(other, shown | {each: replace(shown[each], released=_MOVED_ON)})

    def _show(self, name: str, statuses: dict[RunningProcess, Status]) -> None:
        sessions, subject = self._context.sessions, Subject(self._context.agent, name)
        before = self._shown.pop(name, {})
        for each in before.keys() - statuses.keys():
            sessions.retract(_source(subject, each), subject)
        for each, status in statuses.items():
            sessions.report(_source(subject, each), subject, status)
        if statuses:
            self._shown[name] = statuses
            if not before:
                self._on_shown(name)

    def _exited(self, pid: int) -> None:
        now = self._context.clock.now()
        for each in [each for each, gone in self._seen.items() if each.pid == pid and not gone]:
            self._seen[each] = now
            for name, shown in list(self._shown.items()):
                if each in shown and len(shown) > 1:
                    left = {c: replace(s, may_have_left=True) for c, s in shown.items()}
                    self._show(name, left)
        self._shown = {n: s for n, s in self._shown.items() if any(map(self._is_alive, s))}
        used = {each for shown in self._shown.values() for each in shown}
        self._seen = {each: gone for each, gone in self._seen.items() if not gone or each in used}

    def _changed(self, _: Agent | None, agent: Agent) -> None:
        """Give way once the agent reports a session itself."""
        name = agent.sdk_uuid or ""
        shown = self._shown.get(name) if agent.agent == self._context.agent else None
        if shown and self._is_reported(name, max(status.at for status in shown.values())):
            self._show(name, {})

    def _is_reported(self, name: str, at: float) -> bool:
        """Tell whether the agent says itself who holds a session, or who held it at that time."""
        probe = self._context.processes.probe
        return any(
            piece.at >= at - _SLACK_SECONDS
            or (_holds(piece) and piece.process and probe(piece.process) is not Liveness.GONE)
            for subject, piece in self._reports()
            if subject.sdk_uuid == name
        )

    def _reports(self) -> list[tuple[Subject, Status | Record]]:
        return self._context.sessions.own_reports(self._context.agent)

    def _is_plain(self, each: RunningProcess, status: Status) -> bool:
        return self._is_alive(each) and not (status.may_have_left or status.released)

    def _is_alive(self, each: RunningProcess) -> bool:
        return self._context.processes.probe(each.process) is Liveness.ALIVE


def _holds(piece: Status | Record) -> bool:
    over = piece.released if isinstance(piece, Status) else piece.ended_at
    return not (piece.withdrawn or over)


def _source(subject: Subject, each: RunningProcess) -> str:
    return f"process {each.pid} of {subject.agent} {subject.sdk_uuid}"


def _scan(is_agent: Callable[[Sequence[str]], bool], relaunches: bool) -> list[RunningProcess]:
    found, parents = [], {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            words = process.cmdline()
            if words and is_agent(words) and process.uids().real == os.getuid():
                parents[pid] = process.ppid()
                hosted = any(parent.pid == os.getpid() for parent in process.parents())
                found.append(RunningProcess(pid, start_time(process), scrub(process.cwd()), hosted))
    return [each for each in found if not (relaunches and parents[each.pid] in parents)]
