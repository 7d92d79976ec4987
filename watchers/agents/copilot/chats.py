"""Copilot's conversations: one `events.jsonl` in each session's folder."""

from collections.abc import Sequence
from pathlib import Path

from agent_hub.watchers.agents.copilot.digest import digest
from agent_hub.watchers.agents.copilot.events import EVENTS_FILE, STATE_FOLDER, WORKSPACE_FILE
from agent_hub.watchers.agents.copilot.pages import read_page
from agent_hub.watchers.sdk import ChatProvider, Digester, Page, Transcript, Window


class CopilotChats(ChatProvider):
    writable = True
    depth = 1

    def roots(self) -> Sequence[Path]:
        return [home / STATE_FOLDER for home in self.homes]

    def enters(self, folder: Path) -> bool:
        return not folder.name.startswith(".")

    def identify(self, path: Path) -> Transcript | None:
        if path.name == EVENTS_FILE and path.parent.parent in self.roots():
            return Transcript(str(path), path.parent.name)
        return None

    def side_files(self, transcript: Transcript) -> Sequence[Path]:
        folder = Path(transcript.path).parent
        return [folder / WORKSPACE_FILE, *folder.glob("*.md"), *folder.glob("checkpoints/*.md")]

    @property
    def digest(self) -> Digester:
        return digest

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        return await self.read_end(transcript, window)

    async def read_end(self, transcript: Transcript, window: Window) -> Page:
        path = transcript.path
        return await self.context.work.run(path, f"Reading {path}", read_page, transcript, window)
