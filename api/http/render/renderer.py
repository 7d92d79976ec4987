"""Rendering for the page, in a child process.

The parser and the lexers would stay in the daemon's memory for good, and a lexer's regular
expression can run for minutes on unlucky text. A child can leave when idle, and can be killed.
"""

import asyncio
import contextlib
import html
import json
import sys
from asyncio.subprocess import PIPE, Process
from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.model import Input

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_WAITING = 64
TIMEOUT_SECONDS = 10.0
IDLE_SECONDS = 300.0


class Piece(Input):
    kind: Literal["markdown", "code", "diff", "edit"]
    text: str
    language: str = Field(default="", max_length=4096, description="A lexer's or a file's name.")
    before: str = Field(default="", description="Of an `edit`: the text that `text` replaces.")


class Renderer:
    def __init__(self, timeout: float = TIMEOUT_SECONDS, idle: float = IDLE_SECONDS) -> None:
        self._timeout, self._idle = timeout, idle
        self._child: Process | None = None
        self._turn, self._waiting = asyncio.Lock(), 0
        self._dismissal: asyncio.TimerHandle | None = None

    async def render(self, pieces: list[Piece]) -> list[str]:
        """Pieces that the child fails on, or takes too long for, come back as plain text."""
        if self._waiting >= MAX_WAITING:
            raise Unavailable(f"{MAX_WAITING} requests already wait to be rendered.")
        self._waiting += 1
        try:
            async with self._turn:
                return await self._ask(pieces)
        except (OSError, ValueError, EOFError):  # a TimeoutError is an OSError
            return [f'<pre class="code">{html.escape(piece.text)}</pre>' for piece in pieces]
        finally:
            self._waiting -= 1

    async def _ask(self, pieces: list[Piece]) -> list[str]:
        if self._dismissal:
            self._dismissal.cancel()
        if self._child is None or self._child.returncode is not None:
            # -P keeps the daemon's folder, which may be anyone's project, off the import path.
            command = (sys.executable, "-P", "-m", "agent_hub.api.http.render.child")
            self._child = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, limit=16 * MAX_BODY_BYTES, start_new_session=True
            )
        assert self._child.stdin and self._child.stdout
        try:
            async with asyncio.timeout(self._timeout):
                self._child.stdin.write(json.dumps([dict(p) for p in pieces]).encode() + b"\n")
                answer: list[str] = json.loads(await self._child.stdout.readuntil())
        except BaseException:
            self._dismiss()  # its late answer would go to the next request
            raise
        self._dismissal = asyncio.get_running_loop().call_later(self._idle, self._dismiss)
        return answer

    def _dismiss(self) -> None:
        child, self._child = self._child, None
        if child:
            with contextlib.suppress(ProcessLookupError):
                child.kill()

    async def close(self) -> None:
        child = self._child
        self._dismiss()
        if child:
            await child.wait()
