"""The agent's process, with all that it starts."""

import asyncio
import contextlib
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence

import psutil

from agent_hub.watchers.agents.acp.worker_messages import EXIT_SECONDS, TERMINATE_SECONDS
from agent_hub.watchers.sdk import one_line

_POLL_SECONDS = 0.02
_LOOK_SECONDS = 0.5
_STDERR_BYTES = 600


class AgentProcess:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self.pid = process, process.pid
        self.input, self.output = process.stdin, process.stdout
        self._stderr = b""
        self._reading = asyncio.create_task(self._read_stderr(process.stderr))
        # A crash makes orphans of the agent's tools, which only this set then leads to.
        self._seen: set[psutil.Process] = set()

    @classmethod
    async def start(cls, command: Sequence[str], cwd: str) -> "AgentProcess":
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        return cls(process)

    def note_family(self) -> set[psutil.Process]:
        """Remember, and give, the agent and whatever it has started that still runs."""
        self._seen = {each for each in self._seen if each.is_running()}
        self._seen.update(psutil.Process().children(recursive=True))
        return self._seen

    async def wait_for_exit(self) -> None:
        """`Process.wait` would also wait for a tool that has inherited the agent's pipes."""
        while self._process.returncode is None:
            self.note_family()
            await self._exited_within(_LOOK_SECONDS)

    async def cause_of_exit(self) -> str:
        await self._exited_within(TERMINATE_SECONDS)
        await asyncio.wait([self._reading], timeout=_LOOK_SECONDS)
        code = self._process.returncode
        if code is None:
            cause = "it closed its output."
        else:
            cause = f"it was killed by signal {-code}." if code < 0 else f"it exited with {code}."
        said = one_line(self._stderr.decode(errors="replace"), _STDERR_BYTES)
        return f"{cause} It said: {said}" if said else cause

    async def end(self, *, gently: bool) -> None:
        """With `gently`, the agent first gets time to save its session and remove its locks."""
        self.note_family()
        self.input.close()
        if gently:
            await self._exited_within(EXIT_SECONDS)
        for process in self.note_family():
            with contextlib.suppress(psutil.Error):
                process.terminate()
        await self._exited_within(TERMINATE_SECONDS)
        for process in self.note_family():
            with contextlib.suppress(psutil.Error):
                process.kill()
        await self._exited_within(_LOOK_SECONDS)

    async def _exited_within(self, seconds: float) -> None:
        for _ in range(int(seconds / _POLL_SECONDS)):
            if self._process.returncode is not None:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _read_stderr(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(65536):
            self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
