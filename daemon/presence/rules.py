"""The one classifier: a session's evidence and the time go in, a verdict comes out.

Nothing else in the hub derives a state. `RULES` is read from the top, and the first rule that
applies decides. Its order is the whole policy:

1. An end that the agent announced, then liveness. Only the OS proves death; age never does.
2. The agent's own status, which decides `waiting` and `working`.
3. Hooks and the transcript. They stand in where there is no status, and they refine an `idle`.

The weak spot is a session without a status. An approved tool that runs for long leaves no trace
until it ends, so it stays `waiting`; an Esc that leaves no marker stays `working`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_hub.daemon.presence.agent import Lifecycle, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Liveness, Record
from agent_hub.daemon.presence.rule_input import (
    SKEW_SECONDS,
    TRUST_SECONDS,
    Evidence,
    RuleInput,
    rule_input,
)
from agent_hub.daemon.presence.verdict import Verdict

# Claude Code 2.1.358 says `idle` for 6 ms when a background subagent ends, and writes an API
# error to its transcript about 100 ms after it says `idle`.
HOLD_SECONDS = 0.25
# A session whose process can't be checked leaves the live list after this long without a sign.
GIVE_UP_SECONDS = 86_400.0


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
        Lifecycle.ENDED,
        "Its process is gone, after `stop` sent it SIGTERM",
        lambda f: f.gone and f.terminated,
        "You stopped it",
    ),
    Rule(
        Lifecycle.ENDED,
        "Every process that may have held it is gone, and it was between turns",
        lambda f: f.gone and f.doubt is not None and not f.busy,
        "No process that may have held it runs any more. Nothing tells whether it exited cleanly",
    ),
    Rule(
        Lifecycle.DEAD,
        "Every process that may have held it is gone, and its turn has not ended",
        lambda f: f.gone and f.doubt is not None,
        "No process that may have held it runs any more, and its last turn has not ended",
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
        Lifecycle.UNKNOWN,
        "Its process is inferred, and may as well be another session's",
        lambda f: f.may_have_left,
        "It may have been closed",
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
    facts, previous = rule_input(evidence, now), evidence.previous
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
    reason = rule.reason.format_map(_details(facts, _waiting_for(facts)))
    return Verdict(
        rule.lifecycle,
        f"{reason}. {facts.doubt}" if facts.doubt and rule.lifecycle.live else reason,
        _since(facts, rule.lifecycle),
        waiting_for,
        _look_again(facts) if rule.lifecycle.live else None,
        paused=rule.paused,
    )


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
