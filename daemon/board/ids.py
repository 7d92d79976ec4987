"""Task ids and file names: `TASK-007`, `TASK-WEB-007`, `TASK-007-show-tide-times.md`."""

import re
import unicodedata
from collections.abc import Iterable

ID = r"TASK-(?:[A-Z][A-Z0-9]{0,19}-)?[0-9]{1,9}"
_LEADING = re.compile(rf"{ID}(?![0-9A-Z])", re.IGNORECASE)
_TYPED = re.compile(r"(?:TASK-|#)?([A-Z][A-Z0-9]{0,19}-)?([0-9]{1,9})")


def canonical(text: str) -> str:
    """Spell `7` and `task-7` as `TASK-007`. What is no id stays as it is."""
    typed = _TYPED.fullmatch(text.strip().upper())
    return f"TASK-{typed[1] or ''}{typed[2].zfill(3)}" if typed else text.strip()


def leading(text: str) -> str | None:
    """Return the id with which a file name or a heading starts."""
    found = _LEADING.match(text)
    return canonical(found[0]) if found else None


def is_task_file(name: str) -> bool:
    return name.lower().endswith(".md") and (name.startswith("TASK-") or bool(leading(name)))


def next_id(taken: Iterable[str], namespace: str | None) -> str:
    prefix = f"TASK-{namespace}-" if namespace else "TASK-"
    numbers = (name[len(prefix) :] for name in taken if name.startswith(prefix))
    highest = max((int(n) for n in numbers if n.isdecimal() and len(n) < 9), default=0)
    return f"{prefix}{highest + 1:03d}"


def file_name(task_id: str, title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:60].rstrip("-")
    return f"{task_id}-{slug or 'untitled'}.md"
