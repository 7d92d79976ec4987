"""Reading the entries of a session file, which pi documents in `docs/session-format.md`."""

from agent_hub.watchers.formats.fields import Json, count, mapping, mappings, string

# The types of entry, and the roles of message, that pi 1.10.0 writes.
TYPES = frozenset(
    "session message model_change thinking_level_change usage compaction context_edit "
    "branch_summary custom custom_message label session_info".split()
)
ROLES = frozenset(
    "system user assistant toolResult bashExecution custom hookMessage branchSummary "
    "compactionSummary".split()
)


def session_id(file_name: str) -> str | None:
    """Give the id in a name of the form `<time>_<id>.jsonl`."""
    return (
        file_name.removesuffix(".jsonl").partition("_")[2] if file_name.endswith(".jsonl") else None
    )


def content_of(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content)


def text_of(message: Json) -> str:
    texts = (string(part.get("text")) for part in content_of(message) if part.get("type") == "text")
    return "\n".join(filter(None, texts))


def tokens_of(holder: Json) -> tuple[int, int]:
    """Give the whole prompt, cached or not, and the output."""
    usage = mapping(holder.get("usage"))
    prompt = sum(count(usage.get(key)) for key in ("input", "cacheRead", "cacheWrite"))
    return prompt, count(usage.get("output"))
