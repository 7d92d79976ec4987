"""What a Codex tool call does, in words. Standard library only, as the hook uses it."""

import json
import re
import shlex
from typing import Any

from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string

QUESTION_TOOL = "request_user_input"
# In code mode the model calls its tools from a script, which it gives to this one.
SCRIPT_TOOL = "exec"
SHELL_TOOLS = frozenset({"Bash", "exec_command", "shell", "shell_command", "local_shell"})
_MAIN_ARGUMENTS = ("cmd", "command", "path", "query", "url", "title", "task_id", "message", "input")
_MAX_SCRIPT_CHARS = 20_000
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$", re.M)
_SCRIPTED = re.compile(r"""tools\.exec_command\(\s*\{\s*"?cmd"?\s*:\s*("(?:[^"\\]|\\.)*")""")
_FAILED = re.compile(
    r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed|apply_patch \w+ failed)",
    re.M,
)
_STOPPED = re.compile(r"aborted by user")
_REFUSED = re.compile(r"(?:aborted|rejected) by user")


def decoded(text: Any) -> Json:
    """Decode a call's arguments or output, which a rollout holds as JSON inside a string."""
    try:
        return mapping(scrub(json.loads(text)))
    except (TypeError, ValueError, RecursionError):
        return mapping(text)


def command_line(command: Any) -> str | None:
    """Give a command as it was typed, without the `bash -lc` around it."""
    if not isinstance(command, list):
        return string(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def scripted_commands(script: str) -> Json:
    """Give the commands that a script spells out, as the arguments of a shell call."""
    quoted = _SCRIPTED.findall(script[:_MAX_SCRIPT_CHARS])
    commands = [string(decoded(f'{{"cmd": {text}}}').get("cmd")) for text in quoted]
    return {"cmd": "; ".join(filter(None, commands))} if any(commands) else {}


def is_shell(name: str, arguments: Json) -> bool:
    return name in SHELL_TOOLS or (name == SCRIPT_TOOL and "cmd" in arguments)


def main_argument(arguments: Json) -> str | None:
    asked = [string(question.get("question")) for question in mappings(arguments.get("questions"))]
    if any(asked):
        return one_line(" ".join(filter(None, asked)))
    main = next(filter(None, (command_line(arguments.get(key)) for key in _MAIN_ARGUMENTS)), None)
    return main and one_line(", ".join(patched(arguments)) or main)


def patched(arguments: Json) -> list[str]:
    """List the files of a patch, which reaches Codex through a tool of its own or the shell."""
    for key in ("input", "cmd", "command"):
        text = command_line(arguments.get(key)) or ""
        if text.startswith(("*** Begin Patch", "apply_patch")):
            return _PATCHED.findall(text)
    return []


def failed(output: str) -> bool:
    """Tell from the lines that Codex puts before a tool's output whether the call failed."""
    return _FAILED.search(output[:400].partition("Output:\n")[0]) is not None or refused(output)


def refused(output: str) -> bool:
    return _REFUSED.search(output[:200]) is not None


def stopped(output: str) -> bool:
    """Tell whether the turn was interrupted while the call ran."""
    return _STOPPED.search(output[:200]) is not None


def describe_call(name: str, arguments: Json) -> str:
    """Say in one line what a tool call does or asks: `Bash: touch x`."""
    main = main_argument(arguments)
    if main and name == QUESTION_TOOL:
        return main
    name = "Bash" if is_shell(name, arguments) else name  # as Codex's own hooks call it
    return one_line(f"{name}: {main}" if main else name)
