"""The `transcript` event. The first change is announced at once, and later ones together.

A notice does not wait for the index, because reading a chat first brings its files up to date.
"""

from dataclasses import dataclass

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.model import TranscriptNotice
from agent_hub.daemon.history.packing import FoundFile
from agent_hub.daemon.presence.sessions import Sessions

QUIET_SECONDS = 0.025
_MAX_PATHS = 4000


@dataclass(slots=True)
class _Throttle:
    # Thousands are kept, and the event itself would take three times the memory.
    session_id: str
    sdk_uuid: str
    subagent: str | None
    quiet_until: float = 0.0
    # The file changed within the quiet time, so a timer will send the event.
    held: bool = False


class TranscriptAnnouncer:
    def __init__(self, bus: Bus, sessions: Sessions, clock: Clock) -> None:
        self._bus, self._sessions, self._clock = bus, sessions, clock
        # By location, for the files that changed lately. None while the session has no hub id.
        self._known: dict[str, _Throttle | None] = {}
        self.on_sent: Listeners[[str]] = Listeners()
        sessions.identities.on_merge(lambda *_: self._known.clear())

    def touched(self, path: str) -> None:
        notice = self._known.get(path)
        if notice is None or notice.held:
            return
        if (wait := notice.quiet_until - self._clock.monotonic()) > 0:
            notice.held = True
            self._clock.call_later(wait, lambda: self._send(notice))
        else:
            self._send(notice)

    def changed(self, file: FoundFile) -> None:
        """Take a change of a file that `touched` may not have known."""
        path = file.transcript.location
        if self._known.get(path) is None:
            if len(self._known) >= _MAX_PATHS:
                del self._known[next(iter(self._known))]
            self._known[path] = None
            if agent := self._sessions.peek(file.transcript.sdk_uuid):
                self._announce(file, agent.session_id)

    def stored(self, entry: IndexEntry) -> None:
        path = entry.job.file.transcript.location
        if entry.session_id and path in self._known and self._known[path] is None:
            self._announce(entry.job.file, entry.session_id)

    def _announce(self, file: FoundFile, session_id: str) -> None:
        transcript = file.transcript
        self._known[transcript.location] = _Throttle(
            session_id, transcript.sdk_uuid, transcript.subagent or None
        )
        self.touched(transcript.location)

    def _send(self, notice: _Throttle) -> None:
        notice.held, notice.quiet_until = False, self._clock.monotonic() + QUIET_SECONDS
        self._bus.publish(
            TranscriptNotice(
                session_id=notice.session_id, sdk_uuid=notice.sdk_uuid, subagent=notice.subagent
            )
        )
        self.on_sent.notify(notice.session_id)
