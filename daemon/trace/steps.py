"""Putting a session's account and its events together as one trace."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_hub.daemon.trace import calls, events, phrases
from agent_hub.daemon.trace.account import Account, Remark
from agent_hub.daemon.trace.calls import Use
from agent_hub.daemon.trace.model import Step, Summary, Trace

_AGENT = "assistant"
# A hook starts beside the agent's own work, so its time is rough. In doubt, an event that opens
# goes before a message and one that closes goes after it.
_LEAN_SECONDS = {"setup": -0.5, "close": 0.5}


@dataclass(frozen=True, slots=True)
class Setting:
    """What is known of a session beside its messages and events."""

    session_id: str
    cwd: str | None
    live: bool
    now: float
    # It is waiting for a permission now.
    blocked: bool = False
    notes: Sequence[str] = ()


def make_trace(
    account: Account,
    happened: Sequence[events.Event],
    setting: Setting,
    *,
    delegated: Iterable[Use] = (),
    limit: int,
) -> Trace:
    """`delegated` are the subagents' calls, whose edits count among the files changed."""
    if not account.items:
        account = Account()
        account.add(events.as_messages(happened))
    now, approved = setting.now, events.approvals(happened)
    items = [_settled(item, approved, setting) for item in account.items]
    uses = [item for item in items if isinstance(item, Use)]
    groups = _grouped(_merged(items, list(events.remarks(happened))))
    parallel = calls.parallel_groups(uses, now)
    spans = [use.spans(now) for use in uses]
    timed = (use for use, (_, ran) in zip(uses, spans, strict=True) if ran)
    slowest = max(timed, key=lambda use: use.seconds(now) or 0, default=None)
    times = list(filter(None, (account.started_at, account.ended_at, *(e.ts for e in happened))))
    return Trace(
        session_id=setting.session_id,
        steps=list(_steps(groups, setting, len(groups) - limit)),
        summary=Summary(
            started_at=min(times, default=None),
            ended_at=max(times, default=None),
            wall_seconds=round(max(times) - min(times), 3) if times else None,
            turns=account.turns,
            steps=len(groups),
            calls=len(uses),
            failed_calls=sum(use.status == "failed" for use in uses),
            tool_seconds=calls.covered(ran for _, ran in spans),
            waiting_seconds=calls.covered(waited for waited, _ in spans),
            idle_seconds=round(account.idle_seconds, 3),
            slowest=slowest.as_call(now, parallel.get(slowest.id)) if slowest else None,
        ),
        tools=calls.time_by_tool(uses, now),
        calls=[use.as_call(now, parallel.get(use.id)) for use in uses[-limit:]],
        files=calls.changed_files([*delegated, *uses], setting.cwd),
        notes=list(setting.notes),
    )


def _settled(item: Remark | Use, approved: dict[str, float], setting: Setting) -> Remark | Use:
    """Add what the transcript does not say of a call. The account itself stays as it is."""
    if isinstance(item, Remark):
        return item
    if item.status == "running" and not setting.live:
        return replace(item, status="unfinished")
    if item.status == "running" and (item.asks or setting.blocked):
        return replace(item, status="waiting")
    if item.approved_at is None and item.id in approved:
        return replace(item, approved_at=approved[item.id])
    return item


def _merged(items: Sequence[Remark | Use], remarks: Sequence[Remark]) -> Iterator[Remark | Use]:
    """Fit the events in by time. The messages keep their order, as their times can go back."""
    return heapq.merge(remarks, items, key=_place)


def _place(item: Remark | Use) -> float:
    if isinstance(item, Remark) and item.kind == "event":
        return (item.ts or 0) + _LEAN_SECONDS.get(item.phase, 0)
    return item.ts or 0


def _grouped(items: Iterable[Remark | Use]) -> list[Remark | list[Use]]:
    groups: list[Remark | list[Use]] = []
    for item in items:
        last = groups[-1] if groups else None
        if isinstance(item, Remark):
            groups.append(item)
        elif isinstance(last, list) and phrases.belong_together(last[-1], item):
            last.append(item)
        else:
            groups.append([item])
    return groups


def _steps(groups: Sequence[Remark | list[Use]], setting: Setting, first: int) -> Iterator[Step]:
    """Word the groups from `first` on. An event leads to the message nearest before it."""
    heads = [group if isinstance(group, Remark) else group[0] for group in groups]
    role, uuid = _AGENT, next((head.uuid for head in heads if head.uuid), None)
    for index, (group, head) in enumerate(zip(groups, heads, strict=True)):
        uuid = head.uuid or uuid
        if isinstance(group, Remark) and group.kind == "event":
            role = group.role or role
        if index < first:
            continue
        if isinstance(group, Remark):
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
                label=phrases.label(group, setting.cwd, setting.now),
                role=role,
                phase=phrases.phase_of(group[0]),
                kind="tool",
                status=head.status,
                uuid=uuid,
            )
