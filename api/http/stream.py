"""The bus as server-sent events. Sending never waits: a client that falls behind is dropped."""

import asyncio
import contextlib
import secrets
from collections import deque
from collections.abc import Callable, Iterator

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.listeners import Listeners

MAX_CLIENTS = 256
# Frames are shared between queues, so all clients together hold little more than this.
QUEUE_BYTES = 2 * 1024 * 1024
REPLAY_BYTES = 1024 * 1024
HEARTBEAT_SECONDS = 15.0
# A write costs the same for one event as for fifty, so with many clients they are gathered.
_PAUSE_PER_CLIENT = 0.0002


class Subscription:
    """One client's queue of frames."""

    def __init__(self, on_overflow: Callable[[], None]) -> None:
        self._on_overflow = on_overflow
        self._frames: list[bytes] = []
        self._size = 0
        self._ready = asyncio.Event()
        self.closed = False

    def put(self, frame: bytes) -> None:
        if self.closed:
            return
        if self._size > QUEUE_BYTES:
            self._frames.clear()
            self.close()
            self._on_overflow()
            return
        self._frames.append(frame)
        self._size += len(frame)
        self._ready.set()

    async def take(self) -> bytes:
        """Wait for frames and return them all. Empty means that the stream is over."""
        while not self._frames and not self.closed:
            self._ready.clear()
            await self._ready.wait()
        frames, self._frames, self._size = self._frames, [], 0
        return b"".join(frames)

    def close(self) -> None:
        self.closed = True
        self._ready.set()


class EventStream:
    def __init__(self, bus: Bus, clock: Clock) -> None:
        self._clock = clock
        # Event ids start with this, so that one from an earlier run is never resumed.
        self._run = secrets.token_hex(4)
        self._count = 0
        self._replay: deque[bytes] = deque()
        self._replay_size = 0
        self._unsent: list[bytes] = []
        self._flushed_at = 0.0
        self._timer: Timer | None = None
        self._subscriptions: set[Subscription] = set()
        self._beside: set[Subscription] = set()
        self.on_clients: Listeners[[]] = Listeners()
        bus.subscribe(self._take)

    @property
    def clients(self) -> int:
        return len(self._subscriptions) + len(self._beside)

    def follow(self, bus: Bus) -> None:
        """Send the events of one more bus."""
        bus.subscribe(self._take)

    @contextlib.contextmanager
    def beside(self, subscription: Subscription) -> Iterator[None]:
        """Count a client that gets its frames elsewhere, and close it with the others."""
        self._require_room()
        self._beside.add(subscription)
        self.on_clients.notify()
        try:
            yield
        finally:
            self._beside.discard(subscription)
            self.on_clients.notify()

    def subscribe(
        self, last_id: str | None, snapshot: Callable[[], Event], on_overflow: Callable[[], None]
    ) -> Subscription:
        """Start with the events after `last_id` if all of them are at hand, else a snapshot."""
        self._require_room()
        self._flush()  # what is unsent is older than this client's snapshot
        subscription = Subscription(on_overflow)
        missed = self._missed(last_id)
        for frame in [self._frame(snapshot())] if missed is None else missed:
            subscription.put(frame)
        self._subscriptions.add(subscription)
        self.on_clients.notify()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self._subscriptions.discard(subscription)
        self.on_clients.notify()

    async def send_heartbeats(self) -> None:
        while True:
            await self._clock.sleep(HEARTBEAT_SECONDS)
            self._send(b": heartbeat\n\n")

    def close(self) -> None:
        self._flush()
        for subscription in self._subscriptions | self._beside:
            subscription.close()

    def _require_room(self) -> None:
        if self.clients >= MAX_CLIENTS:
            raise Unavailable(f"The event stream has {MAX_CLIENTS} clients, which is the limit.")

    def _take(self, event: Event) -> None:
        self._count += 1
        frame = self._frame(event)
        self._replay.append(frame)
        self._replay_size += len(frame)
        while self._replay_size > REPLAY_BYTES:
            self._replay_size -= len(self._replay.popleft())
        self._send(frame)

    def _send(self, frame: bytes) -> None:
        if not self._subscriptions:
            return
        self._unsent.append(frame)
        if self._timer is None:
            wait = self._flushed_at + self.clients * _PAUSE_PER_CLIENT - self._clock.monotonic()
            if wait > 0:
                self._timer = self._clock.call_later(wait, self._flush)
            else:
                self._flush()

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        frames, self._unsent, self._timer = b"".join(self._unsent), [], None
        if frames:
            self._flushed_at = self._clock.monotonic()
            for subscription in self._subscriptions:
                subscription.put(frames)

    def _missed(self, last_id: str | None) -> list[bytes] | None:
        run, _, number = (last_id or "").partition("-")
        if run != self._run or not number.isdecimal() or len(number) > 18:
            return None
        behind = self._count - int(number)
        if not 0 <= behind <= len(self._replay):
            return None
        return list(self._replay)[len(self._replay) - behind :]

    def _frame(self, event: Event) -> bytes:
        data = event.model_dump_json(by_alias=True)
        return (
            f"id: {self._run}-{self._count}\nevent: {event.event_name}\ndata: {data}\n\n".encode()
        )
