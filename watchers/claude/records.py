"""What one line of a Claude Code transcript means. Any field may be missing or of another type."""

import math
from datetime import UTC, datetime
from typing import Any

from agent_hub.daemon.text import one_line
from agent_hub.watchers.jsonl import Json

SYNTHETIC_MODEL = "<synthetic>"
INTERRUPT_MARKER = "[Request interrupted by user"
TASK_NOTIFICATION = "<task-notification>"
# Tools that change a file, and the argument that names it.
EDITING_TOOLS = {
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
}
_NOT_A_PROMPT = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    TASK_NOTIFICATION,
    INTERRUPT_MARKER,
)
_MAIN_ARGUMENTS = (
    *("command", "file_path", "notebook_path", "pattern", "url", "query", "skill"),
    *("description", "path", "title", "task_id", "prompt", "plan"),
)
_PROMPT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def string(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def count(value: Any) -> int:
    """Return a token or task count; anything that is none counts as 0."""
    return value if type(value) is int and 0 <= value < 2**48 else 0


def epoch(stamp: Any) -> float | None:
    """Convert a record's `timestamp`."""
    try:
        moment = datetime.fromisoformat(stamp)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if math.isfinite(seconds) else None


def blocks(record: Json) -> list[Json]:
    """Return the message's content as blocks, also where it is a bare string."""
    content = mapping(record.get("message")).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(record: Json) -> str:
    texts = (string(block.get("text")) for block in blocks(record) if block.get("type") == "text")
    return "\n".join(filter(None, texts))


def is_prompt_text(text: str) -> bool:
    """Tell the user's words from a local command, a notification or an interrupt marker."""
    return not text.lstrip().startswith(_NOT_A_PROMPT)


def is_prompt(record: Json) -> bool:
    """Tell whether the user spoke to the model here. Most `user` records are something else."""
    if record.get("type") != "user" or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    if mapping(record.get("origin")).get("kind") == "task-notification":
        return False
    kinds = [block.get("type") for block in blocks(record)]
    return bool(kinds) and "tool_result" not in kinds and is_prompt_text(text_of(record))


def prompt_tokens(usage: Json) -> int:
    """Return the size of the prompt behind a reply, which is how full the context is.

    With the advisor tool, the top level sums several iterations; the last main one counts.
    """
    iterations = usage.get("iterations")
    if isinstance(iterations, list):
        main = [step for step in map(mapping, iterations) if step.get("type") == "message"]
        usage = main[-1] if main else usage
    return sum(count(usage.get(key)) for key in _PROMPT_TOKENS)


def describe_call(name: str, arguments: Json) -> str:
    """Say in one line what a tool call does or asks: `Bash: touch x`."""
    questions = arguments.get("questions")
    if name == "AskUserQuestion" and isinstance(questions, list):
        asked = [string(mapping(question).get("question")) for question in questions]
        if any(asked):
            return one_line(" ".join(filter(None, asked)))
    main = next(filter(None, (string(arguments.get(key)) for key in _MAIN_ARGUMENTS)), None)
    return one_line(f"{name}: {main}" if main else name)
