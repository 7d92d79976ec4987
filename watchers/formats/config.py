"""Reading `config.yaml`."""

import difflib
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.model import describe_fault
from agent_hub.daemon.core.settings import Settings, TokenPrices
from agent_hub.watchers.adapters import find_adapters
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.system.home import Home

MAX_BYTES = 64 * 1024

# What comes along with text that is copied from a web page or a chat, and is easy to overlook.
_STRAYS = {
    r"(^ *|:|^ *-)\xa0": "has a no-break space; type a plain space in its place",
    r"^ *\t": "is indented with a tab; use spaces",
    r"^```": "is a Markdown code fence; remove it",
}

Location = tuple[str | int, ...]


def load_settings(path: Path) -> Settings:
    """Read the settings; without the file, the defaults. A mistake names its key and its line."""
    text = ""
    try:
        text = read_text(path, MAX_BYTES)
        return _parse(text, Home(path.parent))
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}") from None
    except HubError as error:
        raise Invalid(f"{path}: {error}{_name_stray(text)}") from None


def _name_stray(text: str) -> str:
    for number, line in enumerate(text.split("\n"), 1):
        for pattern, advice in _STRAYS.items():
            if re.search(pattern, line):
                return f" (line {number} {advice})"
    return ""


def _parse(text: str, home: Home) -> Settings:
    document = yaml_text.load(text)
    if document is None:
        return Settings()
    if not isinstance(document, dict):
        raise Invalid("line 1: it must hold `key: value` lines")
    lines: dict[Location, int] = {}
    try:
        settings = Settings.model_validate(_tidy(document, Settings, (), lines))
    except ValidationError as error:
        fault = error.errors()[0]
        where = next(w for n in (3, 2, 1) if (w := fault["loc"][:n]) in lines)
        named = fault["loc"] if fault["type"] == "missing" else where
        raise Invalid(f"line {lines[where]}: {_dotted(named)}: {describe_fault(fault)}") from None
    adapters, faults = find_adapters(home, settings) if settings.agent_dirs else ({}, {})
    for agent in settings.agent_dirs:
        if agent not in adapters and not faults:  # a broken adapter is reported by itself
            known = ", ".join(name for name, each in adapters.items() if each.manifest.agent)
            line = lines["agent_dirs", agent]
            raise Invalid(f"line {line}: agent_dirs.{agent} is no agent; there are {known}")
    return settings


def _tidy(
    mapping: Any, model: type[BaseModel] | None, within: Location, lines: dict[Location, int]
) -> dict[str, Any]:
    """Spell a model's keys one way, drop the empty ones, and note the line of each."""
    tidy: dict[str, Any] = {}
    positions = getattr(getattr(mapping, "lc", None), "data", None) or {}
    for typed, value in mapping.items():
        named = model or within == ("agent_dirs",)
        key = str(typed).strip().lower().replace("-", "_") if named else str(typed)
        where = (*within, key)
        line = positions[typed][0] + 1 if typed in positions else lines.get(within, 1)
        if where in lines:
            raise Invalid(f"line {line}: {_dotted(where)} is set twice")
        lines[where] = line
        inner: object = TokenPrices if within == ("prices",) else None
        if model:
            if key not in model.model_fields:
                close = difflib.get_close_matches(key, model.model_fields, n=1)
                hint = f"; did you mean {close[0]}?" if close else ""
                raise Invalid(f"line {line}: {_dotted(where)} is not a setting{hint}")
            inner = model.model_fields[key].annotation
        if isinstance(value, dict):
            nested = inner if isinstance(inner, type) and issubclass(inner, BaseModel) else None
            value = _tidy(value, nested, where, lines)
        if value is not None:
            tidy[key] = value
    return tidy


def _dotted(where: Location) -> str:
    return ".".join(map(str, where))
