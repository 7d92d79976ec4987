"""The child process that reads Codex's threads, through `codex app-server` and their rollouts.

A long thread takes seconds and much memory to read, which the daemon is spared. At the end of its
input, which also comes when the daemon dies, this process ends its app-servers.

It only ever lists and reads: `thread/resume` would take the thread's writer lock.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import Message, Page
from agent_hub.daemon.history.clipping import clip_page, write_block
from agent_hub.daemon.history.paging import page_of
from agent_hub.watchers.agents.codex.app_server import AppServer
from agent_hub.watchers.agents.codex.lineage import items_before
from agent_hub.watchers.agents.codex.messages import ThreadMessages
from agent_hub.watchers.agents.codex.progress import RolloutPosition
from agent_hub.watchers.agents.codex.protocol import OFFLINE
from agent_hub.watchers.agents.codex.requests import (
    CodexInstallation,
    ListedThread,
    ListThreads,
    ReadThread,
)
from agent_hub.watchers.agents.codex.rpc import Refused
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string
from agent_hub.watchers.system.child_side import serve

# By default the list hides `codex exec`'s threads and those of other model providers, and its
# cursor counts whole seconds, so that paging drops threads. The state database's cursor is exact.
_EVERY_THREAD = {
    "sourceKinds": [
        *("cli", "vscode", "exec", "appServer", "unknown", "subAgent"),
        *("subAgentReview", "subAgentCompact", "subAgentThreadSpawn", "subAgentOther"),
    ],
    "modelProviders": [],
    "useStateDbOnly": True,
}
_KEPT_THREADS = 4


class ThreadReader:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._loop = stack.enter_context(asyncio.Runner())
        self._codex: CodexInstallation | None = None
        self._servers: dict[str, AppServer] = {}
        # The threads that were read last, so that following one costs only what it appends.
        self._kept: dict[str, tuple[RolloutPosition, ThreadMessages]] = {}

    def threads(self, home: str, page_size: int) -> Iterator[ListedThread]:
        for archived in (False, True):
            query = {**_EVERY_THREAD, "archived": archived, "limit": page_size, "cursor": None}
            while True:
                page = self._ask(home, "thread/list", query)
                for thread in mappings(page.get("data")):
                    if path := string(thread.get("path")):
                        yield ListedThread(path, string(thread.get("name")) or "")
                if not page.get("nextCursor"):
                    break
                query["cursor"] = page["nextCursor"]

    def messages(self, home: str | None, thread: str, path: str) -> list[Message]:
        try:
            kept = self._continued(path) or self._read(home, thread, path)
        except OSError as error:
            raise NotFound(f"Codex's rollout {path} can't be read: {error.strerror}.") from None
        self._kept[path] = kept
        if len(self._kept) > _KEPT_THREADS:
            del self._kept[next(iter(self._kept))]
        return kept[1].messages()

    def _continued(self, path: str) -> tuple[RolloutPosition, ThreadMessages] | None:
        if (kept := self._kept.pop(path, None)) is None:
            return None
        resets: list[None] = []
        extended = kept[1].extend(kept[0].items(path, lambda: resets.append(None)))
        return kept if extended and not resets else None

    def _read(
        self, home: str | None, thread: str, path: str
    ) -> tuple[RolloutPosition, ThreadMessages]:
        # The lines come second, so that they hold every message that the app-server knows.
        turns, progress = (
            self._turns(home, thread) if home and self._codex else [],
            RolloutPosition(),
        )
        before = None if turns else items_before(Path(path))
        return progress, ThreadMessages(list(progress.items(path)), turns, before)

    def _turns(self, home: str, thread: str) -> list[Json]:
        try:
            found = self._ask(home, "thread/read", {"threadId": thread, "includeTurns": True})
        except Refused:
            return []  # Codex does not know this rollout, so its lines alone are used
        return mappings(mapping(found.get("thread")).get("turns"))

    def _ask(self, home: str, method: str, params: Json) -> Json:
        return self._loop.run(self._server(home).connection.call(method, params))

    def _server(self, home: str) -> AppServer:
        if home not in self._servers:
            assert self._codex
            env = {**self._codex.env, "CODEX_HOME": home}
            server = self._loop.run(AppServer.start(self._codex.program, env, settings=OFFLINE))
            self._stack.callback(lambda: self._loop.run(server.close()))
            self._servers[home] = server
        return self._servers[home]

    def answer(self, request: ReadThread | ListThreads) -> Page | list[ListedThread]:
        self._codex = request.codex
        try:
            if isinstance(request, ListThreads):
                return list(self.threads(request.home, request.page_size))
            messages = self.messages(request.home, request.thread, request.path)
        except (Refused, Unavailable) as error:
            raise Unavailable(one_line(f"Codex's app-server failed: {error}", 500)) from None
        page = page_of(messages, request.window)
        if request.save:
            write_block(page, *request.save)
            return Page(messages=[])
        return page if request.window.whole else clip_page(page)


def main() -> None:
    with contextlib.ExitStack() as stack:
        serve(ThreadReader(stack).answer)
