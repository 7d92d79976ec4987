"""Reading a point in time as people type it."""

import contextlib
import re
from datetime import datetime, timedelta

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import one_line

_AGO = re.compile(r"([0-9]{1,5}) ?([mhdw])", re.IGNORECASE)
_EPOCH = re.compile(r"0|[0-9]{9,11}(\.[0-9]+)?")
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def parse_moment(text: str, now: float, *, end_of_day: bool = False) -> float:
    """Give epoch seconds for `7d`, an ISO date or time, or epoch seconds. The zone is local."""
    text = text.strip()
    if ago := _AGO.fullmatch(text):
        return now - int(ago[1]) * _UNIT_SECONDS[ago[2].lower()]
    if _EPOCH.fullmatch(text):
        return float(text)
    with contextlib.suppress(ValueError, OverflowError, OSError):
        is_day = len(text) <= len("2026-01-31")
        moment = datetime.fromisoformat(text.upper())
        return (moment + timedelta(days=is_day and end_of_day)).timestamp()
    raise Invalid(
        f"{one_line(text, 40)!r} is not a time. Give a date such as 2026-01-31, a time such as "
        "2026-01-31T09:00, or an age such as 12h, 7d or 2w."
    )
