"""The hub's own child processes, with typed messages in both directions.

A `Child` is one process, to which the daemon sends and from which it receives as it likes. A
`ChildWorker` adds requests and answers, a deadline, a bounded queue and an end when idle. The code
that runs in the child uses `child_side.py`.

A child has its own process group, so a Ctrl-C reaches only the daemon, and a kill also reaches what
the child started. It ends when its input does, which also happens when the daemon is killed.
"""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import psutil

from agent_hub.daemon.core.clock import Clock, Timer, deadline
from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.daemon.core.text import duration
from agent_hub.daemon.core.workers import ChildFailed, ChildTimedOut
from agent_hub.watchers.system import child_side

Sent = TypeVar("Sent")
Received = TypeVar("Received")

_BUFFER_BYTES = 1024 * 1024
_TERMINATE_SECONDS = 1.0
_POLL_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Program:
    # The module whose `main()` the child runs.
    module: str
    # The largest message that the daemon accepts from it.
    max_bytes: int = 64 * 1024 * 1024
    # How long it may take to end by itself after its input ends. A shutdown may cut this short.
    exit_seconds: float = 0.0
    niceness: int = 0


class Child(Generic[Sent, Received]):
    def __init__(self, program: Program, process: Process) -> None:
        assert process.stdin and process.stdout
        self._program, self._process = program, process
        self._input, self._output = process.stdin, process.stdout
        self._group_ended = False
        self.pid = process.pid

    @classmethod
    async def start(
        cls, program: Program, env: Mapping[str, str] | None = None
    ) -> "Child[Sent, Received]":
        # The child's own limit is for when the daemon has died, so it comes after the daemon's.
        own_limit = program.exit_seconds + _TERMINATE_SECONDS
        try:
            process = await asyncio.create_subprocess_exec(
                # -P keeps the working folder, which may be anyone's project, off the import path.
                *(sys.executable, "-P", "-m", child_side.__name__),
                *(program.module, str(program.niceness), str(own_limit)),
                stdin=PIPE,
                stdout=PIPE,
                env=env,
                limit=_BUFFER_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise ChildFailed(f"A process could not be started: {error.strerror}.") from error
        return cls(program, process)

    @property
    def running(self) -> bool:
        return self._process.returncode is None and not self._input.is_closing()

    def send(self, message: Sent) -> None:
        """Never waits. A message to a child that has ended is dropped."""
        if not self._input.is_closing():
            self._input.write(child_side.frame(message))

    async def receive(self) -> Received:
        """Wait for the next message. After ChildFailed or a cancellation, close the child."""
        header, limit = child_side.HEADER, self._program.max_bytes
        try:
            (size,) = header.unpack(await self._output.readexactly(header.size))
            if size > limit:
                raise ChildFailed(f"The result has {size:,} bytes, and the limit is {limit:,}.")
            body = await self._output.readexactly(size)
        except (asyncio.IncompleteReadError, ConnectionError):
            raise ChildFailed("Its process stopped unexpectedly.") from None
        try:
            message: Received = pickle.loads(body)
        except Exception as error:  # a pickle can raise anything, such as after an upgrade
            raise ChildFailed(f"The result can't be read ({error}). Restart the hub.") from error
        return message

    def end_input(self) -> None:
        """Have the child end by itself, without waiting for it."""
        self._input.close()

    def kill(self) -> None:
        """Kill the child and its group at once, without waiting for them."""
        self._input.close()
        self._kill_group()

    async def close(self) -> None:
        """End the child and its group within `exit_seconds` and one more second."""
        self._input.close()
        try:
            await self._wait_for_exit(self._program.exit_seconds)
            if self._program.exit_seconds and self._process.returncode != 0:
                await self._terminate_group()
        finally:
            self._kill_group()
            await self._wait_for_exit(_TERMINATE_SECONDS)

    async def _wait_for_exit(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                # A child that can't write would never see the end of its input. Reading raises
                # RuntimeError while a `receive` is under way, which then does the reading.
                with contextlib.suppress(RuntimeError):
                    while await self._output.read(_BUFFER_BYTES):
                        pass
                await self._process.wait()

    async def _terminate_group(self) -> None:
        """SIGTERM lets an agent that a crashed child left behind end its own tools."""
        self._signal_group(signal.SIGTERM)
        for _ in range(int(_TERMINATE_SECONDS / _POLL_SECONDS)):
            if not self._signal_group(0):
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _kill_group(self) -> None:
        if self._program.exit_seconds and self._process.returncode is None:
            # It had no chance to end what it started, and an agent's tools have their own groups.
            with contextlib.suppress(psutil.Error):
                for descendant in psutil.Process(self.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        descendant.kill()
        self._signal_group(signal.SIGKILL)
        self._group_ended = True

    def _signal_group(self, number: int) -> bool:
        # Once the child is gone, a process with its pid belongs to somebody else.
        reused = self._process.returncode is not None and psutil.pid_exists(self.pid)
        if self._group_ended or reused:
            return False
        try:
            os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


class ChildWorker(Generic[Sent, Received]):
    """Implements the `Worker` port, for a program whose `main()` calls `child_side.serve`."""

    def __init__(
        self,
        program: Program,
        clock: Clock,
        *,
        seconds: float,
        idle_seconds: float,
        max_waiting: int = 64,
    ) -> None:
        """`seconds` is the deadline of one request, from when its turn comes."""
        self._program, self._clock = program, clock
        self._seconds, self._idle_seconds, self._max_waiting = seconds, idle_seconds, max_waiting
        self._child: Child[tuple[float, Sent], Received | HubError] | None = None
        self._turn, self._waiting = asyncio.Lock(), 0
        self._idle_timer: Timer | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.running

    async def start(self) -> None:
        async with self._turn:
            self._end_when_idle(await self._running_child())

    async def ask(self, what: str, request: Sent) -> Received:
        if self._waiting >= self._max_waiting:
            raise Unavailable(f"{what} has to wait for too much other work. Try again later.")
        self._waiting += 1
        try:
            async with self._turn:
                answer = await self._exchange(request)
        except TimeoutError:
            raise ChildTimedOut(
                f"{what} did not finish within {duration(self._seconds)}."
            ) from None
        except ChildFailed as error:
            raise ChildFailed(f"{what} failed. {error}") from error
        finally:
            self._waiting -= 1
        if isinstance(answer, HubError):
            raise answer
        return answer

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        child, self._child = self._child, None
        if child:
            await child.close()

    async def _exchange(self, request: Sent) -> Received | HubError:
        child = await self._running_child()
        try:
            async with deadline(self._clock, self._seconds):
                child.send((self._seconds, request))
                answer = await child.receive()
        except BaseException:
            child.kill()  # its late answer would go to the next request
            raise
        self._end_when_idle(child)
        return answer

    async def _running_child(self) -> Child[tuple[float, Sent], Received | HubError]:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._child is None or not self._child.running:
            await self.close()
            self._child = await Child.start(self._program)
        return self._child

    def _end_when_idle(self, child: Child[tuple[float, Sent], Received | HubError]) -> None:
        self._idle_timer = self._clock.call_later(self._idle_seconds, child.end_input)
