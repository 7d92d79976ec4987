"""What is kept of a tool call, and the sums over calls. A call's input and output are not kept."""

import math
import os.path
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent_hub.daemon.chat import Answer, ToolCall, ToolCategory, ToolResult
from agent_hub.daemon.text import one_line
from agent_hub.daemon.trace.commands import name_command
from agent_hub.daemon.trace.model import Call, ChangedFile, Status, ToolTime

Span = tuple[float, float]


@dataclass(slots=True)
class Use:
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
    # It writes a whole file.
    writes: bool = False
    background: bool = False
    status: Status = "running"
    approved_at: float | None = None
    finished_at: float | None = None
    reported_seconds: float | None = None
    answers: list[Answer] = field(default_factory=list)

    @classmethod
    def of(cls, call: ToolCall, uuid: str | None, ts: float | None) -> "Use":
        summary = one_line(call.summary)
        use = cls(call.id, uuid, one_line(call.name, 100), call.category, summary, summary, ts)
        paths = (call.path, *(edit.path for edit in call.edits))
        use.paths = tuple(dict.fromkeys(filter(None, paths)))
        use.asks = call.category is ToolCategory.QUESTION or (
            call.category is ToolCategory.PLAN and isinstance(call.input.get("plan"), str)
        )
        use.writes = "content" in call.input
        use.background = call.input.get("run_in_background") is True
        if call.category is ToolCategory.SHELL:
            command = call.input.get("command") or call.input.get("cmd")
            use.subject, use.checks = name_command(command if isinstance(command, str) else summary)
        return use

    def finish(self, result: ToolResult, ts: float | None) -> None:
        self.status = "denied" if result.denied else "failed" if result.is_error else "ok"
        self.approved_at, self.finished_at = result.approved_at, ts
        self.answers = [each for each in result.answers if each.answer.strip()]
        if result.duration_ms is not None and 0 <= result.duration_ms < math.inf:
            self.reported_seconds = result.duration_ms / 1000

    def spans(self, now: float) -> tuple[Span | None, Span | None]:
        """Return when it waited for the user, and when it ran. None where it didn't or unknown."""
        end = now if self.status in ("running", "waiting") else self.finished_at
        if self.ts is None or end is None:
            return None, None
        end = max(end, self.ts)
        if self.asks or self.status in ("denied", "waiting"):
            return (self.ts, end), None
        if self.approved_at is not None:
            start = min(max(self.approved_at, self.ts), end)
            return (self.ts, start), (start, end)
        if self.reported_seconds is not None and end == self.ts:  # recorded only once it was over
            return None, (end - self.reported_seconds, end)
        return None, (self.ts, end)

    def seconds(self, now: float) -> float | None:
        ran = self.spans(now)[1]
        return round(ran[1] - ran[0], 3) if ran else None

    def as_call(self, now: float, parallel: int | None) -> Call:
        waited, ran = self.spans(now)
        return Call(
            id=self.id,
            uuid=self.uuid,
            name=self.name,
            category=self.category,
            summary=self.summary,
            status=self.status,
            started_at=ran[0] if ran else self.ts,
            seconds=self.seconds(now),
            waited_seconds=covered([waited]),
            parallel=parallel,
        )


def covered(spans: Iterable[Span | None]) -> float:
    """Return the time that lies in at least one span, so that parallel calls count once."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(filter(None, spans)):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return round(total, 3)


def parallel_groups(uses: Sequence[Use], now: float) -> dict[str, int]:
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


def time_by_tool(uses: Sequence[Use], now: float) -> list[ToolTime]:
    by_name: defaultdict[str, list[Use]] = defaultdict(list)
    for use in uses:
        by_name[use.name].append(use)
    times = []
    for name, same in by_name.items():
        spans = [use.spans(now)[1] for use in same]
        times.append(
            ToolTime(
                name=name,
                category=same[0].category,
                calls=len(same),
                failed=sum(use.status == "failed" for use in same),
                seconds=covered(spans) if any(spans) else None,
            )
        )
    return sorted(times, key=lambda time: (-(time.seconds or 0), time.name))


def changed_files(uses: Iterable[Use], cwd: str | None) -> list[ChangedFile]:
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
