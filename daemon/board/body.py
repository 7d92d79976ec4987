"""A task's Markdown body: its title, its sections and its work log."""

import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.model import WorkLogEntry
from agent_hub.daemon.board.requests import NewTask
from agent_hub.daemon.text import one_line

LOG_TEXT_LIMIT = 120
MAX_ENTRIES = 1000
_WORK_LOG = "work log"
_MARK = re.compile(r"^ {0,3}(?:(`{3,}|~{3,})(.*)|(#{1,2})[ \t](.*))$", re.MULTILINE)
_ENTRY = re.compile(r"^[-*] (?:(\d{4}-\d\d-\d\d) \[([^\]\n]{0,200})\]: ?)?(.*)$", re.MULTILINE)
_COMMIT = re.compile(r"committed ([0-9a-f]{7,64})\b")
_OUTCOME = re.compile(r"^\*\*Outcome[^*\n]*\*\*:?(.*)$", re.MULTILINE | re.IGNORECASE)
_PATH = re.compile(r"`([^`\n]{1,1000})`|\]\(([^)\s]{1,1000})\)")


@dataclass(frozen=True, slots=True)
class _Section:
    level: int
    heading: str
    start: int
    content: int
    end: int


@functools.lru_cache(maxsize=1)  # one operation looks at the same body several times
def _outline(body: str) -> tuple[list[_Section], str | None]:
    """Return the sections, and the code fence that is still open at the end."""
    headings, fence = [], None
    for mark in _MARK.finditer(body):
        if not mark[1]:
            if fence is None:
                headings.append(mark)
        elif fence is None:
            fence = None if mark[1][0] == "`" and "`" in mark[2] else mark[1]
        elif mark[1].startswith(fence) and not mark[2].strip():
            fence = None
    ends = [*(mark.start() for mark in headings), len(body)][1:]
    sections = [
        _Section(len(mark[3]), mark[4].strip(), mark.start(), mark.end(), end)
        for mark, end in zip(headings, ends, strict=True)
    ]
    return sections, fence


def _section(body: str, name: str) -> _Section | None:
    named = (s for s in _outline(body)[0] if s.level == 2 and s.heading.lower().startswith(name))
    return next(named, None)


def _title(body: str) -> _Section | None:
    first = next(iter(_outline(body)[0]), None)
    return first if first and first.level == 1 and not body[: first.start].strip() else None


def heading(body: str) -> str | None:
    title = _title(body)
    return title.heading if title else None


def section(body: str, name: str) -> str:
    """Return the text under the heading that starts with `name`, in any letter case."""
    found = _section(body, name.lower())
    return body[found.content : found.end].strip() if found else ""


def outcome(body: str) -> str:
    line = _OUTCOME.search(body)
    return line[1].strip() if line else section(body, "outcome")


def read_first(body: str) -> list[str]:
    return [code or link for code, link in _PATH.findall(section(body, "read first")[:10_000])]


def description(body: str) -> str:
    if log := _section(body, _WORK_LOG):
        body = body[: log.start] + body[log.end :]
    title = _title(body)
    return body[title.content if title else 0 :].strip("\n")


def compose(task_id: str, task: NewTask) -> str:
    def parts() -> Iterator[str]:
        yield _title_line(task_id, task.title)
        if task.outcome:
            yield f"**Outcome (one sentence):** {task.outcome.strip()}"
        if task.body:
            yield task.body.strip("\n")
        if task.read_first:
            paths = (one_line(path, 1000) for path in task.read_first)
            yield "## Read First\n" + "\n".join(
                f"- {path}" if _PATH.search(path) else f"- `{path}`" for path in paths
            )
        if task.repro:
            yield f"## Repro Steps\n{task.repro.strip()}"
        if task.acceptance and isinstance(task.acceptance, str):
            yield f"## Acceptance\n{task.acceptance.strip()}"
        elif task.acceptance:
            yield "## Acceptance\n" + "\n".join(f"- {item}" for item in task.acceptance)

    return _with_log("\n" + _unix("\n\n".join(parts())) + "\n")


def retitle(body: str, task_id: str, title: str) -> str:
    """Keep the heading in step with the title, unless someone wrote another heading there."""
    old = _title(body)
    if old is None or ids.leading(old.heading) != task_id:
        return body
    return body[: old.start] + _title_line(task_id, title) + body[old.content :]


def replace(old: str, new: str) -> str:
    """Put a new body in place, keeping the title and the work log if it has none of its own."""
    new = _unix(new)
    if new == old:
        return old
    new = new.strip("\n") + "\n"
    if (title := _title(old)) and not _title(new):
        new = f"{old[title.start : title.content]}\n\n{new}"
    if (log := _section(old, _WORK_LOG)) and not _section(new, _WORK_LOG):
        new = f"{_closed(new)}\n\n{old[log.start : log.end]}"
    return "\n" + new


def drops_log_lines(old: str, new: str) -> bool:
    return bool(
        set(_ENTRY.findall(section(old, _WORK_LOG))) - set(_ENTRY.findall(section(new, _WORK_LOG)))
    )


def work_log(body: str) -> list[WorkLogEntry]:
    """List the newest MAX_ENTRIES lines of the work log, oldest first."""
    return [
        WorkLogEntry(date=date or None, author=author or None, text=text.strip())
        for date, author, text in _ENTRY.findall(section(body, _WORK_LOG))[-MAX_ENTRIES:]
    ]


def cut(text: str) -> str:
    """Shorten a work-log text at a word, as the format asks."""
    line = one_line(text, 4 * LOG_TEXT_LIMIT)
    if len(line) <= LOG_TEXT_LIMIT:
        return line
    short = textwrap.shorten(line, LOG_TEXT_LIMIT, placeholder="…")
    return short if short != "…" else one_line(line, LOG_TEXT_LIMIT)


def log_line(date: str, author: str, text: str) -> str:
    return f"- {date} [{author}]: {one_line(text, len(text) + 1)}"


def append(body: str, line: str) -> str:
    body = _with_log(body)
    log = _section(body, _WORK_LOG)
    assert log is not None
    end = len(body[: log.end].rstrip())
    return f"{body[:end]}\n{line}{body[end:] or chr(10)}"


def commit_text(sha: str, files: list[str]) -> str:
    count = f"{len(files)} file{'' if len(files) == 1 else 's'}"
    return f"committed {sha[:12]} · {count}{': ' if files else ''}{', '.join(files)}"


def commit_of(entry: WorkLogEntry) -> tuple[str, list[str]] | None:
    """Return the sha and the files that a work-log line names."""
    found = _COMMIT.match(entry.text)
    if found is None:
        return None
    names = entry.text.partition(": ")[2]
    return found[1], names.split(", ") if names else []


def shas(body: str) -> list[str]:
    entries = work_log(body) if "committed " in body else []
    return [commit[0] for commit in map(commit_of, entries) if commit]


def same_commit(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _title_line(task_id: str, title: str) -> str:
    return f"# {task_id}: {one_line(title, 1000)}"


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _closed(body: str) -> str:
    """End an open code fence, which would swallow whatever comes after it."""
    fence = _outline(body)[1]
    return body.rstrip("\n") + (f"\n{fence}" if fence else "")


def _with_log(body: str) -> str:
    return body if _section(body, _WORK_LOG) else f"{_closed(body)}\n\n## Work Log\n"
