"""Ties a session to a process whose command line names it, as with `--session-id` or `--resume`.

The user can leave that session with `/clear` or `/resume`, and Gemini then writes another log at
once. So the tie holds only while every other log that was written in the folder since the process
started is named by a process too. All other writes go to the matcher, which only infers.
"""

import contextlib
import math
import os
from collections.abc import Callable
from dataclasses import replace

from agent_hub.watchers.sdk import (
    AdapterContext,
    HubError,
    Lifecycle,
    Process,
    ProcessMatcher,
    Status,
    Subject,
)

_OPTIONS = ("--session-id", "--resume", "-r")
_EXITED = "Its process has exited. Without hooks, nothing tells whether it did so cleanly"


class NamedSessions:
    def __init__(
        self, context: AdapterContext, matcher: ProcessMatcher, on_shown: Callable[[str], object]
    ) -> None:
        self._context, self._matcher, self._on_shown = context, matcher, on_shown
        # By session: the folder and the time of its last write.
        self._writes: dict[str, tuple[str, float]] = {}
        self._unsettled: set[str] = set()
        # The sessions for which the processes were listed since the last one exited.
        self._settled: set[str] = set()
        self._tied: dict[str, Status] = {}
        # By session: the process that names it, and until when that or an earlier one ran.
        self._namers: dict[str, int] = {}
        self._named_until: dict[str, float] = {}
        context.processes.on_exit(self._exited)

    def wrote(self, uuid: str, cwd: str, at: float) -> bool:
        """Note a write, and tell whether `settle` must follow."""
        self._writes[uuid] = (os.path.realpath(cwd), at)
        if uuid not in self._settled:
            self._unsettled.add(uuid)
            return True
        self.review()
        if uuid not in self._tied:
            self._matcher.wrote(uuid, cwd, at)
        return False

    def removed(self, uuid: str) -> None:
        """A resume begins a new log, and removes it as it goes on in the old one."""
        if uuid not in self._namers:
            self._writes.pop(uuid, None)
            self._unsettled.discard(uuid)
            self._unsettled |= self._namers.keys() - self._tied.keys()

    async def settle(self) -> None:
        written, self._unsettled = self._unsettled, set()
        if not written:
            return
        with contextlib.suppress(HubError):
            for each in await self._matcher.running():
                uuid = self._named_by(each.pid)
                if uuid is not None and uuid in written and uuid in self._writes:
                    self._tie(uuid, each.process, each.started_at)
        written &= self._writes.keys()
        self._settled |= written
        self.review()
        for uuid in written:
            if uuid in self._tied:
                self._context.sessions.report(_source(uuid), self._subject(uuid), self._tied[uuid])
                self._on_shown(uuid)
            else:
                self._matcher.wrote(uuid, *self._writes[uuid])

    def review(self) -> None:
        """Give up each tie that is no longer certain, or that the hooks have made needless."""
        for uuid, status in list(self._tied.items()):
            if self._may_have_left(uuid, status) or self._has_hooks(uuid, status):
                del self._tied[uuid]
                self._context.sessions.retract(_source(uuid), self._subject(uuid))
                self._matcher.wrote(uuid, *self._writes[uuid])

    def _named_by(self, pid: int) -> str | None:
        return next(filter(None, (self._context.processes.option(pid, o) for o in _OPTIONS)), None)

    def _tie(self, uuid: str, process: Process, started_at: float) -> None:
        cwd, at = self._writes[uuid]
        if self._namers.setdefault(uuid, process.pid) != process.pid:
            # Two processes have it open, so the hub can't tell which one an action is meant for.
            if self._tied.pop(uuid, None):
                self._context.sessions.retract(_source(uuid), self._subject(uuid))
            return
        self._named_until[uuid] = math.inf
        # The hooks of an earlier process may have reported its end after this one started.
        ends = (end for end in self._hook_times(uuid, ends=True) if end < at)
        started_at = max([started_at, *ends])
        self._tied[uuid] = Status(process, at, cwd=cwd, started_at=started_at)

    def _may_have_left(self, uuid: str, status: Status) -> bool:
        return any(
            cwd == status.cwd and at > max(status.started_at or 0, self._named_until.get(other, 0))
            for other, (cwd, at) in self._writes.items()
            if other != uuid and other not in self._unsettled
        )

    def _has_hooks(self, uuid: str, status: Status) -> bool:
        return any(at > (status.started_at or 0) + 1 for at in self._hook_times(uuid))

    def _hook_times(self, uuid: str, *, ends: bool = False) -> list[float]:
        reports = self._context.sessions.own_reports(self._context.agent)
        return [
            piece.at
            for about, piece in reports
            if about.sdk_uuid == uuid
            and not isinstance(piece, Status)
            and (piece.ended_at or not ends)
        ]

    def _exited(self, pid: int) -> None:
        self._settled.clear()
        self.review()
        sessions = self._context.sessions
        for uuid in [uuid for uuid, namer in self._namers.items() if namer == pid]:
            del self._namers[uuid]
            self._named_until[uuid] = self._context.clock.now()
            status, agent = self._tied.pop(uuid, None), sessions.peek(uuid)
            if status and agent and agent.lifecycle in (Lifecycle.IDLE, Lifecycle.FAILED):
                ended = replace(status, released=_EXITED)
                sessions.report(_source(uuid), self._subject(uuid), ended)

    def _subject(self, uuid: str) -> Subject:
        return Subject(self._context.agent, uuid)


def _source(uuid: str) -> str:
    return f"the command line that names {uuid}"
