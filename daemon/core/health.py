"""What is wrong right now, for `/api/health` and `agent-hub doctor`."""

import logging
from collections.abc import Callable
from typing import Any

from agent_hub.daemon.core.text import one_line

MAX_SKIPPED = 500
log = logging.getLogger(__name__)


class Health:
    def __init__(self) -> None:
        # Problems are keyed by the part that has them, and skipped files by path.
        self.problems: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        self._figures: dict[str, Callable[[], Any]] = {}

    def problem(self, part: str, message: str | None) -> None:
        """Say what is wrong with a part of the hub, or with None that it works again."""
        if message is None:
            self.problems.pop(part, None)
        elif self.problems.get(part) != (message := one_line(message, 500)):
            self.problems[part] = message
            log.warning("%s: %s", part, message)

    def skip(self, path: object, why: str | None) -> None:
        """Say why a file was passed over, or with None that it is fine or gone."""
        name = one_line(str(path), 1000)
        if why is None:
            self.skipped.pop(name, None)
        elif name in self.skipped or len(self.skipped) < MAX_SKIPPED:
            self.skipped[name] = one_line(why)

    def show(self, key: str, figure: Callable[[], Any]) -> None:
        """Add a key to the health answer, such as `indexing`."""
        self._figures[key] = figure

    def figures(self) -> dict[str, Any]:
        return {key: figure() for key, figure in self._figures.items()}
