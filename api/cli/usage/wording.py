"""Formats costs and limits for the terminal. `status` imports this, so it imports little."""

import time

from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import duration
from agent_hub.watchers.formats.fields import Json


def dollars(priced: Json) -> str:
    """Give a cost. A `+` marks a sum that lacks the models without a price."""
    usd = priced["cost_usd"]
    if usd is None:
        return "N/A"
    amount = "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
    return f"{amount}+" if priced.get("unpriced") else amount


def limit_line(limit: Json) -> str:
    resets, now = time.localtime(limit["resets_at"]), time.time()
    moment = time.strftime("%H:%M" if resets[:3] == time.localtime(now)[:3] else "%a %H:%M", resets)
    left = duration(max(limit["resets_at"] - now, 0))
    return f"{limit['label']} limit: {limit['used_pct']:.0f}% used, resets {moment} (in {left})"


def current_limits(client: Client) -> list[Json]:
    try:
        return list(client.get("/api/limits")["limits"])
    except NotFound:  # the daemon that runs is from before an upgrade
        return []
