"""One task group owns every loop of the daemon."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.health import Health

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# A loop that has run this long since its last failure counts as well again.
_RECOVERY_SECONDS = 5.0
log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, group: asyncio.TaskGroup, health: Health) -> None:
        self._group, self._health = group, health
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = False

    def run_core(self, name: str, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a loop without which the daemon would only look healthy. Its failure ends it."""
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

    def stop(self) -> None:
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
            started = time.monotonic()
            recovery = asyncio.get_running_loop().call_later(
                _RECOVERY_SECONDS, self._health.problem, name, None
            )
            try:
                await loop()
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    log.exception("%s failed to stop", name)
                    return
                if not isinstance(error, HubError):
                    log.exception("%s failed", name)
                self._health.problem(name, f"It failed and will be tried again: {error}")
            else:
                self._health.problem(name, None)
                return
            finally:
                recovery.cancel()
            if time.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
