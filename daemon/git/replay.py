"""Telling one session's edits of a file from the others', by replaying what the transcripts hold.

The caller's edits are applied to the committed text. They count as told apart only if the others'
edits, applied to that result, give exactly the text on disk. So a change that no transcript holds,
or an edit that builds on another session's, makes the replay fail rather than guess.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent_hub.daemon.history.chat import Edit, Message, ToolCall, ToolResult

# The text before and after. An empty text before stands for a write of the whole file.
Replacement = tuple[str, str]

MAX_EDITS = 50
MAX_BYTES = 1024 * 1024
_MAX_CANDIDATES = 200


def replacements(messages: Iterable[Message]) -> Iterator[tuple[str, Replacement]]:
    """List the edits that succeeded, each with its path as the agent wrote it."""
    calls: dict[str, ToolCall] = {}
    for block in (block for message in messages for block in message.blocks):
        if isinstance(block, ToolCall):
            calls[block.id] = block
        elif isinstance(block, ToolResult) and not block.is_error:
            call = calls.pop(block.tool_use_id, None)
            for edit in call.edits if call else ():
                yield from ((edit.path or "", each) for each in _replacements(edit))


def own_text(
    committed: str,
    on_disk: str,
    own: Sequence[Replacement],
    others: Iterable[Sequence[Replacement]],
) -> str | None:
    """Give the committed text with only the caller's edits, or None if that is not certain."""
    theirs = list(others)
    fitting = set()
    for candidate in _outcomes(committed, own):
        texts = {candidate}
        for edits in theirs:
            texts = {outcome for text in texts for outcome in _outcomes(text, edits)}
            if len(texts) > _MAX_CANDIDATES:
                return None
        if on_disk in texts:
            fitting.add(candidate)
    return fitting.pop() if len(fitting) == 1 else None


def _outcomes(text: str, edits: Sequence[Replacement]) -> set[str]:
    """Apply the newest edit, the newest two and so on, as older ones may be committed."""
    texts: set[str] = set()
    for old, new in edits[-MAX_EDITS:]:
        if "\r\n" in text and "\r" not in old + new:  # Claude Code records edits with LF
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        fitting = (each for each in texts | {text} if old and old in each)
        growth = len(new) - len(old)
        texts = {
            t.replace(old, new) for t in fitting if len(t) + t.count(old) * growth <= MAX_BYTES
        }
    return texts


def _replacements(edit: Edit) -> Iterator[Replacement]:
    if edit.diff is None:
        yield edit.old or "", edit.new or ""
        return
    for hunk in re.split(r"^@@.*\n", edit.diff, flags=re.MULTILINE)[1:]:
        lines = re.findall(r"^([ +-])(.*\n)", hunk, flags=re.MULTILINE)
        yield (
            "".join(line for mark, line in lines if mark != "+"),
            "".join(line for mark, line in lines if mark != "-"),
        )
