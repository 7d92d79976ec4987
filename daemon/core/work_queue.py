"""Blocking work, off the event loop. Each kind has its own bounded queue and a deadline.

A thread can't be stopped, so one that passes its deadline keeps its place until it returns. Each
key, such as a project, may take only a few places, so work that hangs there delays no other key.
The threads never hold up the daemon's exit. Work that can run away with the processor belongs in a
child process, which can be killed.
"""

import asyncio
import contextlib
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, TypeVarTuple

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Overdue, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.text import duration

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True, slots=True)
class Limits:
    # From a job's arrival to its result, so waiting counts too.
    seconds: float
    threads: int = 16
    threads_per_key: int = 2
    waiting_per_key: int = 64
    # Refuse a key's jobs at once while one of them is overdue. This is for callers that wait
    # behind a lock, where their deadlines would add up.
    refuse_while_overdue: bool = False


@dataclass(eq=False, slots=True)
class _Job:
    key: str
    what: str
    call: Callable[[], object]
    outcome: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    timer: Timer | None = None


class WorkQueue:
    def __init__(self, name: str, limits: Limits, health: Health, clock: Clock) -> None:
        """`name` is the kind of work, as health shows it."""
        self._name, self._limits, self._health, self._clock = name, limits, health, clock
        self._waiting: list[_Job] = []
        self._running: Counter[str] = Counter()
        self._overdue: list[_Job] = []
        # By key, the error of a last job that ended itself at a deadline of its own, as git does.
        self._killed: dict[str, str] = {}
        self._shown: str | None = None

    async def run(
        self, key: str, what: str, function: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """Call a function in a thread. Raises Unavailable if the queue is full or time runs out.

        `what` starts a sentence for the user, such as "Reading docs/plan.md".
        """
        stuck = next((job for job in self._overdue if job.key == key), None)
        if stuck and self._limits.refuse_while_overdue:
            raise Overdue(self._too_slow(stuck))
        if sum(job.key == key for job in self._waiting) >= self._limits.waiting_per_key:
            raise Unavailable(f"{what} has to wait for too much other work. Try again later.")
        job = _Job(key, what, lambda: function(*arguments))
        self._waiting.append(job)
        self._start_waiting()
        job.timer = self._clock.call_later(self._limits.seconds, lambda: self._expire(job))
        try:
            result: T = await job.outcome
            return result
        finally:
            # A job that has started keeps its timer, so health names it even if its caller left.
            if job in self._waiting:
                job.timer.cancel()
                self._waiting.remove(job)

    def _start_waiting(self) -> None:
        loop, limits = asyncio.get_running_loop(), self._limits
        for job in list(self._waiting):
            if self._running.total() >= limits.threads:
                return
            if self._running[job.key] < limits.threads_per_key and not job.outcome.done():
                self._waiting.remove(job)
                self._running[job.key] += 1
                thread = threading.Thread(
                    target=self._work, args=(job, loop), name=self._name, daemon=True
                )
                thread.start()

    def _work(self, job: _Job, loop: asyncio.AbstractEventLoop) -> None:
        result, failure = None, None
        try:
            result = job.call()
        except BaseException as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # the daemon has stopped meanwhile
            loop.call_soon_threadsafe(self._finish, job, result, failure)

    def _finish(self, job: _Job, result: object, failure: BaseException | None) -> None:
        self._running -= Counter([job.key])
        if job.timer:
            job.timer.cancel()
        if job in self._overdue:
            self._overdue.remove(job)
        self._killed.pop(job.key, None)
        if isinstance(failure, Overdue):
            self._killed[job.key] = str(failure)
        self._show_overdue()
        if not job.outcome.done():
            if failure:
                job.outcome.set_exception(failure)
            else:
                job.outcome.set_result(result)
        self._start_waiting()

    def _expire(self, job: _Job) -> None:
        if job not in self._waiting:
            self._overdue.append(job)
            self._show_overdue()
        if not job.outcome.done():
            job.outcome.set_exception(Overdue(self._too_slow(job)))

    def _show_overdue(self) -> None:
        problems = dict.fromkeys([*map(self._too_slow, self._overdue), *self._killed.values()])
        # Another part may report under the same name, so only a change is passed on.
        if (shown := " ".join(problems) or None) != self._shown:
            self._shown = shown
            self._health.problem(self._name, shown)

    def _too_slow(self, job: _Job) -> str:
        return f"{job.what} did not finish within {duration(self._limits.seconds)}."
