"""The daemon's end of the child process that reads a backlog."""

import asyncio
import contextlib
import pickle
import sys
from collections.abc import Mapping

from agent_hub.daemon.digest import Digester
from agent_hub.daemon.history.child import HEADER, Address
from agent_hub.daemon.history.parcels import Failure, Job, Parcel

_BATCH_SECONDS = 120
_PROGRAM = "from agent_hub.daemon.history.child import main; main()"


class BacklogReader:
    """Starts its process at the first batch. `close` ends it, and gives its memory back."""

    def __init__(self, digesters: Mapping[str, Digester]) -> None:
        self._digesters = digesters
        self._process: asyncio.subprocess.Process | None = None

    async def read(self, jobs: list[Job]) -> list[Parcel | Failure]:
        try:
            async with asyncio.timeout(_BATCH_SECONDS):
                return await self._ask(jobs)
        except (asyncio.IncompleteReadError, ConnectionError, TimeoutError):
            await self.close()
        if len(jobs) == 1:
            return [Failure("reading it crashed its adapter, or took too long")]
        return [(await self.read([job]))[0] for job in jobs]

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _ask(self, jobs: list[Job]) -> list[Parcel | Failure]:
        if self._process is None:
            # -P keeps the daemon's working folder, which may be anyone's project, off the path.
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _PROGRAM),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=1024 * 1024,
            )
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        frame = pickle.dumps([(Address.of(self._digesters[job.file.agent]), job) for job in jobs])
        requests.write(HEADER.pack(len(frame)) + frame)
        await requests.drain()
        (size,) = HEADER.unpack(await answers.readexactly(HEADER.size))
        results: list[Parcel | Failure] = pickle.loads(await answers.readexactly(size))
        return results
