"""Streamed text, passed on at most every 40 ms: an event for each token would flood the bus."""

import asyncio
from collections.abc import Callable

from agent_hub.daemon.control.runtime import MAX_PASSAGE
from agent_hub.daemon.core.text import scrub

_PACE_SECONDS = 0.04


class PacedText:
    def __init__(self, pass_on: Callable[[str, bool], None]) -> None:
        """`pass_on` gets the new text, and whether it opens a passage."""
        self._pass_on, self._text, self._opens = pass_on, "", True
        self._pause: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        self._text += text
        if self._pause is None:
            self._flush()

    def end_passage(self) -> None:
        self._flush()
        self._opens = True

    def _flush(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._pause = None
        if self._text:
            self._pass_on(scrub(self._text[:MAX_PASSAGE]), self._opens)
            self._text, self._opens = "", False
            self._pause = asyncio.get_running_loop().call_later(_PACE_SECONDS, self._flush)
