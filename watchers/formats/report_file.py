"""A small JSON file in which an agent reports itself. A field of the wrong type is named."""

import json
import os
import time
from pathlib import Path
from typing import Any

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import is_path, scrub
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.system.files import read_text

MAX_BYTES = 256 * 1024
# Clocks differ a little between hosts. Past this, the stamp is in another unit.
_FUTURE_SECONDS = 86_400


class ReportFile:
    """Each getter gives None for a missing or null key, and raises Invalid for a bad value."""

    def __init__(self, path: Path) -> None:
        """Raises OSError, or HubError if it is not a JSON object."""
        text = read_text(path, MAX_BYTES)
        self.modified_at = os.stat(path).st_mtime
        if not text.strip():
            raise Invalid("it is empty")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f"it is not JSON, or only half written: {error}") from None
        if not isinstance(fields, dict):
            raise Invalid("it is not a JSON object")
        self._fields = {key.lower(): value for key, value in fields.items()}

    def text(self, key: str) -> str | None:
        value: str | None = scrub(self._typed(key, (str,), "text"))
        return value or None

    def hint(self, key: str) -> str:
        """Return a field whose form may change between versions. Any other form gives ''."""
        value = self._fields.get(key.lower())
        return scrub(str(value)) if type(value) in (str, int) else ""

    def name(self, key: str) -> str | None:
        value = self.text(key)
        if value is not None and not is_name(value):
            raise Invalid(f"`{key}` may hold only letters, digits, `_`, `-` and `.`, up to 160")
        return value

    def folder(self, key: str) -> str | None:
        value = self.text(key) or ""
        return os.path.normpath(value) if is_path(value) else None

    def count(self, key: str) -> int | None:
        value = self._typed(key, (int, float), "a number")
        if value is not None and not 0 <= value < 2**48:
            raise Invalid(f"`{key}` is out of range")
        return None if value is None else int(value)

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, (bool,), "true or false"))

    def pid(self, key: str) -> int | None:
        return self.count(key) or None

    def stamp(self, key: str, *, unit: float = 1.0) -> float | None:
        """Return epoch seconds. `unit` is the length of the file's own unit, in seconds."""
        value = self._typed(key, (int, float), "a number")
        if value is not None and not 0 <= value < (time.time() + _FUTURE_SECONDS) / unit:
            raise Invalid(f"`{key}` is not a time in epoch {'seconds' if unit == 1 else 'ms'}")
        return float(value * unit) if value else None

    def _typed(self, key: str, types: tuple[type, ...], wanted: str) -> Any:
        value = self._fields.get(key.lower())
        if value is not None and type(value) not in types:
            raise Invalid(f"`{key}` must be {wanted}")
        return value
