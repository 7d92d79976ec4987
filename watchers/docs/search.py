"""Searching the Markdown of checkouts, each in a child process of its own.

Parsing is pure Python, so in a thread it would slow presence down and could not be stopped. With
a process for each checkout, one whose disk or git hangs delays no other.
"""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.core.errors import Overdue, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.text import duration
from agent_hub.daemon.graph.model import DocHits
from agent_hub.watchers.docs.messages import (
    SLOW_FILE,
    Contents,
    ContentsRequest,
    DocAnswer,
    Request,
    SearchRequest,
)
from agent_hub.watchers.system.child import ChildWorker, Program

MAX_PROCESSES = 8
# It is longer than git's own deadline, so that the error of a git that hangs names the command.
DEADLINE_SECONDS = 50.0
IDLE_SECONDS = 120.0
_PROGRAM = Program("agent_hub.watchers.docs.child", niceness=5)
_HEALTH_NAME = "document search"


@dataclass(slots=True)
class _Checkout:
    worker: ChildWorker[Request, DocAnswer]
    requests: int = 0
    slow_files: set[str] = field(default_factory=set)
    problem: str | None = None


class DocSearcher:
    def __init__(self, indexes: Path, health: Health, clock: Clock) -> None:
        """`indexes` is the folder that holds one index for each checkout."""
        self._indexes, self._health, self._clock = indexes, health, clock
        # The one that was used last comes last.
        self._checkouts: dict[str, _Checkout] = {}

    async def search(
        self, root: str, query: str, limit: int, kind: str | None, *, board: str
    ) -> DocHits:
        """`board` is the checkout that has the tasks. A worktree has only old copies of them."""
        hits = await self._ask(SearchRequest(self._indexes, root, query, limit, kind, board))
        assert isinstance(hits, DocHits)
        return hits

    async def contents(self, root: str) -> Contents:
        contents = await self._ask(ContentsRequest(self._indexes, root))
        assert isinstance(contents, Contents)
        return contents

    async def close(self) -> None:
        await asyncio.gather(*(checkout.worker.close() for checkout in self._checkouts.values()))

    async def _ask(self, request: Request) -> Contents | DocHits:
        what = f"Reading the documents of {request.root}"
        checkout, replaced = self._take(request.root, what)
        checkout.requests += 1
        try:
            if replaced:
                self._report(replaced, None, set())
                await replaced.worker.close()
            answer = await self._ask_in_time(checkout, what, request)
        except Unavailable as error:
            self._report(checkout, str(error), checkout.slow_files)
            raise
        finally:
            checkout.requests -= 1
        self._report(checkout, None, set(answer.slow_files))
        return answer.result

    async def _ask_in_time(self, checkout: _Checkout, what: str, request: Request) -> DocAnswer:
        try:
            async with deadline(self._clock, DEADLINE_SECONDS):  # waiting for a turn counts too
                return await checkout.worker.ask(what, request)
        except TimeoutError:
            cause = checkout.problem or "What was read so far is kept, so try again."
            late = f"{what} did not finish within {duration(DEADLINE_SECONDS)}."
            raise Overdue(cause if late in cause else f"{late} {cause}") from None

    def _take(self, root: str, what: str) -> tuple[_Checkout, _Checkout | None]:
        """Return the checkout, and the idle one that had to make room for it, if any."""
        checkout, replaced = self._checkouts.pop(root, None), None
        if checkout is None and len(self._checkouts) >= MAX_PROCESSES:
            idle = next((key for key, each in self._checkouts.items() if not each.requests), None)
            if idle is None:
                raise Unavailable(f"{what} has to wait for too much other work. Try again later.")
            replaced = self._checkouts.pop(idle)
        self._checkouts[root] = checkout or _Checkout(
            ChildWorker(_PROGRAM, self._clock, seconds=DEADLINE_SECONDS, idle_seconds=IDLE_SECONDS)
        )
        return self._checkouts[root], replaced

    def _report(self, checkout: _Checkout, problem: str | None, slow_files: set[str]) -> None:
        for file in checkout.slow_files | slow_files:
            self._health.skip(file, SLOW_FILE if file in slow_files else None)
        checkout.problem, checkout.slow_files = problem, slow_files
        problems = filter(None, (each.problem for each in self._checkouts.values()))
        self._health.problem(_HEALTH_NAME, " ".join(problems) or None)
