"""Running ssh so that neither it nor what it starts outlives the hub."""

import asyncio
import contextlib
import signal
import tempfile
from asyncio.subprocess import PIPE
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from agent_hub.watchers.system.programs import end_of_output, signal_group

# The hub holds the other end of the input, so `cat` ends even when the hub is killed. Whichever
# side ends first kills the process group, with the ssh of any jump host. $0 is a scratch folder.
_GUARD = '{ cat; [ -z "$0" ] || rm -rf -- "$0"; kill -9 0; } | { "$@" && echo "%s"; kill -9 0; }'
_SUCCEEDED = "it succeeded"
_ERROR_BYTES = 16 * 1024
_LINE_BYTES = 1024 * 1024


class Guarded:
    """A program in a session of its own, so with no terminal to prompt on."""

    def __init__(self, process: asyncio.subprocess.Process, errors: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self._process, self._errors = process, errors

    @classmethod
    async def start(
        cls, command: Sequence[str], env: Mapping[str, str], scratch: str = ""
    ) -> "Guarded":
        """If the hub is killed, the folder `scratch` is removed."""
        with contextlib.ExitStack() as undo:
            errors = undo.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _GUARD % _SUCCEEDED, scratch, *command),
                stdin=PIPE,
                stdout=PIPE,
                stderr=errors,
                env=env,
                limit=_LINE_BYTES,
                start_new_session=True,
            )
            undo.pop_all()
        return cls(process, errors)

    @property
    def running(self) -> bool:
        return self._process.returncode is None and not self._errors.closed

    def take_errors(self) -> str:
        """Give the end of what it has complained of since the last call."""
        if self._errors.closed:
            return ""
        text = end_of_output(self._errors, _ERROR_BYTES)
        self._errors.truncate(0)
        return text

    async def close(self) -> None:
        if self._process.returncode is None:
            signal_group(self._process.pid, signal.SIGKILL)
        self.input.close()
        self._errors.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 1)


class Outcome(NamedTuple):
    succeeded: bool
    lines: list[str]
    errors: str


async def run(command: Sequence[str], env: Mapping[str, str]) -> Outcome:
    """Run a program to its end. The caller sets the deadline."""
    program = await Guarded.start(command, env)
    try:
        lines = (await program.output.read()).decode(errors="replace").splitlines()
        return Outcome(lines[-1:] == [_SUCCEEDED], lines, program.take_errors())
    finally:
        await program.close()
