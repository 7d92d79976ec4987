"""Gemini CLI's chat provider. Its logs lie under `tmp/<project>/chats/`:

session-<time>-<start of id>.jsonl   a chat
<id>/<subagent>.jsonl                its subagents
"""

from collections.abc import Sequence
from pathlib import Path

from agent_hub.watchers.agents.gemini.digest import digest
from agent_hub.watchers.agents.gemini.records import session_id_in
from agent_hub.watchers.agents.gemini.replay import Replay
from agent_hub.watchers.formats.parts.messages import message_of
from agent_hub.watchers.sdk import (
    ChatProvider,
    Digester,
    Page,
    Tail,
    Transcript,
    Window,
    page_of_edited,
)


class GeminiChats(ChatProvider):
    writable = True
    depth = 3

    def roots(self) -> Sequence[Path]:
        return [home / "tmp" for home in self.homes]

    def enters(self, folder: Path) -> bool:
        return self._below_root(folder)[1:2] in ((), ("chats",))

    def identify(self, path: Path) -> Transcript | None:
        if path.suffix != ".jsonl":
            return None
        match self._below_root(path):
            case [_, "chats", _] if uuid := session_id_in(path):
                return Transcript(str(path), uuid)
            case [_, "chats", parent, _]:
                return Transcript(str(path), parent, path.stem)
        return None

    def is_stub(self, path: Path) -> bool:
        """A resume may leave a second log of the session, which has only its first lines."""
        return path.stat().st_size < 256 * 1024 and not Replay().read(str(path), Tail()).entries()

    def side_files(self, transcript: Transcript) -> Sequence[Path]:
        project = Path(transcript.path.rpartition("/chats/")[0])
        outputs = project / "tool-outputs" / f"session-{transcript.subagent or transcript.sdk_uuid}"
        return [project / ".project_root", *outputs.glob("*")]

    def session_in(self, path: Path) -> str | None:
        return session_id_in(path)

    @property
    def digest(self) -> Digester:
        return digest

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        path = transcript.path
        return await self.context.work.run(path, f"Reading {path}", _page, path, window)

    def _below_root(self, path: Path) -> tuple[str, ...]:
        root = next(filter(path.is_relative_to, self.roots()), path)
        return path.relative_to(root).parts


def _page(path: str, window: Window) -> Page:
    messages = map(message_of, Replay().read(path, Tail()).entries())
    return page_of_edited([message for message in messages if message.blocks], window)
