"""Messages between two members. One that is too large for NATS travels in parts.

The receiver confirms each part before the next is sent. So a large reply never fills the server's
buffer for a slow member, and pulses pass between its parts.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from nats.aio.msg import Msg

from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.settings import MACHINE_NAME
from agent_hub.daemon.machines.link import LinkDown, NotSent
from agent_hub.watchers.links.nats import subjects
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.subjects import Side

PART_BYTES = 256 * 1024
_CONFIRM_SECONDS = 10.0
_UNFINISHED_PER_MEMBER = 16
_OTHER_SIDE: dict[Side, Side] = {"ask": "reply", "reply": "ask"}
_SUBJECT = re.compile(
    rf"hub\.\w+\.[^.]+\.(?P<name>{MACHINE_NAME})\.\w+\.(?P<epoch>[0-9a-f]{{16}})"
    r"\.(?P<kind>[a-z]{1,16})\.(?P<id>[0-9a-f]{1,32})\.(?P<part>[0-9]{1,6})\.(?P<parts>[0-9]{1,6})"
)


class Peer(NamedTuple):
    name: str
    epoch: str


class Envelope(NamedTuple):
    """`peer` is the other end. A reply has the id of its request."""

    peer: Peer
    kind: str
    id: str = "0"


@dataclass
class _Unfinished:
    touched_at: float
    size: int = 0
    parts: list[bytes] = field(default_factory=list)


class Messenger:
    def __init__(self, connection: Connection, own: Peer, clock: Clock) -> None:
        self._connection, self._own, self._clock = connection, own, clock
        self._confirmed: dict[tuple[Side, Peer, str], asyncio.Event] = {}
        self._unfinished: dict[str, dict[Envelope, _Unfinished]] = {}

    async def listen(
        self,
        side: Side,
        limit: Callable[[Envelope], int],
        take: Callable[[Envelope, bytes], Awaitable[None]],
    ) -> None:
        """Hand each whole message to `take`. One that grows past its `limit` is dropped."""

        async def receive(message: Msg) -> None:
            if not (found := _SUBJECT.fullmatch(message.subject)):
                return
            peer = Peer(found["name"], found["epoch"])
            envelope = Envelope(peer, found["kind"], found["id"])
            part, parts = int(found["part"]), int(found["parts"])
            if envelope.kind == "confirm":
                if waiting := self._confirmed.get((side, peer, envelope.id)):
                    waiting.set()
            elif parts == 1:
                await take(envelope, message.data)
            elif held := self._add_part(envelope, part, message.data, limit(envelope)):
                if part < parts:
                    await self.send(_OTHER_SIDE[side], envelope._replace(kind="confirm"))
                else:
                    del self._unfinished[peer.name][envelope]
                    await take(envelope, b"".join(held))

        subject = subjects.message(side, self._own.name, "*", f"{self._own.epoch}.>")
        with self._connection.explaining():
            await self._connection.client.subscribe(subject, cb=receive)

    async def send(self, side: Side, envelope: Envelope, data: bytes = b"") -> None:
        """Raises NotSent unless the last part has left."""
        client, peer = self._connection.client, envelope.peer
        size = min(PART_BYTES, client.max_payload)
        parts = max(-(-len(data) // size), 1)
        details = f"{peer.epoch}.{self._own.epoch}.{envelope.kind}.{envelope.id}"
        subject = subjects.message(side, peer.name, self._own.name, details)
        key = (_OTHER_SIDE[side], peer, envelope.id)
        for part in range(1, parts):
            confirmed = self._confirmed[key] = asyncio.Event()
            try:
                await self._publish(
                    f"{subject}.{part}.{parts}", data[(part - 1) * size : part * size]
                )
                if not await wait_for_event(self._clock, confirmed, _CONFIRM_SECONDS):
                    raise NotSent(f"{peer.name} stopped taking a large message.")
            finally:
                self._confirmed.pop(key, None)
        await self._publish(f"{subject}.{parts}.{parts}", data[(parts - 1) * size :])

    async def _publish(self, subject: str, data: bytes) -> None:
        try:
            with self._connection.explaining():
                await self._connection.client.publish(subject, data)
        except LinkDown as error:
            raise NotSent(str(error)) from None

    def _add_part(self, envelope: Envelope, part: int, data: bytes, limit: int) -> list[bytes]:
        """Give the parts so far, or none if the message is dropped."""
        now = self._clock.monotonic()
        if part == 1:
            self._drop_unfinished(before=now - 2 * _CONFIRM_SECONDS)
        held = self._unfinished.setdefault(envelope.peer.name, {})
        message = held.pop(envelope, None) or _Unfinished(now)
        message.parts.append(data)
        message.size, message.touched_at = message.size + len(data), now
        crowded = len(held) >= _UNFINISHED_PER_MEMBER and envelope.kind == "request"
        if crowded or part != len(message.parts) or message.size > limit:
            return []
        held[envelope] = message
        return message.parts

    def _drop_unfinished(self, before: float) -> None:
        self._unfinished = {
            name: fresh
            for name, held in self._unfinished.items()
            if (fresh := {key: each for key, each in held.items() if each.touched_at >= before})
        }
