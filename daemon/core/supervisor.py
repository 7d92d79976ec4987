"""One task group owns every task of the daemon, so that shutdown awaits them all."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.daemon.core.health import Health

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# A loop that has run this long since its last failure counts as recovered.
_RECOVERY_SECONDS = 5.0
_STOPPING = "The hub is stopping."
log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, group: asyncio.TaskGroup, health: Health, clock: Clock) -> None:
        self._group, self._health, self._clock = group, health, clock
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = False

    def run_core(self, name: str, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a loop that the daemon can't work without. If it fails, the daemon exits."""
        if self._stopped:
            loop.close()
            raise asyncio.CancelledError
        task = self._group.create_task(loop, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def run(self, name: str, loop: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run a loop until it returns. A failure shows in health, and it starts again."""
        return self.run_core(name, self._restarting(name, loop))

    def spawn(self, name: str, job: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run a job once. A failure is logged. After `stop` the job is dropped."""
        if self._stopped:
            task = asyncio.create_task(self._once(name, job))
            task.cancel()
        else:
            task = self.run_core(name, self._once(name, job))
        task.add_done_callback(lambda _: job.close())  # in case it was cancelled before its start
        return task

    async def complete(self, name: str, job: Coroutine[Any, Any, T]) -> T:
        """Await a job that goes on if its caller is cancelled, so that no change is half made."""
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        async def run() -> None:
            try:
                result = await job
            except Exception as error:
                if not outcome.done():
                    outcome.set_exception(error)
                elif not isinstance(error, HubError):
                    raise
            else:
                if not outcome.done():
                    outcome.set_result(result)

        def end(_: object) -> None:
            job.close()
            if not outcome.done():
                outcome.set_exception(Unavailable(_STOPPING))

        self.spawn(name, run()).add_done_callback(end)
        return await outcome

    def stop(self) -> None:
        """Cancel every task. The task group then awaits them."""
        self._stopped = True
        for task in self._tasks:
            task.cancel()

    async def _once(self, name: str, job: Awaitable[object]) -> None:
        try:
            await job
        except Exception:
            log.exception("%s failed", name)

    async def _restarting(self, name: str, loop: Callable[[], Awaitable[None]]) -> None:
        pause = _FIRST_PAUSE
        while True:
            started = self._clock.monotonic()
            recovery = self._clock.call_later(
                _RECOVERY_SECONDS, lambda: self._health.problem(name, None)
            )
            try:
                # Each attempt has its own task. A TaskGroup that fails can leave its task marked
                # as cancelled (Python 3.11), which would pass for a stop below.
                await asyncio.ensure_future(loop())
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    log.exception("%s failed to stop", name)
                    return
                cause = _first_cause(error)
                if not isinstance(cause, HubError):
                    log.exception("%s failed", name)
                self._health.problem(name, f"It failed and will be tried again: {cause}")
            else:
                self._health.problem(name, None)
                return
            finally:
                recovery.cancel()
            if self._clock.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            await self._clock.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
