"""Replies and limits whose cost and state a test can work out by hand."""

import json
import time

from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant

# With these prices, `spend(1)` costs a dollar.
PRICES = {"house-model": {"input": 1000, "output": 0}}


def spend(dollars, model="house-model", **fields):
    usage = {"input_tokens": round(dollars * 1000), "output_tokens": 1}
    return assistant("ok", model=model, usage=usage, **fields)


def usage(hub, **query):
    hub.wait_indexed()
    return hub.get("/api/cognition/usage", **query)


def costs(hub, by, **query):
    return {row["key"]: row["cost_usd"] for row in usage(hub, by=by, **query)["rows"]}


def report_limit(hub, used, *, resets_at, minutes=300, account=None, file="a", at=None):
    """Leave a report as Claude Code's status line does."""
    limit = {"window_minutes": minutes, "used_pct": used, "resets_at": resets_at}
    report = {"agent": "claude", "account": str(account or hub.claude_dir)}
    report["limits"] = [limit | {"at": at or time.time()}]
    (hub.home / "limits").mkdir(exist_ok=True)
    (hub.home / "limits" / f"{file}.json").write_text(json.dumps(report))


def wait_limits(hub, expected):
    def shown():
        return {each["label"]: each["used_pct"] for each in hub.get("/api/limits")["limits"]}

    eventually(lambda: shown() == expected, what=shown)
