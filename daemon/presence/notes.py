"""What other features know of a session, which its Agent shows beside the evidence."""

from typing import TypedDict, Unpack

from agent_hub.daemon.presence.agent import Collision, LineCount
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.registry import SessionRegistry


class Notes(TypedDict, total=False):
    """A value that is None, empty or false takes the note back. A cost of 0.0 stays."""

    task: str | None
    role: str | None
    collisions: list[Collision] | None
    lines: LineCount | None
    # The request that an answer would go to, where several are open.
    activity: str | None
    has_transcript: bool | None
    cost_usd: float | None
    unpriced: list[str] | None
    queued_prompts: int
    unsent_prompts: int
    # Why it ended. It shows once the session has finished.
    reason: str | None
    # Its process exits after each turn, so the turn stays `unseen` past the session's end.
    hosted: bool | None


class SessionNotes:
    def __init__(self, registry: SessionRegistry) -> None:
        self._registry = registry
        self._notes: dict[str, dict[str, object]] = {}

    def annotate(self, session_id: str, **notes: Unpack[Notes]) -> None:
        session = self._registry.find(session_id)
        session_id = session.identity.session_id if session else session_id
        merged = {**self._notes.pop(session_id, {}), **notes}
        if kept := {name: value for name, value in merged.items() if value or type(value) is float}:
            self._notes[session_id] = kept
        if session:
            self._registry.mark_stale(session)

    def report_window(self, session_id: str, tokens: int) -> None:
        """Take the context window as the agent's runtime reported it."""
        if session := self._registry.find(session_id):
            session.reported_window = (None, tokens)
            self._registry.mark_stale(session)

    def is_hosted(self, session_id: str) -> bool:
        return "hosted" in self._notes.get(session_id, ())

    def fields(self, identity: Identity, *, live: bool) -> dict[str, object]:
        """Give the Agent's fields that the notes set."""
        notes: dict[str, object] = {"task": None, "collisions": []}
        notes |= {"queued_prompts": 0, "unsent_prompts": 0}
        for name in (*identity.aliases, identity.session_id):
            notes |= self._notes.get(name, {})
        return {k: v for k, v in notes.items() if k != "hosted" and not (live and k == "reason")}
