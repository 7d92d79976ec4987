"""The child process that digests transcripts for the index."""

import gc

from agent_hub.daemon.history.child import DigesterAddress
from agent_hub.daemon.history.packing import PackedDigest, ReadFailure, ReadJob, pack
from agent_hub.watchers.system.child_side import serve


def _step(address: DigesterAddress, job: ReadJob) -> PackedDigest | ReadFailure:
    try:
        return pack(address.load(), job)
    except Exception as error:
        return ReadFailure(f"its adapter's digest can't be imported by name: {error}")


def _answer(batch: list[tuple[DigesterAddress, ReadJob]]) -> list[PackedDigest | ReadFailure]:
    return [_step(address, job) for address, job in batch]


def main() -> None:
    gc.set_threshold(50_000)  # parsing makes millions of objects and no cycles
    serve(_answer)
