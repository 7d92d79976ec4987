"""Codex's conversations. The index comes from the rollouts, and pages also from its app-server."""

import asyncio
import os
import time
from collections.abc import Sequence
from pathlib import Path

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.core.workers import ChildTimedOut
from agent_hub.daemon.history.chat import BlockPlace, Page, Window
from agent_hub.daemon.history.digest import Digester, Transcript
from agent_hub.daemon.history.provider import ChatProvider, ListedChat, ProviderContext
from agent_hub.watchers.agents.codex.digest import digest
from agent_hub.watchers.agents.codex.program import find_program
from agent_hub.watchers.agents.codex.progress import has_line
from agent_hub.watchers.agents.codex.requests import (
    CodexInstallation,
    ListedThread,
    ListThreads,
    ReadThread,
)
from agent_hub.watchers.agents.codex.rollout import made_at, plain_name, read_head, thread_of
from agent_hub.watchers.formats.compressed import SUFFIX, is_compressed
from agent_hub.watchers.sdk import user_environment
from agent_hub.watchers.system.child import ChildWorker, Program

# The reader stays this long after a request, for the next page.
IDLE_SECONDS = 30.0
ANSWER_SECONDS = 90.0
PAGE_SIZE = 100
_READER = Program("agent_hub.watchers.agents.codex.reader", max_bytes=2**28, exit_seconds=1.5)
_FOLDERS = ("sessions", "archived_sessions")
_WITHOUT = "Until then its chats can't go on here, and a fork may lack its earlier messages."


class CodexChats(ChatProvider):
    depth = 3
    writable = True

    def __init__(self, context: ProviderContext) -> None:
        super().__init__(context)
        self._reader: ChildWorker[ReadThread | ListThreads, Page | list[ListedThread]] = (
            ChildWorker(_READER, SystemClock(), seconds=ANSWER_SECONDS, idle_seconds=IDLE_SECONDS)
        )
        self._lock = asyncio.Lock()
        self._codex: CodexInstallation | None = None
        self._problem: str | None = None

    def roots(self) -> Sequence[Path]:
        return [home / folder for home in self.homes for folder in _FOLDERS]

    def identify(self, path: Path) -> Transcript | None:
        named = thread_of(plain_name(path))
        try:
            head = read_head(path) if named else None
            if named and head is None and has_line(path):
                return Transcript(str(path), named)  # a broken first line loses nothing else
        except OSError:
            # Reading a damaged archive fails again in the index, which reports why.
            damaged = named and is_compressed(path) and path.exists()
            return Transcript(str(path), named) if named and damaged else None
        if head is None:
            return None
        subagent = head.id if head.root or head.is_subagent else ""
        return Transcript(str(path), head.root or head.id, subagent)

    def place(self, sdk_uuid: str, subagent: str, cwd: str | None) -> Path | None:
        thread = subagent or sdk_uuid
        if not self.homes or (made := made_at(thread)) is None:
            return None
        day = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.localtime(made))
        return self.homes[0] / "sessions" / f"{day}-{thread}.jsonl"

    def continues(self, path: Path) -> str | None:
        head = read_head(path)
        return head.forked_from if head and head.base else None

    def session_in(self, path: Path) -> str | None:
        try:
            head = read_head(path)
        except OSError:
            return None
        return head.id if head else None

    @property
    def digest(self) -> Digester:
        return digest

    def problem(self) -> str | None:
        return self._problem

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        return await self._read(transcript, window, None)

    async def save_block(
        self, transcript: Transcript, state: bytes, place: BlockPlace, target: Path
    ) -> bool:
        await self._read(transcript, place.window(), (place, target))
        return True

    async def listing(self) -> Sequence[ListedChat]:
        listed: list[ListedChat] = []
        for home in self.homes:
            # An app-server sets up the folder that it is given, so it gets only one in use.
            if (home / "sessions").is_dir() and (codex := await self._installation()):
                what = f"Listing the threads in {home}"
                threads = await self._ask(what, ListThreads(str(home), PAGE_SIZE, codex))
                assert isinstance(threads, list)
                listed += await self.context.work.run(str(home), what, self._identified, threads)
        return listed

    async def close(self) -> None:
        await self._reader.close()

    async def _read(
        self, transcript: Transcript, window: Window, save: tuple[BlockPlace, Path] | None
    ) -> Page:
        path, thread = transcript.path, transcript.subagent or transcript.sdk_uuid
        homes = (str(root.parent) for root in self.roots() if Path(path).is_relative_to(root))
        codex = self._codex if self._reader.running else await self._installation()
        request = ReadThread(next(homes, None), thread, path, window, save, codex)
        page = await self._ask(f"Reading {path}", request)
        assert isinstance(page, Page)
        return page

    async def _installation(self) -> CodexInstallation | None:
        """Look for Codex until it is found, as the user may install it while the hub runs."""
        if self._codex is None or not os.path.exists(self._codex.program):
            env = await user_environment()
            try:
                self._codex, self._problem = CodexInstallation(await find_program(env), env), None
            except Unavailable as error:
                self._codex, self._problem = None, f"{error} {_WITHOUT}"
        return self._codex

    async def _ask(self, what: str, request: ReadThread | ListThreads) -> Page | list[ListedThread]:
        """Ask again if a reader that was already running fails, as it may have been killed."""
        async with self._lock:
            may_retry = self._reader.running
            while True:
                try:
                    return await self._reader.ask(what, request)
                except Unavailable as error:
                    await self._reader.close()  # a new one starts a new app-server
                    if not may_retry or isinstance(error, ChildTimedOut):
                        raise
                    may_retry = False

    def _identified(self, threads: list[ListedThread]) -> list[ListedChat]:
        listed = []
        for thread in threads:
            path = thread.path
            if transcript := self.identify(Path(path)) or self.identify(Path(path + SUFFIX)):
                listed.append(ListedChat(transcript, one_line(thread.name, 120) or None))
        return listed
