"""Rendering for the page, in a child process.

The parser and the lexers would stay in the daemon's memory for good, and a lexer's regular
expression can run for minutes on unlucky text. A child ends when idle, and can be killed.
"""

import html
from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.workers import ChildFailed
from agent_hub.watchers.system.child import ChildWorker, Program

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_WAITING = 64
TIMEOUT_SECONDS = 10.0
IDLE_SECONDS = 300.0
_PROGRAM = Program("agent_hub.api.http.render.child", max_bytes=16 * MAX_BODY_BYTES)


class Piece(Input):
    kind: Literal["markdown", "code", "diff", "edit"]
    text: str
    language: str = Field(default="", max_length=4096, description="A lexer's or a file's name.")
    before: str = Field(default="", description="Of an `edit`: the text that `text` replaces.")


class Renderer:
    def __init__(self, clock: Clock) -> None:
        self._worker: ChildWorker[list[dict[str, str]], list[str]] = ChildWorker(
            _PROGRAM,
            clock,
            seconds=TIMEOUT_SECONDS,
            idle_seconds=IDLE_SECONDS,
            max_waiting=MAX_WAITING,
        )

    async def render(self, pieces: list[Piece]) -> list[str]:
        """Pieces that the child fails on, or takes too long for, come back as plain text."""
        try:
            return await self._worker.ask("Rendering", [dict(piece) for piece in pieces])
        except ChildFailed:
            return [f'<pre class="code">{html.escape(piece.text)}</pre>' for piece in pieces]

    async def close(self) -> None:
        await self._worker.close()
