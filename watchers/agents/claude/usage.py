"""What the `usage` of one of Claude Code's replies is charged for."""

from agent_hub.daemon.history.digest import Usage
from agent_hub.watchers.agents.claude.records import input_tokens
from agent_hub.watchers.formats.fields import Json, count, mapping, mappings, string


def requests_of(
    reply_id: str, usage: Json, model: str | None, ts: float | None, *, inline: bool
) -> list[Usage]:
    """The top level leaves out what an advisor used, which has a model of its own."""
    found = [_request(reply_id, usage, model, ts, inline)]
    if len(steps := mappings(usage.get("iterations"))) > 1:
        found += [
            _request(f"{reply_id}/{n}", step, string(step.get("model")) or model, ts, inline)
            for n, step in enumerate(steps)
            if step.get("type") == "advisor_message"
        ]
    return found


def _request(name: str, usage: Json, model: str | None, ts: float | None, inline: bool) -> Usage:
    return Usage(
        name,
        input_tokens(usage),
        count(usage.get("output_tokens")),
        inline,
        model,
        ts,
        count(usage.get("cache_read_input_tokens")),
        count(usage.get("cache_creation_input_tokens")),
        count(mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
        count(mapping(usage.get("server_tool_use")).get("web_search_requests")),
        service_tier="fast" if usage.get("speed") == "fast" else None,
    )
