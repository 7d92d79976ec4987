"""The frontmatter keys that the hub knows, each read in whatever way a person types it."""

import contextlib
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.model import READY, TaskStatus
from agent_hub.daemon.board.requests import status_name

_SPECIAL_LABELS = (READY, "keep", "parked")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)(?:[Tt ].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,? .*)?")
_IN_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be text; put it in quotes")
    return value


def _texts(value: Any) -> list[str]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if not isinstance(value, list):
        raise ValueError("it must be a list, such as [one, two]")
    return [_text(item) for item in value if item is not None]


def _names(value: Any) -> str | None:
    return (", ".join(_texts(value)) or None) if isinstance(value, list) else _text(value)


def _id(value: Any) -> str:
    task_id = ids.canonical(_text(value)).upper()
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9_.-]{0,79}", task_id):
        raise ValueError("it must look like TASK-007")
    return task_id


def _ids(value: Any) -> list[str]:
    return [ids.canonical(item) for item in _texts(value)]


def _labels(value: Any) -> list[str]:
    return [x.lower() if x.lower() in _SPECIAL_LABELS else x for x in _texts(value)]


def _status(value: Any) -> TaskStatus:
    try:
        return TaskStatus(status_name(_text(value)))
    except ValueError:
        raise ValueError(f"it must be one of {', '.join(TaskStatus)}") from None


def _date(value: Any) -> str:
    text = _text(value).strip()
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, parts.groups())).isoformat()
    if parts := _YEAR_LAST.fullmatch(text):
        day, month, year = int(parts[1]), int(parts[3]), int(parts[4])
        if parts[2] != "." and day != month and max(day, month) <= 12:  # dots put the day first
            raise ValueError("either number could be the month; write it as YYYY-MM-DD")
        if month > 12:
            day, month = month, day
        return date(year if year > 99 else 2000 + year, month, day).isoformat()
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)\w*", "", text.lower())
    words = " ".join(re.findall(r"\w+", words.replace("sept ", "sep "))[:3])
    for spelling in _IN_WORDS:
        with contextlib.suppress(ValueError):
            return datetime.strptime(words, spelling).date().isoformat()
    raise ValueError("it is no date; write it as YYYY-MM-DD")


def _lower(value: Any) -> str:
    return _text(value).strip().lower()


# Each raises ValueError with the reason.
READERS: Mapping[str, Callable[[Any], Any]] = {
    "id": _id,
    "title": _text,
    "swimlane": _text,
    "kind": _lower,
    "epic": _text,
    "labels": _labels,
    "status": _status,
    "priority": lambda value: _lower(value).upper(),
    "appetite": _lower,
    "created": _date,
    "started": _date,
    "completed": _date,
    "agent_session": _text,
    "depends_on": _ids,
    "blocked_by": _ids,
    "references": _texts,
    "external_ref": _text,
    "assignee": _names,
}
