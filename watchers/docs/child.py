"""The process that indexes and searches the Markdown of one checkout, for `search.py`."""

import signal

from agent_hub.daemon.graph.model import Document, Section
from agent_hub.watchers.docs import markdown
from agent_hub.watchers.docs.library import DocLibrary, TooSlowToParse
from agent_hub.watchers.docs.messages import ContentsRequest, DocAnswer, Request
from agent_hub.watchers.system.child_side import serve

# The processor time that one file may take. Prose needs about a fiftieth of it.
_BASE_SECONDS, _SECONDS_PER_CHARACTER, _MAX_SECONDS = 1.0, 2e-5, 10.0


def _parse_in_time(path: str, text: str) -> tuple[Document, list[Section]]:
    seconds = min(_BASE_SECONDS + _SECONDS_PER_CHARACTER * len(text), _MAX_SECONDS)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return markdown.parse(path, text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _interrupt_parsing(*_: object) -> None:
    raise TooSlowToParse


def _answer(request: Request) -> DocAnswer:
    library = DocLibrary(request.indexes, _parse_in_time)
    if isinstance(request, ContentsRequest):
        return DocAnswer(library.contents(request.root), library.slow_files)
    hits = library.search(
        request.root, request.query, request.limit, request.kind, board=request.board
    )
    return DocAnswer(hits, library.slow_files)


def main() -> None:
    markdown.parse("", "")  # loads the parser, which must not count against the first file
    signal.signal(signal.SIGVTALRM, _interrupt_parsing)
    serve(_answer)
