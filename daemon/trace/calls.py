"""What is kept of a tool call, and the sums over calls. A call's input and output are not kept."""

import math
import os.path
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    Answer,
    BackgroundEnd,
    Outcome,
    Purpose,
    ToolCall,
    ToolCategory,
    ToolResult,
)
from agent_hub.daemon.trace.commands import name_command
from agent_hub.daemon.trace.model import Call, ChangedFile, Status, ToolTime

Span = tuple[float, float]
_STATUSES: dict[Outcome, Status] = {
    Outcome.OK: "ok",
    Outcome.FAILED: "failed",
    Outcome.REFUSED: "denied",
    Outcome.BLOCKED: "denied",
    Outcome.STOPPED: "stopped",
}
# These take an instant, so one that asked for permission spent all its time waiting.
_INSTANT = {ToolCategory.READ, ToolCategory.EDIT}


@dataclass(slots=True)
class ToolUse:
    """One call of a tool."""

    id: str
    uuid: str | None
    name: str
    category: ToolCategory
    summary: str
    # What a sentence calls its object: `pytest` for a long command line.
    subject: str
    ts: float | None
    paths: tuple[str, ...] = ()
    # It tests or lints the work.
    checks: bool = False
    # It does nothing but wait for the user: a question, or a plan to approve.
    asks: bool = False
    purpose: Purpose | None = None
    background: bool = False
    status: Status = "running"
    outcome: Outcome | None = None
    # It needed the user's permission. None where the record does not say.
    asked: bool | None = None
    approved_at: float | None = None
    finished_at: float | None = None
    reported_seconds: float | None = None
    answers: list[Answer] = field(default_factory=list)
    # When the calls of the subagent that it started waited for the user.
    inner_waits: Sequence[Span] = ()

    @classmethod
    def of(cls, call: ToolCall, uuid: str | None, ts: float | None) -> "ToolUse":
        summary = one_line(call.summary)
        use = cls(call.id, uuid, one_line(call.name, 100), call.category, summary, summary, ts)
        paths = (call.path, *(edit.path for edit in call.edits))
        use.paths = tuple(dict.fromkeys(filter(None, paths)))
        use.purpose, use.background = call.purpose, call.background
        use.asks = call.category is ToolCategory.QUESTION or call.purpose is Purpose.PROPOSE_PLAN
        if call.category is ToolCategory.SHELL:
            use.subject, use.checks = name_command(call.command or summary)
        return use

    def finish(self, result: ToolResult, ts: float | None) -> None:
        self.outcome, self.status = result.outcome, _STATUSES[result.outcome]
        self.asked, self.approved_at, self.finished_at = result.asked, result.approved_at, ts
        self.background |= result.background
        self.answers = [each for each in result.answers if each.answer.strip()]
        if result.duration_ms is not None and 0 <= result.duration_ms < math.inf:
            self.reported_seconds = result.duration_ms / 1000
        if result.background and self.category is ToolCategory.SUBAGENT and self.status == "ok":
            # The result marks the subagent's start, which is also the end of any wait.
            self.approved_at = self.approved_at or (ts if self.asked else None)
            self.status, self.finished_at, self.reported_seconds = "running", None, None

    def finish_background(self, end: BackgroundEnd, ts: float | None) -> None:
        """A command keeps the time that it took to start: it may be a server that runs all day."""
        if self.category is ToolCategory.SUBAGENT:
            if self.status != "running":  # a subagent that is given more work reports again
                return
            start = self.approved_at or self.ts
            # The report of its end can wait in a queue until the agent's turn is over.
            self.finished_at = start + end.duration_ms / 1000 if start and end.duration_ms else ts
        self.outcome, self.status = end.outcome, _STATUSES[end.outcome]

    @property
    def undivided(self) -> bool:
        """Tell whether it both waited and ran, with no record of when the wait ended."""
        return (
            self.asked is True
            and self.approved_at is None
            and self.reported_seconds is None
            and not (self.asks or self.status == "denied" or self.category in _INSTANT)
        )

    def end(self, now: float) -> float | None:
        end = now if self.status in ("running", "waiting") else self.finished_at
        return None if self.ts is None or end is None else max(end, self.ts)

    def spans(self, now: float) -> tuple[Span | None, Span | None]:
        """Return when it waited for the user, and when it ran. None where it didn't or unknown."""
        end = self.end(now)
        if self.ts is None or end is None or self.outcome is Outcome.BLOCKED or self.undivided:
            return None, None
        if self.asks or self.status in ("denied", "waiting"):
            return (self.ts, end), None
        if self.approved_at is not None or self.asked:
            allowed = self.approved_at or end - (self.reported_seconds or 0)
            start = min(max(allowed, self.ts), end)
            return (self.ts, start), (start, end)
        if self.reported_seconds is not None and end == self.ts:  # recorded only once it was over
            return None, (end - self.reported_seconds, end)
        return None, (self.ts, end)

    def waits(self, now: float) -> list[Span]:
        """List when it or its subagent waited for the user, in order and without overlap."""
        waited, ran = self.spans(now)
        inner = [(max(a, ran[0]), min(b, ran[1])) for a, b in self.inner_waits] if ran else []
        return merged(span for span in (waited, *inner) if span and span[0] < span[1])

    def runs(self, now: float) -> list[Span]:
        """List when it ran: from its start to its end, without its subagent's waits."""
        ran = self.spans(now)[1]
        if ran is None or not self.inner_waits:
            return [ran] if ran else []
        gaps = (edge for span in self.waits(now) for edge in span)
        edges = [ran[0], *(max(edge, ran[0]) for edge in gaps), ran[1]]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def seconds(self, now: float) -> float | None:
        runs = self.runs(now)
        return covered(runs) if runs else None

    def as_call(self, now: float, parallel: int | None) -> Call:
        ran, waits = self.spans(now)[1], self.waits(now)
        return Call(
            id=self.id,
            uuid=self.uuid,
            name=self.name,
            category=self.category,
            summary=self.summary,
            status=self.status,
            started_at=ran[0] if ran else self.ts,
            seconds=self.seconds(now),
            waited_seconds=covered(waits),
            called_at=self.ts,
            ended_at=self.end(now),
            waits=waits,
            parallel=parallel,
        )


def merged(spans: Iterable[Span]) -> list[Span]:
    """Join the spans that overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def covered(spans: Iterable[Span]) -> float:
    """Return the time that lies in at least one span, so that parallel calls count once."""
    return round(sum(end - start for start, end in merged(spans)), 3)


def parallel_groups(uses: Sequence[ToolUse], now: float) -> dict[str, int]:
    """Number the sets of calls that overlap in time, by call id."""
    runs: list[list[str]] = []
    reached = -math.inf
    for (start, end), id in sorted((ran, use.id) for use in uses if (ran := use.spans(now)[1])):
        if start >= reached:
            runs.append([])
        runs[-1].append(id)
        reached = max(reached, end)
    groups = (run for run in runs if len(run) > 1)
    return {id: number for number, group in enumerate(groups, 1) for id in group}


def time_by_tool(uses: Sequence[ToolUse], now: float) -> list[ToolTime]:
    by_name: defaultdict[str, list[ToolUse]] = defaultdict(list)
    for use in uses:
        by_name[use.name].append(use)
    times = []
    for name, same in by_name.items():
        spans = [span for use in same for span in use.runs(now)]
        times.append(
            ToolTime(
                name=name,
                category=same[0].category,
                calls=len(same),
                failed=sum(use.status == "failed" for use in same),
                seconds=covered(spans) if spans else None,
            )
        )
    return sorted(times, key=lambda time: (-(time.seconds or 0), time.name))


def changed_files(uses: Iterable[ToolUse], cwd: str | None) -> list[ChangedFile]:
    """List the files that editing tools changed. What a shell command changes can't be known."""
    files: dict[str, ChangedFile] = {}
    for use in uses:
        if use.category is ToolCategory.EDIT and use.status == "ok":
            for path in (relative(path, cwd) for path in use.paths):
                edits = files[path].edits if path in files else 0
                files[path] = ChangedFile(path=path, edits=edits + 1, uuid=use.uuid)
    return sorted(files.values(), key=lambda file: file.path)


def relative(path: str, cwd: str | None) -> str:
    return os.path.normpath(path).removeprefix(f"{cwd.rstrip('/')}/" if cwd else "")
