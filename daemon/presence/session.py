"""One session: its evidence by source, its verdict, and the Agent that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agent_hub.daemon.presence.agent import Agent, Group, Lifecycle, WaitingFor
from agent_hub.daemon.presence.context import ContextWindow
from agent_hub.daemon.presence.evidence import Doing, Piece, Record, Status, Turn, Workflow
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.ports import Place
from agent_hub.daemon.presence.timeline import LifecycleLog
from agent_hub.daemon.presence.verdict import Verdict

_NO_RECORD, _NO_TURN, _NO_WORKFLOW = Record(at=0.0), Turn(), Workflow()
_Timed = TypeVar("_Timed", Record, Turn)

# The order of every list: who needs the user first.
_STANDING = {
    Lifecycle.WAITING: (0, Group.NEEDS_YOU),
    Lifecycle.FAILED: (1, Group.NEEDS_YOU),
    "unseen": (2, Group.NEEDS_YOU),
    Lifecycle.WORKING: (3, Group.WORKING),
    Lifecycle.IDLE: (4, Group.IDLE),
    Lifecycle.UNKNOWN: (5, Group.IDLE),
    Lifecycle.DEAD: (6, Group.FINISHED),
    Lifecycle.ENDED: (7, Group.FINISHED),
}


def standing(lifecycle: Lifecycle, waiting_for: WaitingFor | None, unseen: bool) -> dict[str, Any]:
    """Give an Agent's `rank` and `group`. A dialog that the user opened needs nobody."""
    if waiting_for is WaitingFor.DIALOG:
        lifecycle = Lifecycle.IDLE
    rank, group = _STANDING["unseen" if unseen and lifecycle.live else lifecycle]
    return {"rank": rank, "group": group}


def list_order(agent: Agent) -> tuple[int, float, str]:
    """Within a rank, whoever has been in that state longest comes first."""
    return agent.rank, agent.since, agent.session_id


@dataclass(frozen=True, slots=True)
class Lookup:
    """What was read from the disk about a session. It is kept until its `key` changes."""

    # The values that the lookup depends on. One is a period of time, so that it expires.
    key: tuple[object, ...]
    place: Place | None
    windows: Sequence[ContextWindow] | None
    names: dict[str, Any]


@dataclass(eq=False, slots=True)
class Session:
    identity: Identity
    pieces: dict[str, Piece] = field(default_factory=dict)
    verdict: Verdict | None = None
    # When the lifecycle last changed, by the hub's clock.
    judged_at: float = 0.0
    # What was last announced.
    agent: Agent | None = None
    # The user has seen every turn that finished by then.
    seen_at: float = 0.0
    # When it was seen to go from working to idle.
    settled_at: float = 0.0
    # The hub runs it, with one process for each turn, so no terminal shows its last reply.
    hosted: bool = False
    # The context window as the agent reported it, and the model for which it did.
    reported_window: tuple[str | None, int] | None = None
    # What was last looked up about its folder and its model.
    lookup: Lookup | None = None
    timeline: LifecycleLog = field(default_factory=LifecycleLog)

    def statuses(self) -> tuple[Status, ...]:
        return tuple(piece for piece in self.pieces.values() if isinstance(piece, Status))

    def job(self) -> str | None:
        """Give the id of the background job that runs the session now."""
        if self.verdict is None or not self.verdict.lifecycle.live:
            return None
        newest = max(self.statuses(), key=lambda status: status.at, default=None)
        return newest.job if newest else None

    def newest(self, kind: type[_Timed]) -> _Timed | None:
        pieces = [piece for piece in self.pieces.values() if isinstance(piece, kind)]
        return max(pieces, key=lambda piece: piece.at, default=None)

    def is_recent(self, horizon: float) -> bool:
        """Tell whether it is live, ended after `horizon`, or was found dead after it."""
        assert self.agent is not None
        lifecycle = self.agent.lifecycle
        finished = self.judged_at if lifecycle is Lifecycle.DEAD else self.agent.since
        return lifecycle.live or finished > horizon

    def judge(self, verdict: Verdict, now: float) -> None:
        # A user who resumes a session has seen it. Records round their times down to seconds.
        resumed = max((status.started_at or 0.0 for status in self.statuses()), default=0.0)
        self.seen_at = max(self.seen_at, resumed - 1)
        before = self.verdict.lifecycle if self.verdict else None
        self.verdict = verdict
        if verdict.lifecycle is not before:
            self.judged_at = now
            is_resting = verdict.lifecycle is Lifecycle.IDLE and not verdict.paused
            if before is Lifecycle.WORKING and is_resting:
                self.settled_at = now
        self.timeline.note(verdict.since, verdict.lifecycle)

    def window_reported_for(self, model: str | None) -> int | None:
        """Give the window that the agent reported, which holds until the model changes."""
        record = self.newest(Record)
        if record and record.context_window:
            self.reported_window = (model, record.context_window)
        elif self.reported_window and self.reported_window[0] is None:
            self.reported_window = (model, self.reported_window[1])
        reported_for, tokens = self.reported_window or (None, None)
        return tokens if reported_for == model else None

    def finished_at(self) -> float:
        """When the agent finished its last turn by itself; 0 if the user has spoken since."""
        turn, record = self.newest(Turn), self.newest(Record)
        stopped = (record.last_stop_at if record else None) or 0.0
        if turn is None:
            return max(self.settled_at, stopped)
        if turn.doing is None:
            # It has had no prompt. A command such as /clear or /rename makes it busy for a moment.
            return stopped
        if turn.doing is Doing.WORKING:
            # Its end may be unmarked. But an early Esc leaves a bare prompt, and nothing to see.
            finished = max(turn.finished_at or 0.0, stopped)
            return finished if finished >= int(turn.at) else 0.0
        return (turn.finished_at or 0.0) if turn.doing is Doing.IDLE else 0.0

    def describe(self, witness: Status | Record | None) -> dict[str, Any]:
        """Give the Agent's fields that follow from the evidence alone."""
        assert self.verdict is not None
        verdict, lifecycle = self.verdict, self.verdict.lifecycle
        status = witness if isinstance(witness, Status) else None
        record = self.newest(Record) or _NO_RECORD
        written = self.newest(Turn)
        turn = written or _NO_TURN
        flows = [piece for piece in self.pieces.values() if isinstance(piece, Workflow)]
        flow = next((flow for flow in reversed(flows) if flow != _NO_WORKFLOW), _NO_WORKFLOW)
        busy = lifecycle in (Lifecycle.WORKING, Lifecycle.WAITING)
        is_resting = lifecycle is Lifecycle.IDLE or (self.hosted and lifecycle is Lifecycle.ENDED)
        unseen = is_resting and not verdict.paused and self.finished_at() > self.seen_at
        before = self.agent
        doubt = status.doubt if status else None
        one_of_several = status is not None and status.shared and doubt is not None
        process = witness.process if witness and not one_of_several else None
        return {
            "pid": process.pid if process else None,
            "doubt": doubt if lifecycle.live else None,
            "cwd": (status.cwd if status else None) or record.cwd or turn.cwd,
            "title": (status and status.title) or turn.title or (before and before.title),
            "branch": turn.branch,
            "lifecycle": lifecycle,
            "since": verdict.since,
            "reason": verdict.reason,
            "waiting_for": verdict.waiting_for,
            "activity": _activity(verdict, record, turn),
            "last_reply": turn.last_reply or (before and before.last_reply),
            "unseen": unseen,
            **standing(lifecycle, verdict.waiting_for, unseen),
            "subagents": turn.subagents if busy else 0,
            "background_tasks": _background_tasks(status, record, turn) if lifecycle.live else 0,
            "model": turn.model or record.model or (before and before.model),
            # After a compaction the transcript knows that the record's figure is outdated.
            "used_tokens": turn.used_tokens if turn.model else record.used_tokens,
            "gate": flow.gate,
            "role": flow.role,
            "chain": list(flow.chain),
            "skills": list(flow.skills or turn.skills),
            "has_transcript": written is not None,
        }


def _activity(verdict: Verdict, record: Record, turn: Turn) -> str | None:
    if verdict.lifecycle is Lifecycle.FAILED:
        return turn.error or record.error
    if verdict.paused and verdict.lifecycle is Lifecycle.IDLE:
        return verdict.reason  # otherwise its row would show an old reply, as if it were done
    if verdict.waiting_for is WaitingFor.DIALOG:
        return None
    if verdict.lifecycle in (Lifecycle.WORKING, Lifecycle.WAITING):
        newer, older = (record, turn) if record.at > turn.at else (turn, record)
        return newer.activity or (older.activity if verdict.waiting_for else None)
    return None


def _background_tasks(status: Status | None, record: Record, turn: Turn) -> int:
    counted = turn.background_tasks if turn.doing else record.background_tasks
    if status and status.background_shell:
        return max(counted, 1)
    return 0 if status and status.doing is Doing.IDLE else counted
