"""Evidence on its way to a session: what each source says now, and about whom.

A source is a file's path, or any other name that only one watcher uses. Only its newest piece is
kept, so the queue is bounded by the number of sources.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_hub.daemon.presence.evidence import Liveness, Piece, Process, Record, Status, Subject


@dataclass(frozen=True, slots=True)
class Report:
    subject: Subject
    # None takes back what the source said before.
    piece: Piece | None


class ReportQueue:
    def __init__(self, probe: Callable[[Process], Liveness]) -> None:
        self._probe = probe
        self._current: dict[str, Report] = {}
        self._changed: dict[str, None] = {}
        self._by_pid: dict[int, set[str]] = {}

    def put(self, source: str, report: Report) -> bool:
        """Note a report, and tell whether it is news."""
        before = self._current.get(source)
        if report == before:
            return False
        self.drop(source)
        self._current[source] = report
        self._changed[source] = None
        if (pid := _pid(report)) is not None:
            self._by_pid.setdefault(pid, set()).add(source)
            if isinstance(report.piece, Record):  # it may change whom the process's status is about
                for other in self._by_pid[pid]:
                    if report.piece.replaces or isinstance(self._current[other].piece, Status):
                        self._changed[other] = None
        return True

    def withdraw(self, source: str, now: float) -> bool:
        """Note that a source is gone. What it said of a process stays, marked as withdrawn."""
        report = self._current.get(source)
        if report is None:
            return False
        if not isinstance(report.piece, Status | Record):
            return self.put(source, Report(report.subject, None))
        if report.piece.withdrawn:
            return False
        # A record keeps its time, or an old one that is cleaned away would become the newest.
        at = now if isinstance(report.piece, Status) else report.piece.at
        return self.put(
            source, Report(report.subject, replace(report.piece, withdrawn=True, at=at))
        )

    def drop(self, source: str) -> None:
        self._changed.pop(source, None)
        report = self._current.pop(source, None)
        if report and (pid := _pid(report)) is not None:
            self._by_pid[pid].discard(source)
            if not self._by_pid[pid]:
                del self._by_pid[pid]

    def retry(self, source: str) -> None:
        if source in self._current:
            self._changed[source] = None

    def is_news(self, source: str) -> bool:
        return source in self._changed

    def own_reports(self, agent: str) -> list[tuple[Subject, Status | Record]]:
        return [
            (report.subject, piece)
            for report in self._current.values()
            if report.subject.agent == agent and isinstance(piece := report.piece, Status | Record)
            if isinstance(piece, Record) or not (piece.doubt or piece.provisional)
        ]

    def take(self) -> list[tuple[str, Report]]:
        """Return what changed. Records come first, so that a new session takes its record's id."""
        changed = [(source, self._corrected(self._current[source])) for source in self._changed]
        self._changed = {}
        return sorted(changed, key=lambda item: not isinstance(item[1].piece, Record))

    def _corrected(self, report: Report) -> Report:
        """Apply the rule that a process has one current session, which its newest start names.

        After `/clear`, some versions of Claude Code keep the old id in their pid file.
        """
        piece, subject, pid = report.piece, report.subject, _pid(report)
        if pid is None or not isinstance(piece, Status | Record):
            return report
        began = piece.started_at or piece.at
        later = [
            (other.piece.started_at, other.piece, other.subject)
            for other in map(self._current.__getitem__, self._by_pid[pid])
            if isinstance(other.piece, Record)
            and other.subject.agent == subject.agent
            and other.subject.sdk_uuid
            and other.piece.ended_at is None
            and other.piece.started_at is not None
            and other.piece.started_at > began
            and self._is_here(other.piece)
        ]
        # A process on another host may have the same pid by chance.
        if not later or not self._is_here(piece):
            return report
        started_at, record, successor = max(later, key=lambda start: start[0])
        starts = {p.start for p in (piece.process, record.process) if p and p.start}
        if successor.sdk_uuid == subject.sdk_uuid or len(starts) > 1:
            return report
        if isinstance(piece, Status):
            if piece.shared or piece.doing is None:  # a lock names its session for certain
                return report
            return Report(successor, replace(piece, started_at=started_at, title=None))
        if record.replaces and piece.ended_at is None:
            return Report(subject, replace(piece, ended_at=started_at))
        return report

    def _is_here(self, piece: Status | Record) -> bool:
        return piece.process is not None and self._probe(piece.process) is not Liveness.UNCHECKABLE


def _pid(report: Report) -> int | None:
    piece = report.piece
    return piece.process.pid if isinstance(piece, Status | Record) and piece.process else None
