"""Which files a session's shell commands changed. No transcript says so, so it is inferred.

A file counts if a command names it, and it last changed while that command ran. Time alone would
blame a long test run for whatever others saved meanwhile, and a name alone would blame `cat`.
"""

import math
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_hub.daemon.history.chat import Message, ToolCall, ToolCategory, ToolResult

# Some file systems keep whole seconds.
_SLACK_SECONDS = 1.0


@dataclass(slots=True)
class _Command:
    text: str
    start: float
    # A command with no result may have outlived its agent.
    end: float = math.inf


def written(messages: Iterable[Message], changed_at: Mapping[str, float]) -> set[str]:
    """Pick, from paths with the time of their last change, those that these messages wrote."""
    commands = _commands(messages)
    return {
        path
        for path, at in changed_at.items()
        for command in commands
        if command.start - _SLACK_SECONDS <= at <= command.end + _SLACK_SECONDS
        if re.search(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w.-])", command.text)
    }


def _commands(messages: Iterable[Message]) -> list[_Command]:
    commands: dict[str, _Command] = {}
    for message in messages:
        if message.ts is None:
            continue
        for block in message.blocks:
            if isinstance(block, ToolCall) and block.category is ToolCategory.SHELL:
                commands[block.id] = _Command(" ".join(map(str, block.input.values())), message.ts)
            elif isinstance(block, ToolResult) and block.tool_use_id in commands:
                commands[block.tool_use_id].end = message.ts
    return list(commands.values())
