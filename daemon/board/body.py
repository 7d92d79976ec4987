"""A task's Markdown body: its title, its sections and its work log."""

import dataclasses
import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from agent_hub.daemon.board import ids, log_items
from agent_hub.daemon.board.model import WorkLogEntry
from agent_hub.daemon.board.requests import NewTask
from agent_hub.daemon.core.text import one_line

LOG_TEXT_LIMIT = 120
MAX_ENTRIES = 1000
_WORK_LOG = re.compile(r"work[\s-]?log\b(?:[\s:#]*+(?:\(.*\))?|(.+))", re.IGNORECASE)
_MARK = re.compile(r"^ {0,3}(?:(`{3,}|~{3,})(.*)|(#{1,2})[ \t\xa0](.*))$", re.MULTILINE)
_AMEND = re.compile(r"committed ([0-9a-f]{7,64}) \(amends ([0-9a-f]{7,64})\)")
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
        else:
            fence = log_items.fence_after(fence, mark[0])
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


def _own_title(body: str, title: str | None) -> _Section | None:
    """Find the heading that repeats the task's id or title. `# Background` is description."""
    first = _title(body)
    return first if first and (ids.leading(first.heading) or first.heading == title) else None


@functools.lru_cache(maxsize=1)
def _log(body: str) -> tuple[_Section, list[log_items.LogItem]] | None:
    """Find the work log, which ends with its last entry, and its items.

    A heading with more words, such as "Work log rotation", counts only above dated entries. Of two
    logs the last counts, as a description is always saved above the log.
    """
    for found in reversed(_outline(body)[0]):
        name = _WORK_LOG.fullmatch(found.heading) if found.level == 2 else None
        text = body[found.content : found.end] if name else ""
        if name and (not name[1] or log_items.DATED.search(text)):
            items = log_items.split(text)
            end = found.content + (items[-1].end if items else 0)
            return dataclasses.replace(found, end=end), items
    return None


def _without_log(body: str) -> str:
    log = _log(body)
    if log is None:
        return body
    before, after = body[: log[0].start], body[log[0].end :].lstrip("\n")
    return before.rstrip("\n") + "\n\n" + after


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


def description(body: str, title: str | None = None) -> str:
    """Return all of the body but the task's own heading and its work log."""
    own = _own_title(body, title)
    return _without_log(body)[own.content if own else 0 :].strip("\n")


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


def replace(old: str, new: str, title: str | None = None) -> str:
    """Put a new body in place, keeping the title and the work log if it has none of its own."""
    new = _unix(new)
    if new == old:
        return old
    own = None if _own_title(new, title) else _own_title(old, title)
    return _joined(old, own, new, keep_log=not _log(new))


def describe(old: str, new: str, title: str | None = None) -> str:
    """Put a new description in place. Whatever it says, the title and the work log stay."""
    new = _unix(new)
    if new == description(old, title):
        return old
    return _joined(old, _own_title(old, title), new, keep_log=True)


def _joined(old: str, title: _Section | None, new: str, *, keep_log: bool) -> str:
    new = new.strip("\n") + "\n"
    if title:
        new = f"{old[title.start : title.content]}\n\n{new}"
    if keep_log and (log := _log(old)):
        new = f"{_closed(new)}\n\n{old[log[0].start : log[0].end]}\n"
    return "\n" + new


def drops_log_lines(old: str, new: str) -> bool:
    def lines(body: str) -> set[str]:
        log = _log(body)
        return {item.lines[0].strip() for item in log[1] if item.bullet} if log else set()

    return bool(lines(old) - lines(new))


def work_log(body: str) -> list[WorkLogEntry]:
    """List the newest MAX_ENTRIES entries of the work log, oldest first."""
    log = _log(body)
    entries = []
    for item in log[1][-MAX_ENTRIES:] if log else ():
        date, author = dated.groups() if (dated := item.dated) else (None, None)
        if not item.lines[0].startswith("<!--"):
            entries.append(WorkLogEntry(date=date, author=author or None, text=item.text))
    return entries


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
    log = _log(body)
    assert log is not None
    before, after = body[: log[0].end], body[log[0].end :]
    # Without a blank line, text that follows the log would read as the end of the new entry.
    gap = "\n" if after.strip() and not after.startswith("\n\n") else ""
    return f"{_closed(before)}\n{line}{gap}{after or chr(10)}"


def commit_text(sha: str, files: list[str], amends: str | None = None) -> str:
    note = f" (amends {amends[:12]})" if amends else ""
    count = f"{len(files)} file{'' if len(files) == 1 else 's'}"
    return f"committed {sha[:12]}{note} · {count}{': ' if files else ''}{', '.join(files)}"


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


def amended(body: str) -> tuple[str, ...]:
    """List the commits that the work log says a later one has replaced."""
    entries = work_log(body) if "(amends " in body else []
    return tuple(found[2] for entry in entries if (found := _AMEND.match(entry.text)))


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
    return body if _log(body) else f"{_closed(body)}\n\n## Work Log\n"
