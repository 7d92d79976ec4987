"""A thread that has a lock file, and the evidence that it and its subagents give."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent_hub.watchers.agents.codex.clients import Viewer
from agent_hub.watchers.agents.codex.control import ThreadDescription, ThreadState
from agent_hub.watchers.agents.codex.locks import LockHolder
from agent_hub.watchers.agents.codex.rollout import made_at, rollouts_of
from agent_hub.watchers.agents.codex.turn import TurnReader
from agent_hub.watchers.sdk import Doing, Status, Turn, Watch

# How much of a rollout is read before the other threads get their turn.
_STEP_BYTES = 4 * 1024 * 1024
# Codex names the day in its own time zone, which may not be ours.
_ZONES = (-12 * 3600, 0, 14 * 3600)


@dataclass(eq=False, slots=True)
class Thread:
    id: str
    lock: Path
    holder: LockHolder | None = None
    # Whether the hub has been told of this holder.
    announced: bool = False
    rollout: Path | None = None
    watches: list[Watch] = field(default_factory=list)
    reader: TurnReader = field(default_factory=TurnReader)
    # Where the rollout stood when it was last read to its end, and whom a subagent works for.
    turn: Turn | None = None
    root: str | None = None
    # What finished subagents have edited.
    inherited_edits: dict[str, float] = field(default_factory=dict)
    # From the shared daemon, or from the app-server of a hub chat.
    state: ThreadState = field(default_factory=ThreadState)
    state_at: float = 0.0
    description: ThreadDescription | None = None
    # Who shows it, if the shared daemon holds it, and since when.
    viewer: Viewer = field(default_factory=Viewer)
    viewer_at: float = 0.0
    # It is in a terminal with a process of its own, which holds other threads of the user's too.
    has_siblings: bool = False

    def day_folders(self) -> set[Path]:
        """Name the folders in which its rollouts lie, or may appear at its first prompt. Blocks."""
        home = self.lock.parent.parent
        moments = [at + shift for at in (made_at(self.id), time.time()) if at for shift in _ZONES]
        days = {home / time.strftime("sessions/%Y/%m/%d", time.gmtime(at)) for at in moments}
        return days | {path.parent for path in rollouts_of(home, self.id)}

    def read(self) -> bool:
        """Read on in the rollout, and tell whether there is more. Blocks."""
        rollout, reader = self.rollout, self.reader
        if rollout is None:
            return False
        try:
            reader.read(rollout, _STEP_BYTES)
        except OSError:
            self.turn = None
            return False
        if head := reader.progress.head:
            self.root = head.root
        if not reader.progress.more and reader.progress.tail.offset:
            self.turn = reader.turn()
        return reader.progress.more

    def is_subagent(self) -> bool:
        head = self.reader.progress.head
        return bool(self.root or (head and head.is_subagent))

    def close(self) -> None:
        while self.watches:
            self.watches.pop().close()

    def status(self, helpers: Sequence["Thread"], name: str | None) -> Status:
        assert self.holder is not None
        state, at = self.state, self.state_at
        for helper in helpers if state.doing else ():
            waits = helper.state.doing is Doing.WAITING and state.doing is not Doing.WAITING
            if waits or (helper.state.doing is Doing.WORKING and state.doing is Doing.IDLE):
                state = helper.state
            at = max(at, helper.state_at)
        terminal = self.holder.process if self.has_siblings else self.viewer.terminal
        status = Status(
            self.holder.process,
            at if state.doing else self.holder.since,
            doing=state.doing,
            waiting_for=state.waiting_for,
            detached=self.viewer.absent and state.doing is Doing.WAITING,
            shared=self.holder.shared or self.has_siblings,
            separable=self.viewer.separable,
            terminal_pid=terminal.pid if terminal else None,
            cwd=self.description.cwd if self.description else None,
            title=name,
            started_at=self.holder.since,
        )
        if self.viewer.closed and state.doing not in (Doing.WORKING, Doing.WAITING):
            # The daemon keeps it for another minute, in which nothing happens to it.
            at = max(at, self.viewer_at)
            return replace(status, at=at, doing=None, released="Its terminal closed")
        return status

    def whole_turn(self, helpers: Sequence["Thread"], name: str | None) -> Turn | None:
        if self.turn is None:
            return None
        turns = [helper.turn for helper in helpers if helper.turn]
        busy = [turn for turn in turns if turn.doing in (Doing.WORKING, Doing.WAITING)]
        edits = [*self.inherited_edits.items(), *(e for t in (self.turn, *turns) for e in t.edits)]
        return replace(
            self.turn,
            title=name or self.turn.title,
            subagents=len(busy),
            activity=next(filter(None, (turn.activity for turn in (self.turn, *busy))), None),
            edits=tuple(dict(sorted(edits, key=lambda edit: edit[1])).items()),
        )
