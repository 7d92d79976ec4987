"""Gemini CLI's presence: the logs of the sessions that its hooks or its processes show as live."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from agent_hub.watchers.agents.gemini.named_sessions import NamedSessions
from agent_hub.watchers.agents.gemini.records import (
    ends_with_summary,
    entries_of,
    is_copying,
    is_message,
    project_of,
    session_id_in,
)
from agent_hub.watchers.agents.gemini.screen import doing_in
from agent_hub.watchers.formats.parts.live import LiveLog, TitleRules
from agent_hub.watchers.formats.parts.turn import TurnFold
from agent_hub.watchers.sdk import (
    AdapterContext,
    Agent,
    Identity,
    Json,
    Process,
    ProcessMatcher,
    Watch,
    mapping,
    one_line,
    string,
)

_TITLES = TitleRules(doing_in, ends_any_wait=True)
_PROGRAM_ENDS = ("/gemini", "/gemini.js", "/gemini-cli/dist/index.js")


class GeminiTurn(TurnFold):
    _copying = False

    def feed(self, record: Json) -> None:
        self._copying = is_copying(record, self._copying)
        if is_message(record) and not self._copying:
            for entry in entries_of(record):
                self.take(entry)
        elif summary := string(mapping(record.get("$set")).get("summary")):
            self.title = one_line(summary, 120)


class GeminiPresence:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._matcher = ProcessMatcher(context, is_gemini, self._follow, relaunches=True)
        self._named = NamedSessions(context, self._matcher, self._follow)
        self._unsettled = asyncio.Event()
        self._folders: dict[Path, Watch] = {}
        # Each log with its session's id, once its header has been read.
        self._ids: dict[Path, str | None] = {}
        self._logs: dict[str, LiveLog] = {}
        # A log that was last written before this can't be that of a running process.
        self._horizon = 0.0

    async def run(self, ready: Callable[[], None]) -> None:
        context = self._context
        with contextlib.ExitStack() as stack:
            stack.callback(self._close)
            stack.callback(context.sessions.on_change(self._changed))
            stack.callback(context.sessions.on_reaped(self._reaped))
            starts = [each.started_at for each in await self._matcher.running()]
            self._horizon = min(starts, default=context.clock.now())
            for home in context.homes:
                stack.callback(context.watcher.watch(home / "tmp", self._project_folder).close)
            await self._named.settle()
            await self._matcher.settle()
            for agent in context.sessions.live():
                self._changed(None, agent)
            ready()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._matcher.run(), name="gemini processes")
                while await self._unsettled.wait():
                    self._unsettled.clear()
                    await self._named.settle()

    def resumed(self, sdk_uuid: str, cwd: str, process: Process) -> None:
        self._matcher.resumed(sdk_uuid, cwd, process)

    def _close(self) -> None:
        for watch in self._folders.values():
            watch.close()
        for log in self._logs.values():
            log.close()
        self._folders, self._logs = {}, {}

    def _project_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            if watch := self._folders.pop(folder, None):
                watch.close()
        elif folder not in self._folders:
            self._folders[folder] = self._context.watcher.watch(folder / "chats", self._log_file)

    def _log_file(self, path: Path) -> None:
        if path.suffix != ".jsonl":
            return
        try:
            written_at = os.stat(path).st_mtime
        except OSError:
            if uuid := self._ids.pop(path, None):
                self._named.removed(uuid)
                self._unsettled.set()
            return
        self._ids.setdefault(path, None)
        if written_at < self._horizon or not (uuid := self._id_of(path)):
            return
        agent, log = self._context.sessions.peek(uuid), self._logs.get(uuid)
        is_live = agent is not None and agent.lifecycle.live
        if not is_live and ends_with_summary(path):
            return
        if (cwd := project_of(path)) and self._named.wrote(uuid, cwd, written_at):
            self._unsettled.set()
        if is_live and (log is None or log.path != path):
            self._follow(uuid)

    def _id_of(self, path: Path) -> str | None:
        if self._ids[path] is None:
            with contextlib.suppress(OSError):
                self._ids[path] = session_id_in(path)
        return self._ids[path]

    def _changed(self, _: Agent | None, agent: Agent) -> None:
        if agent.agent == self._context.agent and agent.sdk_uuid and agent.lifecycle.live:
            self._named.review()
            if agent.sdk_uuid not in self._logs:
                self._follow(agent.sdk_uuid)
            if log := self._logs.get(agent.sdk_uuid):
                log.note(agent)

    def _reaped(self, identity: Identity, _: list[str]) -> None:
        if identity.agent == self._context.agent and identity.sdk_uuid in self._logs:
            self._logs.pop(identity.sdk_uuid).close()

    def _follow(self, uuid: str) -> None:
        """Follow the session's first log, which is the one that a resume goes on in."""
        named = (path for path in self._ids if path.stem.endswith(uuid[:8]))
        path = min((path for path in named if self._id_of(path) == uuid), default=None)
        before = self._logs.get(uuid)
        if path is None or (before and before.path == path):
            return
        if before:
            before.close()
        self._logs[uuid] = LiveLog(
            self._context,
            uuid,
            path=path,
            subagents=path.with_name(uuid),
            begin=lambda: GeminiTurn(project_of(path)),
            titles=_TITLES,
        )


def is_gemini(words: Sequence[str]) -> bool:
    """Node runs the program, with options of its own before it."""
    script = next((word for word in words[1:] if not word.startswith("-")), "")
    is_node = os.path.basename(words[0]).startswith("node")
    return f"/{script if is_node else words[0]}".endswith(_PROGRAM_ENDS)
