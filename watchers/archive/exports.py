"""Gives any chat as a file: as Markdown, or as its agent wrote it."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from agent_hub.daemon.archive.markdown import MarkdownChat
from agent_hub.daemon.archive.model import ChatVersion
from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.history.chat import Page, Window
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import Key
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.history.retention import session_key
from agent_hub.daemon.history.service import History
from agent_hub.watchers.archive.copy_file import CHUNK, make_private_folder
from agent_hub.watchers.archive.service import Archive
from agent_hub.watchers.archive.unpacking import versions_of
from agent_hub.watchers.formats.compressed import SUFFIX, open_content

_PAGE_MESSAGES = 500


@dataclass(frozen=True, slots=True)
class Export:
    # It has no name on the disk, and is gone once it is closed.
    file: BinaryIO
    name: str


class ChatExports:
    def __init__(self, history: History, archive: Archive) -> None:
        self._history, self._store = history, archive.store
        self._reader, self._work = archive.reader, archive.work

    async def versions(self, name: str, subagent: str) -> list[ChatVersion]:
        key = await self._key(name, subagent)
        with _explaining("read the archive"):
            found = await self._work.run(key[1], "Listing versions", versions_of, self._store, key)
        return [
            ChatVersion(
                version=number,
                size=stored.size,
                changed_at=stored.mtime_ns / 1e9,
                cut_short=version.copy.state.longer and not stored.segments,
            )
            for number, (version, stored) in enumerate(found, 1)
        ]

    async def markdown(self, name: str, subagent: str, version: int | None) -> Export:
        key = await self._key(name, subagent)
        transcript, state = await self._locate(name, key, version)
        chat, subagents = None, []
        if version is None:
            newest = await self._history.read(name, Window(limit=1))
            chat, subagents = newest.session, newest.subagents
        text = MarkdownChat(key[0])
        with self._new_file() as file:
            file.write(text.head(chat, name, subagent, version).encode(errors="replace"))
            window = Window(_PAGE_MESSAGES, oldest=True, whole=True)
            while True:
                async with self._history.provider(key[0]) as provider:
                    page = Page.model_validate(await provider.read(transcript, state, window))
                if page.reset:
                    raise Conflict("The chat was rewound or rewritten just now. Try again.")
                await self._write(key, file, _encoded(text.messages(page.messages)))
                if not page.has_newer:
                    break
                window = Window(_PAGE_MESSAGES, after=page.after, whole=True)
            await self._write(key, file, _encoded(text.subagents([] if subagent else subagents)))
            file.seek(0)
        return Export(file, f"{'-'.join(filter(None, (name, subagent)))}.md")

    async def native(self, name: str, subagent: str, version: int | None) -> Export:
        key = await self._key(name, subagent)
        transcript, _ = await self._locate(name, key, version)
        provider = self._history.provider_of(key[0])
        with self._new_file() as file:
            await self._write(key, file, _native(provider, transcript))
            file.seek(0)
        if isinstance(provider, ContainerProvider):
            return Export(file, (subagent or key[1]) + provider.import_suffix)
        return Export(file, os.path.basename(transcript.path).removesuffix(SUFFIX))

    async def _key(self, name: str, subagent: str) -> Key:
        key = (*session_key(await self._history.resolve(name)), subagent)
        self._history.provider_of(key[0])
        return key

    async def _locate(self, name: str, key: Key, version: int | None) -> tuple[Transcript, bytes]:
        if version is None:
            return await self._history.locate(name, key[2])
        return await self._reader.open(key, version)

    async def _write(self, key: Key, file: BinaryIO, data: Iterable[bytes]) -> None:
        await self._work.run(key[1], f"Exporting {key[1]}", file.writelines, data)

    @contextlib.contextmanager
    def _new_file(self) -> Iterator[BinaryIO]:
        """Give a file that stays open, unless the block fails."""
        with _explaining("export the chat"), contextlib.ExitStack() as stack:
            make_private_folder(self._store.unpacked)
            yield stack.enter_context(tempfile.TemporaryFile(dir=self._store.unpacked))
            stack.pop_all()


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    return (text.encode(errors="replace") for text in texts)


def _native(provider: ConversationSource, transcript: Transcript) -> Iterator[bytes]:
    if isinstance(provider, ContainerProvider):
        yield from provider.importable(transcript)
    else:
        with open_content(transcript.path) as file:
            yield from iter(lambda: file.read(CHUNK), b"")


@contextlib.contextmanager
def _explaining(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({Path(error.filename)})" if isinstance(error.filename, str) else ""
        raise Unavailable(f"Can't {action}: {error.strerror}{where}.") from error
