"""Writes the word index: in a thread of the daemon for a little, and in a child for a backlog."""

from collections.abc import Iterator
from pathlib import Path

import tantivy
from msgspec import json

from agent_hub.daemon.history.bundles import Content, unbundle
from agent_hub.daemon.history.search import documents
from agent_hub.daemon.history.search.documents import KINDS, name_key
from agent_hub.daemon.history.search.folder import last_commit
from agent_hub.daemon.history.search.model import Batch, QueuedBundle
from agent_hub.daemon.history.words import indexable

# For each thread, enough to make one segment of a batch. Only what that needs of it is touched.
_HEAP_BYTES = 100_000_000
_LAST_SECOND = 2**40


class WordWriter:
    """It holds tantivy's lock and threads from its first batch until it is closed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._threads = folder, 1
        self._writer: tantivy.IndexWriter | None = None

    def write(self, batch: Batch, threads: int = 1) -> int:
        """Commit a batch, and give the commit's number. A damaged bundle raises DecodeError."""
        if threads > self._threads:
            self.close()
            self._threads = threads
        writer, self._writer = self._writer, None  # one that has failed is not used again
        with documents.failures(self._folder):
            try:
                if writer is None:
                    is_new = last_commit(self._folder) == 0
                    index = documents.open_index(self._folder, create=is_new)
                    writer = index.writer(_HEAP_BYTES * self._threads, num_threads=self._threads)
                for bundle_id in batch.removed:
                    writer.delete_documents_by_term("bundle", bundle_id)
                for queued in batch.added:
                    for document in documents_of(queued):
                        writer.add_json(document)
                commit, self._writer = writer.commit(), writer
            finally:
                del writer  # a traceback would keep it, and so the lock
        return commit

    def close(self) -> None:
        """Wait for the merges that the last commits began."""
        writer, self._writer = self._writer, None
        if writer:
            with documents.failures(self._folder):
                writer.wait_merging_threads()


def documents_of(queued: QueuedBundle) -> Iterator[str]:
    field = "output" if queued.content is Content.OUTPUT else "text"
    document: dict[str, int | str] = {
        "bundle": queued.id,
        "chat": name_key(queued.agent, queued.sdk_uuid),
        "agent": name_key(queued.agent),
        "project": name_key(queued.project or ""),
    }
    for place, passage in unbundle(queued.data).items():
        time = passage.ts or queued.updated_at
        document["passage"] = queued.first + place
        document["time"] = int(time) if 0 < time < _LAST_SECOND else 0
        document["kind"] = KINDS["title" if queued.content is Content.TITLE else passage.kind]
        document[field] = indexable(passage.text)
        yield json.encode(document).decode()
