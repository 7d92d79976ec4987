"""The child process that reads the Claude Code transcripts which would hold up the daemon.

Parsing a line blocks every thread until it is done, so very long lines are parsed here.
"""

from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.history.chat import BlockPlace, Page, Window
from agent_hub.daemon.history.clipping import write_block
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.claude.digest import bookmark_of_end
from agent_hub.watchers.agents.claude.pages import MAX_PAGE_BYTES, read_page
from agent_hub.watchers.system.child_side import serve


@dataclass(frozen=True, slots=True)
class PageRequest:
    transcript: Transcript
    # None if the file is not indexed yet. Only its end is read then.
    state: bytes | None
    window: Window
    # Write this block of the page to this file, and answer with an empty page.
    save: tuple[BlockPlace, Path] | None = None


def _answer(request: PageRequest) -> Page | OSError:
    try:
        state = request.state or bookmark_of_end(request.transcript, MAX_PAGE_BYTES)
        page = read_page(request.transcript, state, request.window)
        if request.save:
            write_block(page, *request.save)
            return Page(messages=[])
    except OSError as error:
        return error
    return page


def main() -> None:
    serve(_answer)
