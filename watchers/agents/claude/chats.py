"""Claude Code's chat provider. Its transcripts lie under `projects/<key>/`:

<session>.jsonl                                  a chat
<session>/subagents/[workflows/<run>/]agent-<id>.jsonl   its subagents
agent-<id>.jsonl                                 a subagent of version 2.0, which names its parent
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.history.chat import BlockPlace, Page, Window
from agent_hub.daemon.history.digest import Digester, Transcript
from agent_hub.daemon.history.provider import ChatProvider, ProviderContext
from agent_hub.watchers.agents.claude.digest import bookmark, digest
from agent_hub.watchers.agents.claude.live_transcript import project_key
from agent_hub.watchers.agents.claude.page_child import PageRequest
from agent_hub.watchers.agents.claude.pages import read_page
from agent_hub.watchers.agents.claude.skim import skim
from agent_hub.watchers.formats.fields import string
from agent_hub.watchers.formats.jsonl import find_before, lines_after, open_regular
from agent_hub.watchers.system.child import ChildWorker, Program

_SUBAGENT = "agent-"
# A larger file is taken to hold messages, without a look.
_MAX_STUB_BYTES = 1024 * 1024
_PAGE_CHILD = Program(PageRequest.__module__, niceness=5)


class ClaudeChats(ChatProvider):
    writable = True
    depth = 5

    def __init__(self, context: ProviderContext) -> None:
        super().__init__(context)
        self._child: ChildWorker[PageRequest, Page | OSError] = ChildWorker(
            _PAGE_CHILD, SystemClock(), seconds=60, idle_seconds=10
        )

    def roots(self) -> Sequence[Path]:
        return [home / "projects" for home in self.homes]

    def enters(self, folder: Path) -> bool:
        match self._below_root(folder):
            case [_] | [_, _] | [_, _, "subagents", *_]:
                return True
        return False

    def identify(self, path: Path) -> Transcript | None:
        if path.suffix != ".jsonl":
            return None
        subagent = path.stem.removeprefix(_SUBAGENT) if path.stem.startswith(_SUBAGENT) else ""
        match self._below_root(path):
            case [_, _] if not subagent:
                return Transcript(str(path), path.stem)
            case [_, _] if parent := self.session_in(path):
                return Transcript(str(path), parent, subagent)
            case [_, parent, "subagents", *_] if subagent:
                return Transcript(str(path), parent, subagent)
        return None

    def is_stub(self, path: Path) -> bool:
        with open_regular(path) as file:
            if (size := os.fstat(file.fileno()).st_size) > _MAX_STUB_BYTES:
                return False
            found = (skim(line) or {} for _, line in lines_after(file, 0, size))
            return not any(record.get("type") in ("user", "assistant") for record in found)

    def side_files(self, transcript: Transcript) -> Iterator[Path]:
        path = Path(transcript.path)
        if transcript.subagent:
            yield path.with_suffix(".meta.json")
            return
        # Such as the tool outputs that were too long for the transcript, which names them.
        for folder, _, names in os.walk(path.with_suffix("")):
            yield from (Path(folder, name) for name in names if not name.startswith(_SUBAGENT))

    def place(self, sdk_uuid: str, subagent: str, cwd: str | None) -> Path | None:
        if not cwd or not self.homes:
            return None
        chat = self.roots()[0] / project_key(cwd) / sdk_uuid
        own = chat / "subagents" / f"{_SUBAGENT}{subagent}" if subagent else chat
        return own.with_name(f"{own.name}.jsonl")

    @property
    def digest(self) -> Digester:
        return digest

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        if bookmark(state).has_long_line:
            return await self._ask(PageRequest(transcript, state, window))
        path, work = transcript.path, self.context.work
        return await work.run(path, f"Reading {path}", read_page, transcript, state, window)

    async def read_end(self, transcript: Transcript, window: Window) -> Page:
        return await self._ask(PageRequest(transcript, None, window))

    async def save_block(
        self, transcript: Transcript, state: bytes, place: BlockPlace, target: Path
    ) -> bool:
        await self._ask(PageRequest(transcript, state, place.window(), (place, target)))
        return True

    async def close(self) -> None:
        await self._child.close()

    async def _ask(self, request: PageRequest) -> Page:
        answer = await self._child.ask(f"Reading {request.transcript.path}", request)
        if isinstance(answer, OSError):
            raise answer
        return answer

    def session_in(self, path: Path) -> str | None:
        # The last line that names one: older versions begin a resumed file with the old id.
        with open_regular(path) as file:
            size = os.fstat(file.fileno()).st_size
            found = find_before(file, "sessionId", 0, size, lambda record: "sessionId" in record)
        return string(found[2]["sessionId"]) if found else None

    def _below_root(self, path: Path) -> tuple[str, ...]:
        for home in self.homes:
            root = (*home.parts, "projects")
            if path.parts[: len(root)] == root:
                return path.parts[len(root) :]
        return ()
