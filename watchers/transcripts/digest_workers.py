"""Sets up the child processes that digest transcripts and write the word index."""

from collections.abc import Mapping

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.history.digest import Digester
from agent_hub.daemon.history.reader import DigestReader, DigestReaders, ReaderPool
from agent_hub.daemon.history.search.word_index import WordWorker
from agent_hub.watchers.system.child import ChildWorker, Program

# They run at a lower priority than presence and the index's writer.
_PROGRAM = Program("agent_hub.watchers.transcripts.digest_child", max_bytes=2**29, niceness=5)
# It goes ahead of the readers, as what they have read is not searchable without it.
_WORD_PROGRAM = Program("agent_hub.watchers.transcripts.word_child", niceness=1)
_BATCH_SECONDS, _IDLE_SECONDS = 120.0, 3.0
# Parsing takes longer than inserting, and two readers keep the one writer busy.
_BACKLOG_READERS = 2


def digest_readers(digesters: Mapping[str, Digester], clock: Clock) -> DigestReaders:
    def reader() -> DigestReader:
        return DigestReader(
            ChildWorker(_PROGRAM, clock, seconds=_BATCH_SECONDS, idle_seconds=_IDLE_SECONDS),
            digesters,
        )

    backlog = ReaderPool([reader() for _ in range(_BACKLOG_READERS)])
    return DigestReaders(backlog, appends=reader(), requests=reader())


def word_worker(clock: Clock) -> WordWorker:
    """`WordIndex` ends it, once its merges are done. The idle time is only a backstop."""
    return ChildWorker(_WORD_PROGRAM, clock, seconds=_BATCH_SECONDS, idle_seconds=_BATCH_SECONDS)
