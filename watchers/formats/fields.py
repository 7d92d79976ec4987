"""Taking values out of other programs' JSON, where any field may be missing or of another type.

Standard library only, as the hooks use it.
"""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def count(value: Any) -> int:
    """Return a token or task count; anything that is none counts as 0."""
    return value if type(value) is int and 0 <= value < 2**48 else 0


def epoch(stamp: Any) -> float | None:
    """Convert an ISO 8601 time. One without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(stamp)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if math.isfinite(seconds) else None


def amount(value: Any) -> float:
    """Return a sum of money; anything that is none counts as 0."""
    return float(value) if type(value) in (int, float) and 0 <= value < 2**48 else 0.0


def words_in(value: Any, limit: int = 20_000) -> str:
    """Join the strings in a tool call's input, one a line, as the text to search."""
    return "\n".join(_strings(value, depth=6))[:limit]


def _strings(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, depth - 1)
