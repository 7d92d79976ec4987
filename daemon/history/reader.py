"""The daemon's end of the child processes that read a backlog, or a crowd of appends."""

import asyncio
import contextlib
import pickle
import sys
from collections.abc import Mapping

from agent_hub.daemon.history.child import HEADER, Address
from agent_hub.daemon.history.digest import Digester
from agent_hub.daemon.history.packing import PackedDigest, ReadFailure, ReadJob

_BATCH_SECONDS = 120
# Presence, the daemon's own start and the index's one writer go first, even before its imports.
_PROGRAM = "import os; os.nice(5); from agent_hub.daemon.history.child import main; main()"
# Parsing takes longer than inserting, and two readers keep the one writer busy.
_READERS = 2
_APPEND_IDLE_SECONDS = 3.0


class ReaderPool:
    """Gives each batch to the first process that is free. They start when they are needed."""

    def __init__(self, digesters: Mapping[str, Digester]) -> None:
        self._all = [_Reader(digesters) for _ in range(_READERS)]
        self._free = list(self._all)
        self._room = asyncio.Semaphore(_READERS)

    @property
    def running(self) -> bool:
        return any(reader.process for reader in self._all)

    async def start(self) -> None:
        await asyncio.gather(*(reader.start() for reader in self._all))

    async def read(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        """A caller that cancels this must `close`, as the answer is still on its way."""
        async with self._room:
            reader = self._free.pop()
            try:
                return await reader.read(jobs)
            finally:
                self._free.append(reader)

    async def close(self) -> None:
        """End the processes, which gives their memory back."""
        await asyncio.gather(*(reader.close() for reader in self._all))


class AppendReader:
    """One process for rounds of many small appends, kept for as long as they go on."""

    def __init__(self, digesters: Mapping[str, Digester]) -> None:
        self._reader = _Reader(digesters)
        self._lock, self._used = asyncio.Lock(), asyncio.Event()

    async def read(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        async with self._lock:
            self._used.set()
            try:
                return await self._reader.read(jobs)
            except asyncio.CancelledError:
                await self._reader.close()  # or the next caller would get this answer
                raise

    async def run(self) -> None:
        while True:
            await self._used.wait()
            try:
                while self._used.is_set():
                    self._used.clear()
                    await asyncio.sleep(_APPEND_IDLE_SECONDS)
            finally:
                async with self._lock:
                    await self._reader.close()


class _Reader:
    def __init__(self, digesters: Mapping[str, Digester]) -> None:
        self._digesters = digesters
        self.process: asyncio.subprocess.Process | None = None

    async def start(self) -> asyncio.subprocess.Process:
        # -P keeps the daemon's working folder, which may be anyone's project, off the path.
        self.process = self.process or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", _PROGRAM),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=1024 * 1024,
        )
        return self.process

    async def read(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        try:
            async with asyncio.timeout(_BATCH_SECONDS):
                return await self._ask(jobs)
        except (asyncio.IncompleteReadError, ConnectionError, TimeoutError):
            await self.close()
        if len(jobs) == 1:
            return [ReadFailure("reading it crashed its adapter, or took too long")]
        return [(await self.read([job]))[0] for job in jobs]

    async def close(self) -> None:
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _ask(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        process = await self.start()
        requests, answers = process.stdin, process.stdout
        assert requests and answers
        frame = pickle.dumps([(Address.of(self._digesters[job.file.agent]), job) for job in jobs])
        requests.write(HEADER.pack(len(frame)) + frame)
        await requests.drain()
        (size,) = HEADER.unpack(await answers.readexactly(HEADER.size))
        results: list[PackedDigest | ReadFailure] = pickle.loads(await answers.readexactly(size))
        return results
