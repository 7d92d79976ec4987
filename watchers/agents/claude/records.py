"""What one line of a Claude Code transcript means. Any field may be missing or of another type.

Standard library only, as the hook uses it.
"""

import re
from typing import Any

from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.formats.fields import Json, count, mapping, string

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
CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
OFFSET_UUID = "offset-"
_MAX_DEPTH = 32
_PASTE_TAG = re.compile(r'<pasted_content id="\w{1,40}">\n?|\n?</pasted_content id="\w{1,40}">')
# What an editor, or Claude Code itself, puts before the user's words.
_CONTEXT = re.compile(r"\s*<(ide_[a-z_]{1,30}|system-reminder)>.*?</\1>\s*", re.DOTALL)
# How the message of a teammate or of another session begins.
_RELAYED = (
    "<teammate-message",
    "<cross-session-message",
    "Another Claude session sent a message:",
    "Another Claude session sent a message while you were working:",
    "A peer session sent a message while you were working:",
)
_FILLER = "No response requested."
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


def blocks(record: Json) -> list[Json]:
    """Return the message's content as blocks, also where it is a bare string."""
    content = mapping(record.get("message")).get("content")
    if type(content) is list and len(content) == 1 and type(content[0]) is dict:
        return content  # nearly every record, and a cold index reads millions
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(record: Json) -> str:
    texts = (string(block.get("text")) for block in blocks(record) if block.get("type") == "text")
    if record.get("type") == "user":
        texts = (text and without_context(text) for text in texts)
    return unpasted("\n".join(filter(None, texts)))


def output_of(result: Json) -> str:
    """Give the text of a `tool_result` block."""
    content = result.get("content")
    if type(content) is str:
        return content
    parts = map(mapping, content if isinstance(content, list) else [content])
    return "\n".join(filter(None, (string(part.get("text")) for part in parts)))


def without_context(text: str) -> str:
    """Drop what stands before the user's words, such as the file that is open in their editor."""
    start = 0
    while found := _CONTEXT.match(text, start):
        start = found.end()
    return text[start:]


def is_relayed(record: Json) -> bool:
    """Tell whether a `user` record holds the words of a teammate or of another session."""
    origin = mapping(record.get("origin")).get("kind")
    if record.get("type") != "user" or origin == "human":
        return False
    return origin in ("peer", "coordinator") or text_of(record).lstrip().startswith(_RELAYED)


def is_filler(record: Json) -> bool:
    """Tell whether Claude Code wrote this reply itself, to close a turn that had none."""
    model = mapping(record.get("message")).get("model")
    return model == SYNTHETIC_MODEL and text_of(record).strip() == _FILLER


def moved_to(record: Json) -> str | None:
    """Give the folder to which this record says that the session moved, as `/cd` does."""
    return string(record.get("relocatedCwd")) if record.get("type") == "relocated" else None


def unpasted(text: str) -> str:
    """Drop the tags that 2.1.358 puts around a long paste, which the user never typed."""
    return _PASTE_TAG.sub("", text) if "<pasted_content " in text else text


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
    if "tool_result" in kinds or is_relayed(record):
        return False
    text = text_of(record)
    return is_prompt_text(text) if text else any(kind != "text" for kind in kinds)


def prompt_tokens(usage: Json) -> int:
    """Return the size of the prompt behind a reply, which is how full the context is.

    With the advisor tool, the top level sums several iterations; the last main one counts.
    """
    iterations = usage.get("iterations")
    if isinstance(iterations, list):
        main = [step for step in map(mapping, iterations) if step.get("type") == "message"]
        usage = main[-1] if main else usage
    return input_tokens(usage)


def spent_tokens(usage: Json) -> tuple[int, int]:
    """Return a reply's input and output tokens. The top level leaves out those of an advisor."""
    spent, said = input_tokens(usage), count(usage.get("output_tokens"))
    iterations = usage.get("iterations")
    for step in map(mapping, iterations) if isinstance(iterations, list) else ():
        if step.get("type") == "advisor_message":
            spent += input_tokens(step)
            said += count(step.get("output_tokens"))
    return spent, said


def input_tokens(usage: Json) -> int:
    return (
        count(usage.get("input_tokens"))
        + count(usage.get("cache_read_input_tokens"))
        + count(usage.get("cache_creation_input_tokens"))
    )


def describe_call(name: str, arguments: Json) -> str:
    """Say in one line what a tool call does or asks: `Bash: touch x`."""
    questions = arguments.get("questions")
    if name == "AskUserQuestion" and isinstance(questions, list):
        asked = [string(mapping(question).get("question")) for question in questions]
        if any(asked):
            return one_line(" ".join(filter(None, asked)))
    main = next(filter(None, (string(arguments.get(key)) for key in _MAIN_ARGUMENTS)), None)
    return one_line(f"{name}: {main}" if main else name)


def branch_after(record: Json, before: str | None) -> str | None:
    """Give the git branch. A record says HEAD where there is no branch, or no repository."""
    branch = string(record.get("gitBranch")) or before
    return None if branch == "HEAD" else branch


def uuid_of(record: Json, offset: int) -> str:
    """Name a message. One without a uuid goes by where it starts in its file."""
    return string(record.get("uuid")) or f"{OFFSET_UUID}{offset}"


def unqueued(record: Json) -> Json:
    """Make a `user` record of what was typed during a turn, which is stored as an attachment."""
    attachment = mapping(record.get("attachment"))
    if record.get("type") != "attachment" or attachment.get("type") != "queued_command":
        return record
    message, origin = {"content": attachment.get("prompt")}, attachment.get("origin")
    return record | {"type": "user", "message": message, "origin": origin or record.get("origin")}


def tagged(text: str, tag: str) -> str:
    """Give what stands between `<tag>` and `</tag>`, or nothing."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def typed_command(text: str) -> str | None:
    """Give a slash command or a shell escape as the user typed it."""
    if name := tagged(text, "command-name") or tagged(text, "command-message"):
        return f"{name} {tagged(text, 'command-args')}".strip()
    line = tagged(text, "bash-input")
    return f"! {line}" if line else None


def answers(record: Json) -> list[tuple[str, str | None, str]]:
    """List each question of AskUserQuestion, its header and the user's answer, as asked."""
    details = mapping(record.get("toolUseResult"))
    given, questions = details.get("answers"), details.get("questions")
    if not isinstance(given, dict) or not isinstance(questions, list):
        return []
    found = []
    for asked in map(mapping, questions):
        question = string(asked.get("question"))
        answer = given.get(question)
        if isinstance(answer, list):
            answer = ", ".join(filter(None, map(string, answer)))
        if question and isinstance(answer, str):
            found.append((question, string(asked.get("header")), answer))
    return found


def shallow(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Cut a tool's input where it nests deeper than the API can write out."""
    if isinstance(value, dict):
        return {key: shallow(item, depth - 1) for key, item in value.items()} if depth else "…"
    if isinstance(value, list):
        return [shallow(item, depth - 1) for item in value] if depth else "…"
    return value
