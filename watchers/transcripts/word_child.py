"""The child process that writes a backlog to the word index."""

import functools
from pathlib import Path

from msgspec import DecodeError

from agent_hub.daemon.history.search.model import Batch
from agent_hub.daemon.history.search.writer import WordWriter
from agent_hub.watchers.system.child_side import serve

_writer = functools.cache(WordWriter)


def _answer(request: tuple[Path, Batch | None, int]) -> int | None:
    folder, batch, threads = request
    if batch is None:
        _writer(folder).close()
        return None
    try:
        return _writer(folder).write(batch, threads)
    except DecodeError:
        return None


def main() -> None:
    serve(_answer)
