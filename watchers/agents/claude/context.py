"""The context window of a Claude session that has not reported one. Transcripts don't hold it."""

import functools
import json
import re
import time
from pathlib import Path

from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.sdk import AdapterContext, ContextWindow, HubError, read_text

_STANDARD, _EXTENDED = 200_000, 1_000_000
_SUFFIX = "[1m]"
# Gateways put a provider before the id, and a date or a version after it.
_MODEL_ID = re.compile(r"claude-[a-z0-9-]+?(?=[-@]\d{8}|-v\d|[@\[]|$)")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_SETTINGS_SECONDS = 10


class ClaudeWindows:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        table = json.loads(Path(__file__).with_name("windows.json").read_text("utf-8"))
        self._table: dict[str, dict[str, int]] = table["models"]

    def candidates(
        self, model: str | None, cwd: str | None, pid: int | None
    ) -> list[ContextWindow]:
        if model is None:
            return []
        variables = self._variables(cwd, pid)
        found = _MODEL_ID.search(model)
        entry = self._table.get(found[0], {}) if found else {}
        declared = variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "")
        windows = []
        if not entry and declared.isdecimal() and len(declared) < 10 and int(declared):
            windows.append(ContextWindow(int(declared), "environment"))
        if found and _is_on(variables.get("CLAUDE_CODE_DISABLE_1M_CONTEXT")):
            windows.append(ContextWindow(_STANDARD, "environment"))
        if _asks_for_extended(model, variables):
            windows.append(ContextWindow(_EXTENDED, "[1m] setting"))
        if entry:
            cloud = any(_is_on(variables.get(name)) for name in _CLOUDS) and "cloud" in entry
            windows.append(ContextWindow(entry["cloud" if cloud else "window"], "table"))
        return [*windows, ContextWindow(_EXTENDED, "observed", fallback=True)]

    def _variables(self, cwd: str | None, pid: int | None) -> dict[str, str]:
        """Gather the settings' and the process's variables, with the chosen model among them."""
        files = [f"{home}/settings.json" for home in self._context.homes[:1]]
        files += [f"{cwd}/.claude/settings{local}.json" for local in ("", ".local") if cwd]
        variables: dict[str, str] = {}
        for file in files:
            settings = _settings(file, int(time.monotonic() // _SETTINGS_SECONDS))
            if chosen := string(settings.get("model")):
                variables["ANTHROPIC_MODEL"] = chosen
            variables |= {name: str(value) for name, value in mapping(settings["env"]).items()}
        if pid:
            variables |= self._context.processes.variables(pid)
            if chosen := self._context.processes.option(pid, "--model"):
                variables["ANTHROPIC_MODEL"] = chosen
        return variables


@functools.lru_cache(maxsize=128)
def _settings(path: str, period: int) -> Json:
    """`period` makes the cache expire."""
    try:
        settings = mapping(json.loads(read_text(path, 1024 * 1024)))
    except (OSError, HubError, ValueError, RecursionError):
        settings = {}
    return {"model": settings.get("model"), "env": settings.get("env")}


def _asks_for_extended(model: str, variables: dict[str, str]) -> bool:
    """The suffix is on an alias or an id in the settings, and never in a transcript's model."""
    chosen = [v for k, v in variables.items() if k.startswith("ANTHROPIC_") and "MODEL" in k]
    stems = [c.lower().removesuffix(_SUFFIX) for c in chosen if c.lower().endswith(_SUFFIX)]
    return model.endswith(_SUFFIX) or any(stem and stem in model for stem in stems)


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on")
