"""Putting a session's activity and its events together as one trace."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from agent_hub.daemon.history.chat import ToolCategory
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.trace import calls, events, phrases, waits
from agent_hub.daemon.trace.activity import MessageStep, SessionActivity
from agent_hub.daemon.trace.calls import Span, ToolUse
from agent_hub.daemon.trace.model import Step, Summary, Trace

_AGENT = "assistant"
# A hook starts beside the agent's own work, so its time is rough. In doubt, an event that opens
# goes before a message and one that closes goes after it.
_LEAN_SECONDS = {"setup": -0.5, "close": 0.5}


@dataclass(frozen=True, slots=True)
class SessionContext:
    """What is known of a session beside its messages and events."""

    session_id: str
    cwd: str | None
    live: bool
    now: float
    # It is waiting for a permission now.
    blocked: bool = False
    notes: Sequence[str] = ()
    # The states that the hub saw it go through.
    marks: Sequence[Mark] = ()


@dataclass(frozen=True, slots=True)
class Delegation:
    """What a subagent did, and the call that started it."""

    call_id: str | None
    activity: SessionActivity


def assemble_trace(
    activity: SessionActivity,
    recorded: Sequence[events.TraceEvent],
    context: SessionContext,
    *,
    delegations: Sequence[Delegation] = (),
    limit: int,
    tools: Mapping[str, ToolCategory] | None = None,
) -> Trace:
    """The subagents' edits count among the files changed, and their waits as the session's."""
    if not activity.items:
        activity = SessionActivity()
        activity.add(events.to_messages(recorded, tools))
    now, timing = context.now, _Timing(context, recorded)
    inner = [(each, list(map(timing.settled, each.activity.uses.values()))) for each in delegations]
    started = {each.call_id: (each.activity, own) for each, own in inner}
    items = [
        item if isinstance(item, MessageStep) else timing.settled(item, started.get(item.id))
        for item in activity.items
    ]
    delegated = [
        replace(use, uuid=start.uuid if (start := activity.uses.get(each.call_id or "")) else None)
        for each, own in inner
        for use in own
    ]
    uses = [item for item in items if isinstance(item, ToolUse)]
    groups = _grouped(_merged(items, list(events.remarks(recorded))))
    parallel = calls.parallel_groups(uses, now)
    timed = (use for use in uses if use.runs(now))
    slowest = max(timed, key=lambda use: use.seconds(now) or 0, default=None)
    times = list(filter(None, (activity.started_at, activity.ended_at, *(e.ts for e in recorded))))
    return Trace(
        session_id=context.session_id,
        steps=list(_steps(groups, context, len(groups) - limit)),
        summary=Summary(
            started_at=min(times, default=None),
            ended_at=max(times, default=None),
            wall_seconds=round(max(times) - min(times), 3) if times else None,
            turns=activity.turns,
            steps=len(groups),
            calls=len(uses),
            failed_calls=sum(use.status == "failed" for use in uses),
            tool_seconds=calls.covered(span for use in uses for span in use.runs(now)),
            waiting_seconds=calls.covered(
                span for use in (*uses, *delegated) for span in use.waits(now)
            ),
            idle_seconds=round(activity.idle_seconds, 3),
            slowest=slowest.as_call(now, parallel.get(slowest.id)) if slowest else None,
        ),
        tools=calls.time_by_tool(uses, now),
        calls=[use.as_call(now, parallel.get(use.id)) for use in uses[-limit:]],
        files=calls.changed_files([*delegated, *uses], context.cwd),
        notes=[*context.notes, *_undivided_note([*uses, *delegated])],
    )


class _Timing:
    """Adds what the transcript does not say of a call. The activity is not changed."""

    def __init__(self, context: SessionContext, recorded: Sequence[events.TraceEvent]) -> None:
        self._context = context
        self._approved = events.approvals(recorded)
        self._seen = waits.seen_waiting(context.marks)

    def settled(
        self, use: ToolUse, subagent: tuple[SessionActivity, list[ToolUse]] | None = None
    ) -> ToolUse:
        context = self._context
        if subagent:
            use = self._with_subagent(use, *subagent)
        if use.status == "running" and not context.live:
            return replace(use, status="unfinished")
        if use.approved_at is None and not use.asks:
            # A subagent's prompts are not those of the call that started it.
            own = use.asked or use.category is not ToolCategory.SUBAGENT
            seen = waits.seen_approval(use, self._seen, context.now) if own else None
            if approved_at := self._approved.get(use.id, seen):
                use = replace(use, approved_at=approved_at)
        under_way = subagent or use.background or use.approved_at
        if use.status == "running" and (use.asks or (context.blocked and not under_way)):
            return replace(use, status="waiting")
        return use

    def _with_subagent(
        self, use: ToolUse, activity: SessionActivity, own: list[ToolUse]
    ) -> ToolUse:
        inner: list[Span] = [span for each in own for span in each.waits(self._context.now)]
        use = replace(use, inner_waits=inner)
        if use.asked and use.approved_at is None:
            use.approved_at = activity.started_at
        if use.background and use.status == "running" and activity.stopped_at:
            use.status, use.finished_at = "ok", activity.stopped_at
        return use


def _undivided_note(uses: Sequence[ToolUse]) -> list[str]:
    count = sum(use.undivided for use in uses)
    if not count:
        return []
    return [
        f"The agent did not record when you allowed {count} of its calls, so their time is not "
        "split into waiting and running. With `agent-hub hooks install`, later calls will be."
    ]


def _merged(
    items: Sequence[MessageStep | ToolUse], remarks: Sequence[MessageStep]
) -> Iterator[MessageStep | ToolUse]:
    """Fit the events in by time. The messages keep their order, as their times can go back."""
    return heapq.merge(remarks, items, key=_place)


def _place(item: MessageStep | ToolUse) -> float:
    if isinstance(item, MessageStep) and item.kind == "event":
        return (item.ts or 0) + _LEAN_SECONDS.get(item.phase, 0)
    return item.ts or 0


def _grouped(items: Iterable[MessageStep | ToolUse]) -> list[MessageStep | list[ToolUse]]:
    groups: list[MessageStep | list[ToolUse]] = []
    for item in items:
        last = groups[-1] if groups else None
        if isinstance(item, MessageStep):
            groups.append(item)
        elif isinstance(last, list) and phrases.belong_together(last[-1], item):
            last.append(item)
        else:
            groups.append([item])
    return groups


def _steps(
    groups: Sequence[MessageStep | list[ToolUse]], context: SessionContext, first: int
) -> Iterator[Step]:
    """Make steps of the groups from `first` on. An event links to the message nearest before it."""
    heads = [group if isinstance(group, MessageStep) else group[0] for group in groups]
    role, uuid = _AGENT, next((head.uuid for head in heads if head.uuid), None)
    for index, (group, head) in enumerate(zip(groups, heads, strict=True)):
        uuid = head.uuid or uuid
        if isinstance(group, MessageStep) and group.kind == "event":
            role = group.role or role
        if index < first:
            continue
        if isinstance(group, MessageStep):
            yield Step(
                ts=group.ts,
                label=group.label,
                role=group.role or role,
                phase=group.phase,
                kind=group.kind,
                status=group.status,
                uuid=uuid,
            )
        else:
            yield Step(
                ts=head.ts,
                label=phrases.label(group, context.cwd, context.now),
                role=role,
                phase=phrases.phase_of(group[0]),
                kind="tool",
                status=head.status,
                uuid=uuid,
            )
