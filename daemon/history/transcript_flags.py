"""Sets `has_transcript` on current sessions whose presence source reads no transcript."""

import contextlib
import os

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.history.index import files
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.listings import Spawn
from agent_hub.daemon.history.packing import FoundFile
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions


class TranscriptFlags:
    def __init__(self, index: Index, sessions: Sessions, notes: SessionNotes, spawn: Spawn) -> None:
        self._index, self._sessions, self._spawn = index, sessions, spawn
        # The location of each flagged session's transcript, by hub id.
        self._flagged: dict[str, str] = {}
        self._notes = notes

    def start(self) -> None:
        self._sessions.on_change(self._agent_changed)
        self._sessions.on_reaped(lambda identity, _: self._clear_flag(identity.session_id))
        for agent in self._sessions.recent():
            self._agent_changed(None, agent)

    def stored(self, entry: IndexEntry) -> None:
        if entry.session_id:
            self._set_flag(entry.session_id, entry.job.file)

    def removed(self, file: FoundFile) -> None:
        agent = self._sessions.peek(file.transcript.sdk_uuid)
        if agent and self._flagged.get(agent.session_id) == file.transcript.location:
            self._clear_flag(agent.session_id)

    def _agent_changed(self, before: Agent | None, agent: Agent) -> None:
        same = before and (before.sdk_uuid, before.has_transcript) == (agent.sdk_uuid, False)
        if not agent.has_transcript and not same:
            self._spawn("has_transcript", self._look_up(agent))

    async def _look_up(self, agent: Agent) -> None:
        uuid = agent.sdk_uuid or agent.session_id
        with contextlib.suppress(Unavailable):
            for file in await self._index.read(files.of_session, agent.agent, uuid):
                if os.path.exists(file.transcript.path):
                    self._set_flag(agent.session_id, file)

    def _set_flag(self, session_id: str, file: FoundFile) -> None:
        agent = self._sessions.peek(session_id)
        if agent and not agent.has_transcript and not file.transcript.subagent:
            self._flagged[agent.session_id] = file.transcript.location
            self._notes.annotate(agent.session_id, has_transcript=True)

    def _clear_flag(self, session_id: str) -> None:
        if self._flagged.pop(session_id, None):
            self._notes.annotate(session_id, has_transcript=None)
