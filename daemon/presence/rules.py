"""The one classifier: a session's evidence and the time go in, a verdict comes out.

Nothing else in the hub derives a state. `RULES` is read from the top, and the first rule that
applies decides. Its order is the whole policy:

1. An end that the agent announced, then liveness. Only the OS proves death; age never does.
2. The agent's own status, which decides `waiting` and `working`.
3. Hooks and the transcript. They stand in where there is no status, and they refine an `idle`.

The weak spot is a session without a status. An approved tool that runs for long leaves no trace
until it ends, so it stays `waiting`; an Esc that leaves no marker stays `working`.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from agent_hub.daemon.presence.agent import Lifecycle, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Liveness, Process, Record, Status, Turn

# Claude Code 2.1.358 says `idle` for 6 ms when a background subagent ends, and writes an API
# error to its transcript about 100 ms after it says `idle`.
HOLD_SECONDS = 0.25
# How long evidence stands for a process that can't be checked from here.
TRUST_SECONDS = 300.0
# After this long without a sign, such a session leaves the live list.
GIVE_UP_SECONDS = 86_400.0
# Hooks run late and beside the agent, so stamps this close say nothing about their order.
SKEW_SECONDS = 2.0
_URGENCY = {Doing.WAITING: 3, Doing.WORKING: 2, None: 0}


@dataclass(frozen=True, slots=True)
class Verdict:
    lifecycle: Lifecycle
    reason: str
    # When the state began, as far as the evidence tells.
    since: float
    waiting_for: WaitingFor | None = None
    # The verdict may change at this time without new evidence.
    look_again: float | None = None
    # The evidence says `idle`, and `working` is kept until `look_again`.
    held: bool = False
    # It is `idle` in the middle of a turn, so there is no result to see.
    paused: bool = False


@dataclass(frozen=True, slots=True)
class Evidence:
    statuses: tuple[Status, ...] = ()
    record: Record | None = None
    turn: Turn | None = None
    liveness: Mapping[Process, Liveness] = field(default_factory=dict)
    previous: Verdict | None = None
    # The processes that the OS has stopped, as Ctrl+Z does.
    suspended: Collection[Process] = ()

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
    """The evidence, boiled down to what the rules ask about."""

    now: float
    witness: Status | Record | None
    liveness: Liveness
    newest: float
    released: str | None
    ended_at: float | None
    # The witness, if it is a status that says what the agent does.
    status: Status | None
    hint: Hint | None
    subagents: int
    previous: Verdict | None
    suspended: bool = False

    def unchecked_for(self, seconds: float) -> bool:
        """Tell whether the process can't be checked, and the evidence is at least that old."""
        return self.liveness is Liveness.UNCHECKABLE and self.now >= self.newest + seconds

    @property
    def busy(self) -> bool:
        delegates = self.status is None and self.subagents > 0 and not self.hints(Doing.WAITING)
        return self.says(Doing.WORKING) or self.hints(Doing.WORKING) or delegates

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
        silent = self.unchecked_for(TRUST_SECONDS) and self.newest <= self.previous.since
        if lifecycle is Lifecycle.ENDED and silent:  # as when the user dismissed it
            return True
        return self.witness is None or (
            self.gone and (self.withdrawn or self.witness.at <= self.previous.since)
        )


@dataclass(frozen=True, slots=True)
class Rule:
    lifecycle: Lifecycle
    when: str
    applies: Callable[[RuleInput], bool]
    # Filled in from `_details`. None keeps the reason that was given before.
    reason: str | None
    paused: bool = False


RULES = (
    Rule(
        Lifecycle.ENDED,
        "Its process let go of it, as `/clear` does",
        lambda f: f.released is not None,
        "{released}",
    ),
    Rule(
        Lifecycle.ENDED,
        "Its record has an end, and no process took it up since",
        lambda f: f.ended_at is not None,
        "It reported its end",
    ),
    Rule(
        Lifecycle.DEAD,
        "It was found dead before, and no process took it up since",
        lambda f: f.stands(Lifecycle.DEAD),
        None,
    ),
    Rule(
        Lifecycle.ENDED,
        "It ended or was dismissed before, and no process took it up since",
        lambda f: f.stands(Lifecycle.ENDED),
        None,
    ),
    Rule(
        Lifecycle.ENDED,
        "Nothing ties it to a process",
        lambda f: f.witness is None,
        "It was found only in history",
    ),
    Rule(
        Lifecycle.ENDED,
        "Its process is gone, and removed its file first",
        lambda f: f.gone and f.withdrawn,
        "Process {pid} exited cleanly",
    ),
    Rule(
        Lifecycle.DEAD,
        "Its process is gone, or its pid is now another process's",
        lambda f: f.gone,
        "Process {pid} is gone, and reported no end",
    ),
    Rule(
        Lifecycle.ENDED,
        "Its process can't be checked, its file was removed, and nothing was written since",
        lambda f: (
            f.liveness is Liveness.UNCHECKABLE
            and f.witness is not None
            and f.withdrawn
            and (isinstance(f.witness, Record) or f.newest <= f.witness.at)
        ),
        "Its file was removed, and its process can't be checked from here",
    ),
    Rule(
        Lifecycle.ENDED,
        "Its process can't be checked, and the evidence is over a day old",
        lambda f: f.unchecked_for(GIVE_UP_SECONDS),
        "It has been quiet for over a day, and {unchecked}. It may still run",
    ),
    Rule(
        Lifecycle.UNKNOWN,
        "Its process can't be checked, and the evidence is over 5 minutes old",
        lambda f: f.unchecked_for(TRUST_SECONDS),
        "It has been quiet for over 5 minutes, and {unchecked}",
    ),
    Rule(
        Lifecycle.IDLE,
        "It waits in a shared process, and its terminal is gone",
        lambda f: f.status is not None and f.status.detached and f.says(Doing.WAITING),
        "Its terminal closed while it waited for {waits_for}. Resume it to go on",
        paused=True,
    ),
    Rule(
        Lifecycle.IDLE,
        "Its process was suspended in a turn, as by Ctrl+Z",
        lambda f: f.suspended and f.busy,
        "Its process is suspended. Run `fg` in its terminal to go on",
        paused=True,
    ),
    Rule(
        Lifecycle.WAITING,
        "Its status says that it waits",
        lambda f: f.says(Doing.WAITING),
        "The agent says that it waits for {waits_for}",
    ),
    Rule(
        Lifecycle.WORKING,
        "Its status says that it is busy",
        lambda f: f.says(Doing.WORKING),
        "The agent says that it is busy",
    ),
    Rule(
        Lifecycle.FAILED,
        "Its last turn stopped on an API error",
        lambda f: f.says(Doing.FAILED) or (f.hint is not None and f.hint.doing is Doing.FAILED),
        "Its last turn stopped on an error: {error}",
    ),
    Rule(
        Lifecycle.WAITING,
        "Its record or transcript shows an open request or question, and no status denies it",
        lambda f: f.hints(Doing.WAITING),
        "Its {source} shows that it waits for {waits_for}",
    ),
    Rule(
        Lifecycle.WORKING,
        "Its record or transcript shows a prompt or tool after the last stop, and no status "
        "denies it",
        lambda f: f.hints(Doing.WORKING),
        "Its {source} shows a turn that has not ended",
    ),
    Rule(
        Lifecycle.WORKING,
        "It has no status, and a subagent has not reported back",
        lambda f: f.status is None and f.subagents > 0,
        "A subagent is still running",
    ),
    Rule(
        Lifecycle.IDLE,
        "The user interrupted its last turn",
        lambda f: f.hint is not None and f.hint.doing is Doing.INTERRUPTED,
        "You interrupted its last turn",
    ),
    Rule(
        Lifecycle.IDLE,
        "Its status says that the turn is over",
        lambda f: f.status is not None,
        "The agent says that it is idle",
    ),
    Rule(Lifecycle.IDLE, "Otherwise", lambda f: True, "Nothing shows a running turn"),
)

_WAITS_FOR = {
    WaitingFor.PERMISSION: "a permission",
    WaitingFor.QUESTION: "an answer",
    WaitingFor.DIALOG: "a dialog to close",
    None: "you",
}


def classify(evidence: Evidence, now: float) -> Verdict:
    facts, previous = _facts(evidence, now), evidence.previous
    rule = next(rule for rule in RULES if rule.applies(facts))
    if rule.reason is None:
        assert previous is not None
        return previous
    if previous and previous.lifecycle is Lifecycle.WORKING and rule.lifecycle is Lifecycle.IDLE:
        if not previous.held:
            return replace(previous, held=True, look_again=now + HOLD_SECONDS)
        # The upper bound keeps a clock that was set back from stretching the hold.
        if previous.look_again and 0 < previous.look_again - now <= 2 * HOLD_SECONDS:
            return previous
    waiting_for = _waiting_for(facts) if rule.lifecycle is Lifecycle.WAITING else None
    return Verdict(
        rule.lifecycle,
        rule.reason.format_map(_details(facts, _waiting_for(facts))),
        _since(facts, rule.lifecycle),
        waiting_for,
        _look_again(facts) if rule.lifecycle.live else None,
        paused=rule.paused,
    )


def _facts(evidence: Evidence, now: float) -> RuleInput:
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


def _waiting_for(facts: RuleInput) -> WaitingFor | None:
    said = facts.status.waiting_for if facts.status else None
    return said or (facts.hint.waiting_for if facts.hint else None)


def _details(facts: RuleInput, waiting_for: WaitingFor | None) -> dict[str, object]:
    process = facts.witness.process if facts.witness else None
    return {
        "pid": process.pid if process else None,
        "released": facts.released,
        "waits_for": _WAITS_FOR[waiting_for],
        "source": facts.hint.source if facts.hint else None,
        "error": (facts.hint.error if facts.hint else None) or "the agent did not say which",
        "unchecked": "its process is on another host or in a container"
        if process
        else "its record names no process",
    }


def _since(facts: RuleInput, lifecycle: Lifecycle) -> float:
    # Between two requests it is busy too briefly to be seen, but its status's time moves on.
    asks_anew = facts.says(Doing.WAITING) and not facts.withdrawn
    if (
        facts.previous
        and facts.previous.lifecycle is lifecycle
        and lifecycle.live
        and not asks_anew
    ):
        return facts.previous.since
    if not lifecycle.live:
        found = facts.now
        if facts.previous is None:  # it finished before we first saw it
            found = facts.newest
        elif facts.previous.lifecycle is lifecycle:
            found = facts.previous.since
        return min(facts.ended_at or found, facts.now)
    # A session that is new to us may have been in its state for long.
    began = min(facts.status.at if facts.status else facts.newest, facts.now)
    return max(began, facts.previous.since) if facts.previous else began


def _look_again(facts: RuleInput) -> float | None:
    times = []
    if facts.status and facts.status.withdrawn:
        times.append(facts.status.at + SKEW_SECONDS)
    if facts.liveness is Liveness.UNCHECKABLE:
        times += [facts.newest + TRUST_SECONDS, facts.newest + GIVE_UP_SECONDS]
    return min((time for time in times if time > facts.now), default=None)
