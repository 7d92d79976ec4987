"""Codex's conversations, read-only. The index comes from the rollouts, and pages from the SDK."""

import asyncio
import contextlib
import dataclasses
import importlib.util
import json
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import ChatProvider, HasHomes, ListedChat, Page, Window
from agent_hub.daemon.history.digest import Digester, Transcript
from agent_hub.watchers.agents.codex.digest import digest
from agent_hub.watchers.agents.codex.progress import has_line
from agent_hub.watchers.agents.codex.rollout import plain_name, read_head, thread_of
from agent_hub.watchers.formats.compressed import SUFFIX, is_compressed
from agent_hub.watchers.formats.fields import Json, string

# The reader stays this long after a request, for the next page.
IDLE_SECONDS = 30.0
ANSWER_SECONDS = 90.0
PAGE_SIZE = 100
_FOLDERS = ("sessions", "archived_sessions")
_INSTALL = (
    "Reading Codex's conversations needs the `codex` extra. Install it from Agent Hub's checkout "
    "with `make install EXTRAS=[codex]`, or with `pip install '.[codex]'`."
)


class CodexChats(ChatProvider):
    depth = 3

    def __init__(self, context: HasHomes) -> None:
        super().__init__(context)
        self._reader = _ReaderProcess()
        self._installed = False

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
        self._installed = self._installed or importlib.util.find_spec("openai_codex") is not None
        return None if self._installed else _INSTALL

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        if problem := self.problem():
            raise Unavailable(problem)
        path = Path(transcript.path)
        homes = (root.parent for root in self.roots() if path.is_relative_to(root))
        answer = await self._reader.ask(
            home=next(map(str, homes), None),  # none for a snapshot
            thread=transcript.subagent or transcript.sdk_uuid,
            path=transcript.path,
            window=dataclasses.asdict(window),
        )
        return await asyncio.to_thread(Page.model_validate, answer["page"])

    async def listing(self) -> Sequence[ListedChat]:
        listed: list[ListedChat] = []
        for home in self.homes:
            # An app-server sets up the folder that it is given, so it gets only one in use.
            if self.problem() is None and (home / "sessions").is_dir():
                answer = await self._reader.ask(home=str(home), page_size=PAGE_SIZE)
                listed += await asyncio.to_thread(self._identified, answer["threads"])
        return listed

    def _identified(self, threads: list[Json]) -> list[ListedChat]:
        return [
            ListedChat(transcript, one_line(string(thread["name"]) or "", 120) or None)
            for thread in threads
            if (path := string(thread["path"]))
            and (transcript := self.identify(Path(path)) or self.identify(Path(path + SUFFIX)))
        ]

    async def close(self) -> None:
        await self._reader.stop()


class _ReaderProcess:
    """Starts `reader` at the first request, and ends it when none has come for a while."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.Task[None] | None = None

    async def ask(self, **request: object) -> Json:
        # A caller that leaves must not leave half an answer in the pipe.
        answer = await asyncio.shield(self._exchange(json.dumps(request).encode() + b"\n"))
        if "error" in answer:
            kind = NotFound if answer["category"] == NotFound.category else Unavailable
            raise kind(one_line(answer["error"], 500))
        return answer

    async def stop(self) -> None:
        if self._idle:
            self._idle.cancel()
        await self._end()

    async def _exchange(self, request: bytes) -> Json:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            warm = self._process is not None
            answer = await self._attempt(request)
            if warm and answer.get("category") == Unavailable.category:
                answer = await self._attempt(request)  # it or its app-server may have been killed
            self._idle = asyncio.create_task(self._end_when_idle(), name="codex reader's idle end")
            return answer

    async def _attempt(self, request: bytes) -> Json:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                process = self._process = self._process or await _start()
                assert process.stdin and process.stdout
                process.stdin.write(request)
                data = await process.stdout.readexactly(int(await process.stdout.readline()))
            answer: Json = await asyncio.to_thread(msgspec.json.decode, data)
        except (OSError, ValueError, EOFError) as error:
            late = isinstance(error, TimeoutError)
            why = f"gave no answer in {ANSWER_SECONDS:.0f} s" if late else "stopped; see the log"
            answer = {"error": f"The Codex reader {why}.", "category": Unavailable.category}
        if answer.get("category") == Unavailable.category:
            await self._end()
        return answer

    async def _end_when_idle(self) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        self._idle = None
        await self._end()

    async def _end(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            try:
                await asyncio.wait_for(process.wait(), 3)
            except TimeoutError:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # its app-servers with it
                await process.wait()


async def _start() -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "agent_hub.watchers.agents.codex.reader"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
