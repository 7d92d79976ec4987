"""What the bucket holds of one other member: its hello, and the agents that changed since."""

import msgspec

from agent_hub.daemon.machines.link import MAX_EVENT_BYTES, LinkEvent
from agent_hub.watchers.links.nats import subjects
from agent_hub.watchers.links.nats.records import Stored, unpack_stored

_MAX_BYTES = MAX_EVENT_BYTES // 2
_BYTES_PER_KEY = 200


class MemberPresence:
    def __init__(self) -> None:
        self.head: Stored | None = None
        self._hello = b""
        self._agents: dict[str, bytes] = {}
        self._size = 0

    def take(self, key: str, value: bytes) -> LinkEvent | None:
        """Keep a value, and give the event that it holds. One that is not valid is passed over."""
        if not (found := unpack_stored(value)):
            return None
        head, body = found
        if key == subjects.HELLO_KEY:
            self.head, self._hello, self._agents, self._size = head, body, {}, 0
            return LinkEvent("hello", body)
        if not self.head or head.epoch != self.head.epoch:
            return None
        before = self._agents.pop(key, None)
        self._size += len(body) + (_BYTES_PER_KEY if before is None else -len(before))
        self._agents[key] = body
        if self._size > _MAX_BYTES:
            # The member's next pulse finds no hello, so a new one is asked for.
            self.head, self._agents = None, {}
        return LinkEvent("agent", body)

    def replay(self, now: float) -> list[LinkEvent]:
        """Give the hello and the later changes. The hello gets the member's present time."""
        try:
            fields = msgspec.json.decode(self._hello, type=dict[str, msgspec.Raw])
            hello = msgspec.json.encode({**fields, "now": now})
        except (ValueError, RecursionError):
            hello = b"{}"  # The core reports a hello that is not valid.
        changes = (LinkEvent("agent", data) for data in self._agents.values())
        return [LinkEvent("hello", hello), *changes]
