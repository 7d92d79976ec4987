"""The link to one other member.

Its events come from the bucket if the member shares only presence with this hub, and else from a
feed that the member sends to this hub alone. Either way its pulses show that it is alive.
"""

import asyncio
import contextlib
import secrets
from collections import deque
from collections.abc import AsyncGenerator

import msgspec

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import TooLarge
from agent_hub.daemon.machines.fleet_model import AttachedMachine, access_of
from agent_hub.daemon.machines.link import (
    MAX_EVENT_BYTES,
    MAX_REPLY_BYTES,
    SILENCE_SECONDS,
    LinkDown,
    LinkEvent,
    LinkReply,
    LinkRequest,
    NotSent,
    ReplyLost,
)
from agent_hub.watchers.links.nats.messenger import Envelope, Messenger, Peer
from agent_hub.watchers.links.nats.presence import MemberPresence
from agent_hub.watchers.links.nats.records import Named, Pulse, Reply, Request, pack, unpack
from agent_hub.watchers.links.nats.responder import MAX_REQUEST_BYTES, RENEW_SECONDS

_HEAD_BYTES = 1024
_MAX_WAITING_BYTES = 2 * MAX_EVENT_BYTES
# A feed that ends at once is not asked for again without a pause.
_FOLLOW_PAUSE_SECONDS = 0.1


class NatsLink:
    kind = "nats"

    def __init__(self, name: str, own_name: str, clock: Clock) -> None:
        self._name, self._own_name, self._clock = name, own_name, clock
        self._presence = MemberPresence()
        self._messenger: Messenger | None = None
        self.listed: AttachedMachine | None = None
        self._problem = ""
        self._pulse: Pulse | None = None
        self.heard_at = clock.monotonic()
        self._replies: dict[str, asyncio.Future[LinkReply]] = {}
        # The epoch and generation of the member whose events are being yielded.
        self._shown: tuple[str, int] | None = None
        self._feed: Envelope | None = None
        self._taken = 0
        self._renewed_at = 0.0
        self._greeted = False
        self._waiting: deque[LinkEvent] = deque()
        self._waiting_bytes = 0
        self._changed = asyncio.Event()

    async def events(self) -> AsyncGenerator[LinkEvent, None]:
        """Until the member is heard this waits, so that its return is seen at once."""
        yielded = False
        try:
            while True:
                self._changed.clear()
                if yielded and self._problem:
                    raise LinkDown(self._problem)
                if (current := self._current()) and current != self._shown:
                    await self._begin(current)
                elif self._waiting:
                    yielded = True
                    self._waiting_bytes -= len(self._waiting[0].data)
                    yield self._waiting.popleft()
                else:
                    await self._changed.wait()
        finally:
            await self._tell_feed("unfollow")
            self._reset()

    async def request(self, request: LinkRequest) -> LinkReply:
        if not (self._messenger and self._pulse and self._current()):
            raise NotSent(self._problem or f"{self._name} does not answer.")
        data = pack(Request(request.method, request.target, request.origin), request.body)
        if len(data) > MAX_REQUEST_BYTES:
            raise TooLarge(f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes.")
        envelope = Envelope(Peer(self._name, self._pulse.epoch), "request", secrets.token_hex(16))
        reply = self._replies[envelope.id] = asyncio.Future[LinkReply]()
        try:
            await self._messenger.send("ask", envelope, data)
            return await reply
        finally:
            del self._replies[envelope.id]
            if reply.done() and not reply.cancelled():
                reply.exception()  # It counts as seen, also when sending failed first.

    async def close(self) -> None:
        self.disconnect(f"{self._name} has left the fleet.")

    def connect(self, messenger: Messenger) -> None:
        self._messenger, self._presence = messenger, MemberPresence()

    def disconnect(self, problem: str) -> None:
        self._messenger = None
        self._lose(problem)

    async def ask_for(self, kind: str, epoch: str | None = None) -> None:
        """Ask the member for a `pulse` or a `hello`."""
        head = self._presence.head
        if epoch := epoch or (head.epoch if head else None):
            await self._tell(Envelope(Peer(self._name, epoch), kind))

    def take_value(self, key: str, value: bytes) -> None:
        event = self._presence.take(key, value)
        if event and event.name == "hello":
            self._changed.set()
            if not self._feed:
                self._reset()
        elif event and self._shown and not self._feed:
            self._queue(event)

    async def take_pulse(self, pulse: Pulse) -> None:
        head, last = self._presence.head, self._pulse
        if head is None or head.epoch != pulse.epoch:
            if not pulse.stopped:
                await self.ask_for("hello", pulse.epoch)
            return
        self.heard_at = self._clock.monotonic()
        if pulse.stopped:
            return self._lose(f"The hub on {self._name} has stopped.")
        if last and last.epoch != pulse.epoch:
            self._lose_replies(f"{self._name} has connected anew.")
        self._pulse, self._problem = pulse, ""
        self._changed.set()
        if self.listed and not self._shown:
            self.listed.retry_now()
        if self._greeted:
            self._queue(LinkEvent("pulse", msgspec.json.encode({"now": pulse.now})))
        if self._feed and self.heard_at - self._renewed_at > RENEW_SECONDS:
            self._renewed_at = self.heard_at
            await self._tell_feed("renew")

    def limit(self, envelope: Envelope) -> int:
        """Give the most bytes to take of a message. Only what was asked for is taken."""
        if envelope.kind == "reply" and envelope.id in self._replies:
            return MAX_REPLY_BYTES + _HEAD_BYTES
        followed = envelope.kind == "event" and self._feed and self._feed.id == envelope.id
        return MAX_EVENT_BYTES + _HEAD_BYTES if followed else 0

    def take_message(self, envelope: Envelope, data: bytes) -> None:
        if self._feed and self._feed.id == envelope.id:
            event = unpack(Named, data) if envelope.kind == "event" else None
            if not event or event[0].after != self._taken:
                self._reset()
            elif event[0].name:
                self._taken += 1
                self._queue(LinkEvent(event[0].name, event[1]))
        elif (waiting := self._replies.get(envelope.id)) and not waiting.done():
            if envelope.kind == "reply" and (reply := unpack(Reply, data)):
                waiting.set_result(LinkReply(reply[0].status, reply[1]))
            else:
                why = data[:200].decode(errors="replace")
                waiting.set_exception(ReplyLost(f"{self._name} gave no whole reply. {why}".strip()))

    def _current(self) -> tuple[str, int] | None:
        head, pulse = self._presence.head, self._pulse
        fresh = self._clock.monotonic() - self.heard_at < SILENCE_SECONDS
        alive = head and pulse and fresh and head.epoch == pulse.epoch
        return (head.epoch, head.generation) if head and alive else None

    async def _begin(self, current: tuple[str, int]) -> None:
        head, pulse = self._presence.head, self._pulse
        assert head and pulse
        self._reset()
        self._shown = current
        if access_of(head.allow, self._own_name).allows(Access.READ):
            self._feed = Envelope(Peer(self._name, head.epoch), "follow", secrets.token_hex(16))
            self._taken, now = 0, self._clock.monotonic()
            pause, self._renewed_at = self._renewed_at + _FOLLOW_PAUSE_SECONDS - now, now
            if pause > 0:
                await self._clock.sleep(pause)
            await self._tell_feed("follow")
        else:
            for event in self._presence.replay(pulse.now + self._clock.monotonic() - self.heard_at):
                self._queue(event)

    def _queue(self, event: LinkEvent) -> None:
        self._greeted = True
        self._waiting.append(event)
        self._waiting_bytes += len(event.data)
        self._changed.set()
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            self._reset()

    def _reset(self) -> None:
        """Have `events` start again with a hello."""
        self._shown, self._feed, self._greeted, self._waiting_bytes = None, None, False, 0
        self._waiting.clear()
        self._changed.set()

    def _lose(self, problem: str) -> None:
        self._pulse, self._problem = None, problem
        self._reset()
        self._lose_replies(problem)

    def _lose_replies(self, problem: str) -> None:
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_exception(ReplyLost(problem))

    async def _tell_feed(self, kind: str) -> None:
        if self._feed:
            await self._tell(self._feed._replace(kind=kind))

    async def _tell(self, envelope: Envelope) -> None:
        with contextlib.suppress(NotSent):  # A lost connection is reported by itself.
            if self._messenger:
                await self._messenger.send("ask", envelope)
