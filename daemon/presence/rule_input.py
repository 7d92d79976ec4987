"""Prepares a session's evidence for the rules: which piece speaks for it, and what that says.

No state is decided here. That happens only in `rules.py`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from agent_hub.daemon.presence.agent import Lifecycle, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Liveness, Process, Record, Status, Turn
from agent_hub.daemon.presence.verdict import Verdict

# How long evidence stands for a process that can't be checked from here.
TRUST_SECONDS = 300.0
# Hooks run late and beside the agent, so stamps this close say nothing about their order.
SKEW_SECONDS = 2.0
_URGENCY = {Doing.WAITING: 3, Doing.WORKING: 2, None: 0}


@dataclass(frozen=True, slots=True)
class Evidence:
    statuses: tuple[Status, ...] = ()
    record: Record | None = None
    turn: Turn | None = None
    liveness: Mapping[Process, Liveness] = field(default_factory=dict)
    previous: Verdict | None = None
    # The processes that the OS has stopped, as Ctrl+Z does.
    suspended: Collection[Process] = ()
    # The processes to which the hub has sent SIGTERM.
    terminated: Collection[Process] = ()

    def liveness_of(self, piece: Status | Record) -> Liveness:
        if piece.process is None:
            return Liveness.UNCHECKABLE
        return self.liveness.get(piece.process, Liveness.UNCHECKABLE)

    def witness(self) -> Status | Record | None:
        """Pick the piece whose process speaks for the session.

        After a kill and a resume there are several, and any live one wins; of two live ones, the
        one that needs the user. A status outranks a record, whose pid may be a hook's shell,
        unless the record is of a later run.
        """

        def standing(status: Status) -> tuple[bool, bool, int, float]:
            liveness, holds = self.liveness_of(status), status.released is None
            alive = holds and liveness is Liveness.ALIVE
            possible = holds and liveness is not Liveness.GONE
            doing = Doing.IDLE if status.waiting_for is WaitingFor.DIALOG else status.doing
            return alive, possible, _URGENCY.get(doing, 1) if alive else 0, status.at

        status, record = max(self.statuses, key=standing, default=None), self.record
        if status is None or record is None or standing(status)[1]:
            return status or record
        process = record.process
        if process and process.pid != status.process.pid and record.at > status.at:
            certain = process.start is not None or status.withdrawn
            if certain and self.liveness_of(record) is Liveness.ALIVE:
                return record
        return status


@dataclass(frozen=True, slots=True)
class Hint:
    """What the hooks or the transcript, whichever is newer, say that the agent does."""

    doing: Doing
    at: float
    source: str
    waiting_for: WaitingFor | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class RuleInput:
    """The facts that the rules ask about."""

    now: float
    witness: Status | Record | None
    liveness: Liveness
    newest: float
    released: str | None
    ended_at: float | None
    # The result of `witness`, if that is a status which says what the agent does.
    status: Status | None
    hint: Hint | None
    subagents: int
    previous: Verdict | None
    suspended: bool = False
    terminated: bool = False

    def unchecked_for(self, seconds: float) -> bool:
        """Tell whether the process can't be checked, and the evidence is at least that old."""
        return self.liveness is Liveness.UNCHECKABLE and self.now >= self.newest + seconds

    @property
    def busy(self) -> bool:
        delegates = self.status is None and self.subagents > 0 and not self.hints(Doing.WAITING)
        return self.says(Doing.WORKING) or self.hints(Doing.WORKING) or delegates

    @property
    def doubt(self) -> str | None:
        return self.witness.doubt if isinstance(self.witness, Status) else None

    @property
    def may_have_left(self) -> bool:
        return isinstance(self.witness, Status) and self.witness.may_have_left

    @property
    def gone(self) -> bool:
        return self.liveness is Liveness.GONE

    @property
    def withdrawn(self) -> bool:
        return self.witness is not None and self.witness.withdrawn

    def says(self, doing: Doing) -> bool:
        return self.status is not None and self.status.doing is doing

    def hints(self, doing: Doing) -> bool:
        """Tell whether the hint says so, and no status of about its age says otherwise."""
        if self.hint is None or self.hint.doing is not doing:
            return False
        return self.status is None or self.hint.at > self.status.at + SKEW_SECONDS

    def stands(self, lifecycle: Lifecycle) -> bool:
        """Tell whether this was the verdict already, and no process has held the session since."""
        if self.previous is None or self.previous.lifecycle is not lifecycle:
            return False
        unknown = self.unchecked_for(TRUST_SECONDS) or self.may_have_left
        silent = unknown and self.newest <= self.previous.since
        if lifecycle is Lifecycle.ENDED and silent:  # as when the user dismissed it
            return True
        return self.witness is None or (
            self.gone and (self.withdrawn or self.witness.at <= self.previous.since)
        )


def rule_input(evidence: Evidence, now: float) -> RuleInput:
    witness, record, turn = evidence.witness(), evidence.record, evidence.turn
    own = witness if isinstance(witness, Status) else None
    began = (own.started_at if own else None) or 0.0

    ended_at = record.ended_at if record else None
    if ended_at is not None and own and ended_at < (own.started_at or own.at):
        ended_at = None  # the end of an earlier run

    hint = _hint(record, turn)
    if hint and hint.doing in (Doing.WORKING, Doing.WAITING) and hint.at < int(began):
        hint = None  # a turn that an earlier process left open

    # A removed pid file counts for a moment longer, as the exit usually follows within 20 ms.
    speaks = own and own.doing and not (own.withdrawn and now >= own.at + SKEW_SECONDS)
    return RuleInput(
        now=now,
        witness=witness,
        liveness=evidence.liveness_of(witness) if witness else Liveness.UNCHECKABLE,
        newest=max((piece.at for piece in (witness, record, turn) if piece), default=0.0),
        released=own.released if own else None,
        ended_at=ended_at,
        status=own if speaks else None,
        hint=hint,
        subagents=turn.subagents if turn and turn.at >= began else 0,
        previous=evidence.previous,
        suspended=witness is not None and witness.process in evidence.suspended,
        terminated=witness is not None and witness.process in evidence.terminated,
    )


def _hint(record: Record | None, turn: Turn | None) -> Hint | None:
    recorded = _recorded(record) if record else None
    if turn is None or turn.doing is None:
        return recorded
    written = Hint(turn.doing, turn.at, "transcript", turn.waiting_for, turn.error)
    if record is None or recorded is None:
        return written
    if recorded.doing is Doing.WAITING and turn.doing is Doing.WORKING and turn.open_calls:
        # The call that waits for permission reaches the transcript around the same time.
        return recorded if turn.at < record.at + SKEW_SECONDS else written
    if turn.doing in (Doing.WAITING, Doing.INTERRUPTED, Doing.FAILED):
        # The hooks of the same tool call may still arrive; only a new prompt outdates these.
        prompted = (record.last_prompt_at or 0) > turn.at
        if not prompted and record.at < turn.at + SKEW_SECONDS:
            return written
    if recorded.doing is Doing.IDLE and turn.doing is Doing.WORKING and not turn.open_calls:
        # Old versions write a last reply with no stop reason, and records cut off the fraction.
        return written if int(turn.at) > record.at else recorded
    return written if turn.at > record.at else recorded


def _recorded(record: Record) -> Hint:
    active = max(record.last_prompt_at or 0, record.last_tool_at or 0)
    if record.error:
        doing = Doing.FAILED
    elif record.waiting_for:
        doing = Doing.WAITING
    else:
        doing = Doing.WORKING if active > (record.last_stop_at or 0) else Doing.IDLE
    return Hint(doing, record.at, "record", record.waiting_for, record.error)
