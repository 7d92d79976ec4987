"""The child process that writes a backlog to the word index."""

import functools
from pathlib import Path

from msgspec import DecodeError

from agent_hub.daemon.history.bundles import Content
from agent_hub.daemon.history.search.model import Batch
from agent_hub.daemon.history.search.writer import WordWriter
from agent_hub.watchers.system.child_side import serve

_writer = functools.cache(WordWriter)


def _answer(request: tuple[Path, Batch | None]) -> int | None:
    folder, batch = request
    if batch is None:
        _writer(folder).close()
        return None
    # A second thread costs a quarter more processor time. It pays for tool output, which comes when
    # the readers no longer need their cores.
    has_output = any(queued.content is Content.OUTPUT for queued in batch.added)
    try:
        return _writer(folder).write(batch, threads=2 if has_output else 1)
    except DecodeError:
        return None


def main() -> None:
    serve(_answer)
