"""The changes to its permissions that Claude Code offers with a request, in words.

Standard library only, as the answer hook uses it.
"""

import json
from collections.abc import Mapping

from agent_hub.daemon.core.text import scrub
from agent_hub.watchers.formats.fields import Json, mapping

# For each place where Claude Code keeps a change, how long and where it holds.
SCOPES = {
    "session": "until this session ends",
    "localSettings": "in this project (.claude/settings.local.json)",
    "projectSettings": "for everyone in this project (.claude/settings.json)",
    "userSettings": "in all your projects (your own settings.json)",
}
_MODES = {"acceptEdits": "Allow all file edits and common file commands (acceptEdits mode)"}


def in_words(suggestions: object, scopes: Mapping[str, str] = SCOPES) -> str | None:
    """Give a line for each change. With one that can't be put in words, nothing is offered."""
    lines = []
    for update in map(mapping, suggestions if isinstance(suggestions, list) else ()):
        changes, scope = _changes(update), scopes.get(str(update.get("destination")))
        if not (changes and scope):
            return None
        lines += [f"{change} {scope}" for change in changes]
    return "\n".join(scrub(lines)) or None


def _changes(update: Json) -> list[str]:
    match update:
        case {"type": "addRules", "behavior": "allow", "rules": list(rules)}:
            return [f"Allow {_rule(mapping(rule))}" for rule in rules]
        case {"type": "addDirectories", "directories": list(folders)}:
            return [f"Allow access to {_on_one_line(folder)}" for folder in folders]
        case {"type": "setMode", "mode": str(mode)} if mode in _MODES:
            return [_MODES[mode]]
    return []


def _rule(rule: Json) -> str:
    """Spell a rule as Claude Code's settings do."""
    tool, content = _on_one_line(rule.get("toolName")), rule.get("ruleContent")
    return f"{tool}({_on_one_line(content)})" if content else f"every use of {tool}"


def _on_one_line(value: object) -> str:
    """Quote text with a line break, so that no part of it can pass for another change."""
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
