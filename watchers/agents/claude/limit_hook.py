"""Notes the limits in a status line's input, in the hub's `limits/` folder. Standard library only.

Its arguments are the hub's home and Claude Code's folder. An idle session repeats what it was told
long ago. So each session has its own file, which is written only when the figures change.
"""

import contextlib
import json
import os
import signal
import sys
import time

from agent_hub.watchers.formats.fields import Json, amount, mapping, mappings
from agent_hub.watchers.hooks.journal import check_name
from agent_hub.watchers.system.files import read_bytes, write_atomically

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}
_MAX_BYTES = 1024 * 1024
_DEADLINE_SECONDS = 8


def record(payload: Json, home: str, account: str) -> None:
    if mapping(payload.get("context_window")).get("current_usage", True) is None:
        return  # before its first reply, as after /clear, the figures are another session's
    told = mapping(payload.get("rate_limits"))
    limits = [
        {
            "window_minutes": minutes,
            "used_pct": amount(window["used_percentage"]),
            "resets_at": amount(window.get("resets_at")),
        }
        for key, minutes in _WINDOW_MINUTES.items()
        if "used_percentage" in (window := mapping(told.get(key)))
    ]
    name = check_name("session id", payload.get("session_id"))
    path = os.path.join(home, "limits", f"claude-{name}.json")
    known = _recorded(path)
    if all(any(limit.items() <= each.items() for each in known) for limit in limits):
        return
    stamped = [limit | {"at": time.time()} for limit in limits]
    with contextlib.suppress(FileExistsError):
        os.mkdir(os.path.dirname(path), 0o700)
    report = {"agent": "claude", "account": account, "limits": stamped}
    write_atomically(path, json.dumps(report).encode())


def _recorded(path: str) -> list[Json]:
    with contextlib.suppress(OSError, ValueError):
        return mappings(mapping(json.loads(read_bytes(path, _MAX_BYTES))).get("limits"))
    return []


if __name__ == "__main__":
    signal.alarm(_DEADLINE_SECONDS)
    record(mapping(json.loads(sys.stdin.buffer.read(_MAX_BYTES))), *sys.argv[1:3])
