"""Finds each request's tokens, and the limits, in a rollout's items. It imports no pydantic.

Since 0.167 each request has a line of its own. Before that there are only running totals, which
Codex repeats, starts again after a resume, and hands down to a fork.
"""

from msgspec import Struct

from agent_hub.daemon.history.digest import LimitReading, Usage
from agent_hub.watchers.formats.fields import Json, amount, count, mapping, string

# Cached tokens are part of the input, and reasoning is part of the output.
_FIELDS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_MAX_LIMITS = 8


class RequestCounter(Struct):
    model: str | None = None
    service_tier: str | None = None
    # The last running totals, also if they were the parent's.
    total: list[int] | None = None
    # Each request has a line of its own, so the running totals aren't needed.
    itemized: bool = False

    def take(self, item: Json, thread: str, *, forked: bool) -> Usage | None:
        match item["type"]:
            case "context":
                self.model = string(item["model"]) or self.model
            case "settings":
                self.service_tier = string(item["service_tier"])
            case "usage" if not item["copied"]:
                self.itemized = True
                return self._usage(f"{thread}/{item['id']}", _counts(item["usage"]), item)
            case "tokens" if not self.itemized:
                total = _counts(item["total"])
                spent = self._gain(total, _counts(item["last"]), forked)
                self.total = total
                if any(spent) and not item["copied"]:
                    # Named by the totals, so that a line which comes again later counts once.
                    return self._usage(f"{thread}/{total}", spent, item)
        return None

    def _gain(self, total: list[int], last: list[int], forked: bool) -> list[int]:
        if self.total is None:
            return last if forked else total
        if total != self.total and (total[0] < self.total[0] or total == last):
            return last
        return [max(now - before, 0) for now, before in zip(total, self.total, strict=True)]

    def _usage(self, name: str, counts: list[int], item: Json) -> Usage:
        given, made, read, written = counts
        return Usage(
            name,
            given,
            made,
            model=self.model,
            ts=item["ts"],
            cache_read_tokens=read,
            cache_write_tokens=written,
            service_tier=self.service_tier,
        )


def _counts(usage: Json) -> list[int]:
    return [count(usage.get(name)) for name in _FIELDS]


def limits_after(item: Json, known: list[LimitReading]) -> list[LimitReading]:
    """Add an item's windows to the known ones. Early versions gave the seconds until the reset."""
    limits, at = item["limits"], item["ts"] or 0.0
    kind = string(limits.get("limit_id")) or "codex"
    name = "" if kind == "codex" else (string(limits.get("limit_name")) or kind)[:60]
    newest = {(each.name, each.window_minutes): each for each in known}
    for window in map(mapping, (limits.get("primary"), limits.get("secondary"))):
        if (minutes := count(window.get("window_minutes"))) and "used_percent" in window:
            resets_at = amount(window.get("resets_at")) or at + count(
                window.get("resets_in_seconds")
            )
            used = amount(window["used_percent"])
            newest[name, minutes] = LimitReading(minutes, used, resets_at, at, name)
    return list(newest.values())[-_MAX_LIMITS:]
