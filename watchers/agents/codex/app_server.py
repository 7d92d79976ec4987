"""A `codex app-server` of the hub's own, which speaks over its standard input and output.

It exits at the end of its input, so it never outlives the process that started it.
"""

import asyncio
import contextlib
import json
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping, Sequence

from agent_hub.watchers.agents.codex.rpc import Connection
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.sdk import Unavailable, decode, one_line

# One message may hold a whole thread.
_MESSAGE_BYTES = 2**28
_EXIT_SECONDS = 1.5
_ERROR_BYTES = 4096


class AppServer:
    def __init__(self, process: Process, on_message: Callable[[Json], None]) -> None:
        self._process, self._last_errors = process, b""
        self.connection = Connection(self._write, on_message)
        # Its result says why the server is gone.
        self.ended = asyncio.create_task(self._read(), name="reading Codex's app-server")

    @classmethod
    async def start(
        cls,
        program: str,
        env: Mapping[str, str],
        *,
        settings: Sequence[str] = (),
        on_message: Callable[[Json], None] = lambda _: None,
    ) -> "AppServer":
        """`env` names the `CODEX_HOME`, and `settings` override its `config.toml`."""
        overrides = [word for setting in settings for word in ("--config", setting)]
        try:
            process = await asyncio.create_subprocess_exec(
                *(program, *overrides, "app-server", "--listen", "stdio://"),
                env=env,
                cwd=env["CODEX_HOME"],  # in a project's folder it would read that one's settings
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                limit=_MESSAGE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"Codex did not start: {error}.") from None
        server = cls(process, on_message)
        try:
            await server.connection.greet()
        except BaseException:
            await server.close()
            raise
        return server

    async def close(self) -> None:
        """End the server, which ends its turns and their commands. A slow one is killed."""
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait([self.ended], timeout=_EXIT_SECONDS)
        finally:
            if not self.ended.done():
                self._kill()
        await asyncio.wait([self.ended], timeout=_EXIT_SECONDS)

    def _kill(self) -> None:
        """Kill the group, as npm's `codex` is a script that runs the real one as its child."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def _write(self, message: Json) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def _read(self) -> str:
        assert self._process.stdout
        errors = asyncio.create_task(self._keep_errors())
        why = "Codex stopped unexpectedly."
        try:
            async for line in self._process.stdout:
                if message := decode(line):
                    self.connection.received(message)
            await asyncio.wait([errors], timeout=_EXIT_SECONDS)
            last = self._last_errors.decode(errors="replace").strip().rpartition("\n")[2]
            why = f"{why} {one_line(last, 500)}".strip()
        except ValueError:
            why = f"Codex sent a message of more than {_MESSAGE_BYTES:,} bytes."
            self._kill()
        finally:
            errors.cancel()
            self.connection.closed(why)
        await self._process.wait()
        return why

    async def _keep_errors(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(_ERROR_BYTES):
            self._last_errors = (self._last_errors + chunk)[-_ERROR_BYTES:]
