"""The daemon's end of the child processes that digest transcripts."""

import asyncio
from collections.abc import Mapping, Sequence

from agent_hub.daemon.core.workers import ChildFailed, ChildTimedOut, Worker
from agent_hub.daemon.history.child import DigesterAddress
from agent_hub.daemon.history.digest import Digester
from agent_hub.daemon.history.packing import PackedDigest, ReadFailure, ReadJob

DigestWorker = Worker[list[tuple[DigesterAddress, ReadJob]], list[PackedDigest | ReadFailure]]

# A child may be killed for reasons that have nothing to do with the file, such as low memory.
_ATTEMPTS = 3


class DigestReader:
    """One child process. When a batch fails, its files are tried one by one."""

    def __init__(self, worker: DigestWorker, digesters: Mapping[str, Digester]) -> None:
        self.worker, self._digesters = worker, digesters

    async def read(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        if len(jobs) > 1:
            try:
                return await self._ask(jobs)
            except ChildFailed:
                pass
        return [await self._read_alone(job) for job in jobs]

    async def _read_alone(self, job: ReadJob) -> PackedDigest | ReadFailure:
        for _ in range(_ATTEMPTS):
            try:
                return (await self._ask([job]))[0]
            except ChildTimedOut:
                return ReadFailure("its adapter took too long to read it")
            except ChildFailed:
                continue
        return ReadFailure(f"reading it crashed its adapter {_ATTEMPTS} times")

    async def _ask(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        request = [(DigesterAddress.of(self._digesters[job.file.agent]), job) for job in jobs]
        return await self.worker.ask(f"Indexing {jobs[0].file.transcript.location}", request)


class ReaderPool:
    """Gives each batch to the first process that is free. They start when they are needed."""

    def __init__(self, readers: Sequence[DigestReader]) -> None:
        self._all, self._free = readers, list(readers)
        self._room = asyncio.Semaphore(len(readers))

    @property
    def running(self) -> bool:
        return any(reader.worker.running for reader in self._all)

    async def start(self) -> None:
        await asyncio.gather(*(reader.worker.start() for reader in self._all))

    async def read(self, jobs: list[ReadJob]) -> list[PackedDigest | ReadFailure]:
        async with self._room:
            reader = self._free.pop()
            try:
                return await reader.read(jobs)
            finally:
                self._free.append(reader)

    async def close(self) -> None:
        """End the processes, which gives their memory back."""
        await asyncio.gather(*(reader.worker.close() for reader in self._all))


class DigestReaders:
    """Separate processes for each kind of reading, so that none waits for another."""

    def __init__(self, backlog: ReaderPool, appends: DigestReader, requests: DigestReader) -> None:
        self.backlog = backlog
        # For many small appends at once, and for a chat that someone is waiting to read.
        self.appends, self.requests = appends, requests

    async def close(self) -> None:
        singles = (self.appends.worker.close(), self.requests.worker.close())
        await asyncio.gather(self.backlog.close(), *singles)
