"""Serves other members, each with the access that this hub's owner has given it."""

import asyncio
import contextlib
import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, Timer, deadline
from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.daemon.machines.fleet_model import access_of
from agent_hub.daemon.machines.link import (
    Link,
    LinkDown,
    LinkEvent,
    LinkReply,
    LinkRequest,
    NotSent,
)
from agent_hub.watchers.links.nats.messenger import PART_BYTES, Envelope, Messenger
from agent_hub.watchers.links.nats.publisher import Publisher
from agent_hub.watchers.links.nats.records import Named, Reply, Request, pack, unpack

MAX_REQUEST_BYTES = 8 * 1024 * 1024
# A member that follows our events asks again this often. Without that, its feed ends.
RENEW_SECONDS = 60.0
_REQUESTS_PER_MEMBER = 32
_REQUEST_SECONDS = 900.0


@dataclass
class _Follower:
    envelope: Envelope
    task: asyncio.Task[None] = field(init=False)
    lease: Timer = field(init=False)
    sent: int = 0


class Responder:
    def __init__(
        self,
        messenger: Messenger,
        publisher: Publisher,
        own_hub: Callable[[Access], Link],
        clock: Clock,
    ) -> None:
        self._messenger, self._publisher, self._own_hub = messenger, publisher, own_hub
        self._clock = clock
        self._group: asyncio.TaskGroup | None = None
        self.listening = asyncio.Event()
        self._allowed: Mapping[str, Access] = {}
        self._followers: dict[str, _Follower] = {}
        self._running: Counter[str] = Counter()

    async def run(self) -> None:
        """Serve until cancelled. What arrives after that is passed over."""
        async with asyncio.TaskGroup() as self._group:
            try:
                await self._messenger.listen("ask", self._limit, self._take)
                self.listening.set()
                await asyncio.Future()
            finally:
                self._group = None

    def allow(self, allowed: Mapping[str, Access]) -> None:
        """End every feed. Followers see the change in the bucket, and ask again."""
        self._allowed = allowed
        for name in list(self._followers):
            self._drop(name)

    def _limit(self, envelope: Envelope) -> int:
        if envelope.kind != "request":
            return 0
        reads = access_of(self._allowed, envelope.peer.name).allows(Access.READ)
        return MAX_REQUEST_BYTES if reads else PART_BYTES

    async def _take(self, envelope: Envelope, data: bytes) -> None:
        if not self._group:
            return
        name = envelope.peer.name
        follower = self._followers.get(name)
        known = follower is not None and follower.envelope[::2] == envelope[::2]
        match envelope.kind:
            case "pulse":
                await self._publisher.send_pulse()
            case "hello":
                self._publisher.renew_hello()
            case "follow":
                self._drop(name)
                new = self._followers[name] = _Follower(envelope)
                new.task = self._group.create_task(self._feed(new), name=f"feed for {name}")
                new.lease = self._lease(new.task)
            case "renew" if follower and known and not follower.task.done():
                follower.lease.cancel()
                follower.lease = self._lease(follower.task)
                await self._send_event(follower, LinkEvent("", b""))
            case "renew":
                await self._messenger.send("reply", envelope._replace(kind="end"))
            case "unfollow" if known:
                self._drop(name)
            case "request" if self._running[name] >= _REQUESTS_PER_MEMBER:
                busy = Unavailable(f"The hub already has {_REQUESTS_PER_MEMBER} of your requests.")
                await self._reply(envelope, _refusal(busy))
            case "request" if found := unpack(Request, data):
                head, body = found
                request = LinkRequest(head.method, head.target, body, head.origin)
                self._running[name] += 1
                self._group.create_task(self._answer(envelope, request), name=f"request of {name}")

    async def _answer(self, envelope: Envelope, request: LinkRequest) -> None:
        name = envelope.peer.name
        try:
            try:
                async with deadline(self._clock, _REQUEST_SECONDS):
                    reply = await self._own_hub(access_of(self._allowed, name)).request(request)
            except NotSent as error:
                reply = _refusal(error)
            except (LinkDown, TimeoutError) as error:
                lost = envelope._replace(kind="lost")
                await self._messenger.send("reply", lost, str(error).encode())
                return
            await self._reply(envelope, reply)
        except LinkDown:
            pass  # The member that asked is gone, or finds by its own deadline that no reply came.
        finally:
            self._running -= Counter([name])

    async def _reply(self, envelope: Envelope, reply: LinkReply) -> None:
        data = pack(Reply(reply.status), reply.body)
        await self._messenger.send("reply", envelope._replace(kind="reply"), data)

    async def _feed(self, follower: _Follower) -> None:
        envelope = follower.envelope
        link = self._own_hub(access_of(self._allowed, envelope.peer.name))
        try:
            with contextlib.suppress(LinkDown):
                async with contextlib.aclosing(link.events()) as events:
                    async for event in events:
                        if event.name:
                            await self._send_event(follower, event)
                            follower.sent += 1
        finally:
            with contextlib.suppress(LinkDown):
                await self._messenger.send("reply", envelope._replace(kind="end"))

    async def _send_event(self, follower: _Follower, event: LinkEvent) -> None:
        data = pack(Named(event.name, follower.sent), event.data)
        await self._messenger.send("reply", follower.envelope._replace(kind="event"), data)

    def _lease(self, task: asyncio.Task[None]) -> Timer:
        return self._clock.call_later(3 * RENEW_SECONDS, task.cancel)

    def _drop(self, name: str) -> None:
        if follower := self._followers.pop(name, None):
            follower.lease.cancel()
            follower.task.cancel()


def _refusal(error: HubError) -> LinkReply:
    body = {"error": {"category": error.category, "message": str(error)}}
    return LinkReply(error.status, json.dumps(body).encode())
