"""Formats costs and limits for the terminal. `status` imports this, so it imports little."""

import time

from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import duration
from agent_hub.watchers.formats.fields import Json

# An older report says so, as it lacks what was used elsewhere since then.
_OLD_SECONDS = 900


def dollars(priced: Json) -> str:
    """Give a cost. A `+` marks a sum that lacks the models without a price."""
    usd = priced["cost_usd"]
    if usd is None:
        return "N/A"
    amount = "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
    return f"{amount}+" if priced.get("unpriced") else amount


def cost_note(priced: Json) -> str:
    """Give a cost with its basis and the models that it lacks, or nothing if nothing was used."""
    notes = []
    if priced.get("cost_usd") is not None:
        notes.append(f"{dollars(priced)} (an estimate at list prices)")
    if priced.get("unpriced"):
        notes.append(f"no price for {', '.join(priced['unpriced'])}")
    return ", ".join(notes)


def limit_line(limit: Json) -> str:
    now, used = time.time(), f"{limit['used_pct']:.0f}% used"
    if (age := now - limit["reported_at"]) > _OLD_SECONDS:
        used += f" as of {duration(age)} ago"
    resets = time.localtime(limit["resets_at"])
    moment = time.strftime("%H:%M" if resets[:3] == time.localtime(now)[:3] else "%a %H:%M", resets)
    left = duration(max(limit["resets_at"] - now, 0))
    return f"{limit['label']} limit: {used}, resets {moment} (in {left})"


def current_limits(client: Client) -> list[Json]:
    try:
        return list(client.get("/api/limits")["limits"])
    except NotFound:  # the daemon that runs is from before an upgrade
        return []
