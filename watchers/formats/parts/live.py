"""Following a live session's log, and correcting it by the title of its terminal.

These logs show neither an open dialog nor its approval, and some miss an interrupt. The agents put
their state in the terminal's title, which tmux can tell. It is read only during a turn, and what it
said holds until the log goes on.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from agent_hub.daemon.presence.agent import Agent, Lifecycle, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Subject, Turn
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.formats.follower import Follower
from agent_hub.watchers.formats.parts.turn import TurnFold
from agent_hub.watchers.system.pane_title import pane_title
from agent_hub.watchers.system.watcher import Watch

TITLE_SECONDS = 0.5
# A title lags behind the log and flickers between steps, so it must be read this often in a row.
_READINGS = {Doing.WAITING: 1, Doing.WORKING: 2, Doing.IDLE: 3}
_BUSY = (Lifecycle.WORKING, Lifecycle.WAITING)


@dataclass(frozen=True, slots=True)
class TitleRules:
    read: Callable[[str], Doing | None]
    # No hook reports an approval, so the title may end a wait that a hook began.
    ends_any_wait: bool


class LiveLog:
    def __init__(
        self,
        context: AdapterContext,
        uuid: str,
        *,
        path: Path,
        subagents: Path,
        begin: Callable[[], TurnFold],
        titles: TitleRules,
    ) -> None:
        self._context, self._uuid, self._subject = context, uuid, Subject(context.agent, uuid)
        self.path, self._subagents, self._begin, self._titles = path, subagents, begin, titles
        self._written = self._shown = Turn()
        self._error: str | None = None
        self._subagent_edits: dict[Path, tuple[tuple[str, float], ...]] = {}
        # The user can turn the state in the title off, and then it always looks idle.
        self._title_tells = False
        self._polling: asyncio.Task[None] | None = None
        self._followers = {path: Follower(path, lambda _: begin(), self._changed)}
        self._subagent_watch: Watch | None = None
        self._watch = context.watcher.watch_file(path, self._followers[path].read)

    def close(self) -> None:
        for each in (self._watch, self._subagent_watch, *self._followers.values()):
            if each:
                each.close()
        if self._polling:
            self._polling.cancel()

    def note(self, agent: Agent) -> None:
        """Take the session as the hub now shows it."""
        if _has_title(agent) and (self._polling is None or self._polling.done()):
            self._polling = self._context.supervisor.spawn("terminal title", self._poll())

    def _changed(self, fold: TurnFold | None) -> None:
        if fold is None:
            self._written = Turn()
            self._context.sessions.withdraw(str(self.path))
            return
        turn, self._error = fold.turn(), fold.error
        if (turn.at, turn.doing) != (self._written.at, self._written.doing):
            self._shown = turn
        self._written = turn
        self._report()
        if fold.has_delegated and self._subagent_watch is None:
            self._subagent_watch = self._context.watcher.watch(self._subagents, self._subagent_file)

    def _subagent_file(self, path: Path) -> None:
        def changed(fold: TurnFold | None) -> None:
            self._subagent_edits[path] = fold.turn().edits if fold else ()
            self._report()

        if path.suffix == ".jsonl":
            if path not in self._followers:
                self._followers[path] = Follower(path, lambda _: self._begin(), changed)
            self._followers[path].read()

    def _report(self) -> None:
        theirs = (edit for edits in self._subagent_edits.values() for edit in edits)
        edits = sorted((*self._written.edits, *theirs), key=lambda edit: edit[1])
        turn = replace(
            self._written,
            at=self._shown.at,
            doing=self._shown.doing,
            waiting_for=self._shown.waiting_for,
            error=self._shown.error,
            edits=tuple(dict(edits).items()),
        )
        self._context.sessions.report(str(self.path), self._subject, turn)

    async def _poll(self) -> None:
        context, last, readings = self._context, None, 0
        while (agent := context.sessions.peek(self._uuid)) and _has_title(agent):
            at = self._written.at
            title = await pane_title(agent, portable=context.processes.portable)
            if title is None:
                return
            said = self._titles.read(title)
            last, readings = (said, at), readings + 1 if last == (said, at) else 1
            self._title_tells |= said in (Doing.WORKING, Doing.WAITING)
            if said and readings >= _READINGS[said] and at == self._written.at:
                self._correct(said, agent)
            await context.clock.sleep(TITLE_SECONDS)

    def _correct(self, said: Doing, agent: Agent) -> None:
        now, waits = self._context.clock.now(), agent.lifecycle is Lifecycle.WAITING
        own_wait = self._shown.doing is Doing.WAITING and self._written.doing is not Doing.WAITING
        if said is Doing.WAITING and not waits and self._written.open_calls:
            self._shown = Turn(now, said, WaitingFor.PERMISSION)
        elif said is Doing.WORKING and waits and (own_wait or self._titles.ends_any_wait):
            self._shown = Turn(now, said)
        elif said is Doing.IDLE and self._title_tells:
            self._shown = Turn(
                now, Doing.FAILED if self._error else Doing.INTERRUPTED, error=self._error
            )
        self._report()


def _has_title(agent: Agent) -> bool:
    return agent.lifecycle in _BUSY and agent.terminal is not None
