"""Taking values out of other programs' JSON, where any field may be missing or of another type.

Standard library only, as the hooks use it.
"""

import math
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
