"""Claude Code's presence: its pid files, and the transcripts of the sessions that they name."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agent_hub.watchers.agents.claude.live_transcript import LiveTranscript
from agent_hub.watchers.agents.claude.pid_file import read_pid_file
from agent_hub.watchers.sdk import AdapterContext, Agent, HubError, Identity, Status, Subject


class ClaudePresence:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._statuses: dict[Path, tuple[str, Status]] = {}
        self._transcripts: dict[str, LiveTranscript] = {}

    async def run(self, ready: Callable[[], None]) -> None:
        context = self._context
        closers = [
            context.sessions.on_change(self._changed),
            context.sessions.on_reaped(self._reaped),
        ]
        try:
            for home in context.homes:
                closers.append(context.watcher.watch(home / "projects", self._project_folder).close)
                closers.append(context.watcher.watch(home / "sessions", self._pid_file).close)
            for agent in context.sessions.live():
                self._changed(None, agent)
            ready()
            await asyncio.Event().wait()
        finally:
            for close in closers:
                close()
            while self._transcripts:
                self._transcripts.popitem()[1].close()

    def _pid_file(self, path: Path) -> None:
        if path.suffix != ".json":
            return  # the `*.key` files beside them are secrets
        sessions, health = self._context.sessions, self._context.health
        try:
            uuid, status = read_pid_file(path)
        except FileNotFoundError:
            self._statuses.pop(path, None)
            health.skip(path, None)
            sessions.withdraw(str(path))
            return
        except (OSError, HubError) as error:
            # It is rewritten in place, so what it said last stands until it can be read again.
            health.skip(path, str(error))
            return
        health.skip(path, None)
        process_start = status.started_at
        if known := self._statuses.get(path):
            former_uuid, former = known
            if former.process.start == status.process.start and former_uuid != uuid:
                status = replace(status, started_at=status.at)  # as after /clear
            elif former.process.start == status.process.start:
                began = max(former.started_at or 0.0, status.started_at or 0.0)
                status = replace(status, started_at=began or None)
        self._statuses[path] = (uuid, status)
        sessions.report(str(path), Subject(self._context.agent, uuid), status)
        self._transcript(uuid).look(status.cwd, process_start)

    def _project_folder(self, folder: Path) -> None:
        for transcript in self._transcripts.values():
            transcript.expect(folder)

    def _changed(self, _: Agent | None, agent: Agent) -> None:
        """Follow a session that only a record names, as with a version that has no pid file."""
        ours = agent.agent == self._context.agent
        if ours and agent.sdk_uuid and agent.lifecycle.live and not agent.has_transcript:
            self._transcript(agent.sdk_uuid).look(agent.cwd, None)

    def _reaped(self, identity: Identity, _: list[str]) -> None:
        if identity.agent == self._context.agent and identity.sdk_uuid in self._transcripts:
            self._transcripts.pop(identity.sdk_uuid).close()

    def _transcript(self, uuid: str) -> LiveTranscript:
        if uuid not in self._transcripts:
            self._transcripts[uuid] = LiveTranscript(self._context, uuid)
        return self._transcripts[uuid]
