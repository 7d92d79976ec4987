"""pi's live sessions: from the hub's extension, or else inferred from writes to their files."""

import asyncio
import contextlib
import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from agent_hub.watchers.agents.pi import entries
from agent_hub.watchers.agents.pi.messages import to_message
from agent_hub.watchers.formats.jsonl import open_regular
from agent_hub.watchers.sdk import (
    AdapterContext,
    Follower,
    Json,
    PluginControl,
    PluginPresence,
    Subject,
    TurnBuilder,
    Watch,
    decode,
    is_path,
    mapping,
    one_line,
    string,
)

__all__ = ["PiPresence", "PluginControl"]

_MAX_HEADER_BYTES = 64 * 1024


class _FileTurn:
    def __init__(self, _from_start: bool) -> None:
        self.builder = TurnBuilder()

    def feed(self, record: Json) -> None:
        builder = self.builder
        match record.get("type"):
            case "session":
                builder.cwd = string(record.get("cwd"))
            case "session_info":
                builder.title = one_line(string(record.get("name")) or "") or None
            case "model_change":
                builder.model = string(record.get("modelId")) or builder.model
            case "compaction":
                builder.used_tokens = None
        if message := to_message(record, ""):
            builder.take(message)
            if message.role == "assistant":
                prompt, _ = entries.tokens_of(mapping(record.get("message")))
                builder.used_tokens = prompt or builder.used_tokens


class PiPresence(PluginPresence):
    def __init__(self, context: AdapterContext) -> None:
        super().__init__(context)
        self._roots = [home / "sessions" for home in context.homes]
        self._folders: dict[Path, Watch] = {}
        # By session: its file, as far as it was written lately, and what follows that file.
        self._paths: dict[str, Path] = {}
        self._followed: dict[str, contextlib.ExitStack] = {}
        self._began = context.clock.now()

    def is_agent(self, words: Sequence[str]) -> bool:
        """pi replaces its command line with its name as soon as it starts."""
        return os.path.basename(words[0].strip()) in ("pi", "pi-rpc")

    async def watch_writes(self, caught_up: Callable[[], None]) -> None:
        watches = [self.context.watcher.watch(root, self._folder_changed) for root in self._roots]
        try:
            for process in await self.matcher.running():
                name = "--" + re.sub(r"[/\\:]", "-", process.cwd.removeprefix("/")) + "--"
                for path in (each for root in self._roots for each in (root / name).glob("*")):
                    self._note_write(path, since=process.started_at)
            caught_up()
            await asyncio.Event().wait()
        finally:
            for watch in (*watches, *self._folders.values()):
                watch.close()
            self._folders.clear()

    def follow(self, sdk_uuid: str, transcript: str | None) -> None:
        if sdk_uuid in self._followed:
            return
        path = Path(transcript) if transcript and is_path(transcript) else self._find(sdk_uuid)
        if path is None:
            return
        sessions, subject = self.context.sessions, Subject(self.context.agent, sdk_uuid)

        def report(progress: _FileTurn | None) -> None:
            if progress:
                sessions.report(str(path), subject, progress.builder.turn())
            else:
                sessions.withdraw(str(path))

        follower = Follower(path, _FileTurn, report)
        stack = self._followed[sdk_uuid] = contextlib.ExitStack()
        stack.callback(follower.close)
        stack.callback(self.context.watcher.watch_file(path, follower.read).close)

    def unfollow(self, sdk_uuid: str) -> None:
        self._paths.pop(sdk_uuid, None)
        if stack := self._followed.pop(sdk_uuid, None):
            stack.close()

    def _find(self, sdk_uuid: str) -> Path | None:
        pattern = f"*/*_{glob.escape(sdk_uuid)}.jsonl"
        found = (path for root in self._roots for path in root.glob(pattern))
        return self._paths.get(sdk_uuid) or next(found, None)

    def _folder_changed(self, folder: Path) -> None:
        if not folder.is_dir():
            if watch := self._folders.pop(folder, None):
                watch.close()
        elif folder not in self._folders:
            self._folders[folder] = self.context.watcher.watch(
                folder, lambda path: self._note_write(path, since=self._began), bulk=True
            )

    def _note_write(self, path: Path, *, since: float) -> None:
        name = entries.session_id(path.name)
        with contextlib.suppress(OSError):
            if name and (written_at := path.stat().st_mtime) >= since:
                with open_regular(path, buffer=4096) as file:
                    header = decode(file.readline(_MAX_HEADER_BYTES)) or {}
                if header.get("id") == name and is_path(cwd := string(header.get("cwd")) or ""):
                    self._paths[name] = path
                    self.matcher.wrote(name, cwd, written_at)
