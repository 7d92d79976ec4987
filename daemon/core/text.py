"""Making other programs' text safe to store and to show. Standard library only."""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_MAX_PATH = 4096


def scrub(value: Any) -> Any:
    """Replace lone surrogates, which JSON allows and UTF-8 does not, throughout a JSON value."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [scrub(item) for item in value]
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    return value


def printable(text: str) -> str:
    """Replace whatever a terminal would obey rather than show. Newlines and tabs stay."""
    return _CONTROL.sub("\ufffd", _SURROGATE.sub("\ufffd", text.replace("\r\n", "\n")))


def one_line(text: str, limit: int = 200) -> str:
    """Fold text into one printable line of at most `limit` characters."""
    line = printable(" ".join(text[: limit * 8].split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def is_path(text: str) -> bool:
    """Tell whether the text can be an absolute path on this machine."""
    return text.startswith("/") and "\0" not in text and len(text) < _MAX_PATH


def duration(seconds: float) -> str:
    """Say a length of time the way a person would: `41 s`, `3 min`, `2 h`."""
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size * (1 if unit == "min" else 2):
            return f"{int(seconds // size)} {unit}"
    return f"{max(int(seconds), 0)} s"
