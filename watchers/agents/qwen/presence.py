"""Qwen Code's presence: its pid files, and the transcripts of the sessions that they name."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from agent_hub.watchers.agents.qwen.pid_file import read_pid_file
from agent_hub.watchers.agents.qwen.records import entry_of, title_in
from agent_hub.watchers.agents.qwen.screen import doing_in
from agent_hub.watchers.formats.parts.live import LiveLog, TitleRules
from agent_hub.watchers.formats.parts.turn import TurnFold
from agent_hub.watchers.sdk import (
    AdapterContext,
    Agent,
    HubError,
    Identity,
    Json,
    Subject,
    is_path,
    string,
)

# While the answer hook waits, the title still says that it works.
_TITLES = TitleRules(doing_in, ends_any_wait=False)


class QwenTurn(TurnFold):
    def feed(self, record: Json) -> None:
        cwd = string(record.get("cwd"))
        self.cwd = cwd if cwd and is_path(cwd) else self.cwd
        self.branch = string(record.get("gitBranch")) or self.branch
        self.title = title_in(record) or self.title
        if entry := entry_of(record):
            self.take(entry)


class QwenPresence:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._logs: dict[str, LiveLog] = {}

    async def run(self, ready: Callable[[], None]) -> None:
        context = self._context
        with contextlib.ExitStack() as stack:
            stack.callback(self._close)
            stack.callback(context.sessions.on_change(self._changed))
            stack.callback(context.sessions.on_reaped(self._reaped))
            for home in context.homes:
                stack.callback(context.watcher.watch(home / "sessions", self._pid_file).close)
            for agent in context.sessions.live():
                self._changed(None, agent)
            ready()
            await asyncio.Event().wait()

    def _close(self) -> None:
        while self._logs:
            self._logs.popitem()[1].close()

    def _pid_file(self, path: Path) -> None:
        if path.suffix != ".json" or not path.name[0].isdigit():
            return
        sessions, health = self._context.sessions, self._context.health
        try:
            uuid, status = read_pid_file(path)
        except FileNotFoundError:
            health.skip(path, None)
            sessions.withdraw(str(path))
        except (OSError, HubError) as error:
            health.skip(path, str(error))
        else:
            health.skip(path, None)
            sessions.report(str(path), Subject(self._context.agent, uuid), status)
            self._follow(uuid, path.parent.parent, status.cwd)

    def _changed(self, _: Agent | None, agent: Agent) -> None:
        if agent.agent == self._context.agent and agent.sdk_uuid and agent.lifecycle.live:
            if agent.sdk_uuid not in self._logs:  # only its hooks name a run without a terminal
                self._follow(agent.sdk_uuid, self._context.homes[0], agent.cwd)
            if log := self._logs.get(agent.sdk_uuid):
                log.note(agent)

    def _reaped(self, identity: Identity, _: list[str]) -> None:
        if identity.agent == self._context.agent and identity.sdk_uuid in self._logs:
            self._logs.pop(identity.sdk_uuid).close()

    def _follow(self, uuid: str, home: Path, cwd: str | None) -> None:
        """The transcript does not exist before the first prompt, and moves with the session."""
        if cwd is None:
            return
        project = home / "projects" / _key_of(cwd)
        path, before = project / "chats" / f"{uuid}.jsonl", self._logs.get(uuid)
        if before and (before.path == path or before.path.exists()):
            return
        if before:
            before.close()
        subagents = project / "subagents" / uuid
        self._logs[uuid] = LiveLog(
            self._context, uuid, path=path, subagents=subagents, begin=QwenTurn, titles=_TITLES
        )


def _key_of(cwd: str) -> str:
    """Qwen puts a dash for each UTF-16 unit that is no ASCII letter or digit."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", cwd)
