"""The stream of changes. Publishing never waits: a client that falls behind is dropped."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.listeners import Listeners

MAX_CLIENTS = 256
# Frames are shared between queues, so all clients together hold little more than this.
QUEUE_BYTES = 2 * 1024 * 1024
REPLAY_BYTES = 1024 * 1024
# A write costs the same for one event as for fifty, so with many clients they are gathered.
_PAUSE_PER_CLIENT = 0.0002
_encode = json.JSONEncoder(separators=(",", ":")).encode

Data = BaseModel | Mapping[str, Any]


class Subscription:
    """One client's queue of SSE frames."""

    def __init__(self, on_overflow: Callable[[], None]) -> None:
        self._on_overflow = on_overflow
        self._frames: list[bytes] = []
        self._size = 0
        self._ready = asyncio.Event()
        self.closed = False
        # Sends frames past the queue, if the client is ready for them, and tells whether it did.
        self.send_now: Callable[[bytes], bool] = lambda _: False

    def put(self, frame: bytes) -> None:
        if self.closed or (not self._frames and self.send_now(frame)):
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


class Bus:
    def __init__(self) -> None:
        # Event ids start with this, so that one from an earlier run is never resumed.
        self._run = secrets.token_hex(4)
        self._count = 0
        self._replay: deque[bytes] = deque()
        self._replay_size = 0
        self._unsent: list[bytes] = []
        self._flushed_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._subscriptions: set[Subscription] = set()
        self.on_clients: Listeners[[]] = Listeners()

    @property
    def clients(self) -> int:
        return len(self._subscriptions)

    def publish(self, kind: str, data: Data) -> None:
        """Send an event to every client. Call it only once what it tells of is stored."""
        self._count += 1
        frame = self._frame(kind, data)
        self._replay.append(frame)
        self._replay_size += len(frame)
        while self._replay_size > REPLAY_BYTES:
            self._replay_size -= len(self._replay.popleft())
        self._send(frame)

    def subscribe(
        self, last_id: str | None, snapshot: Callable[[], Data], on_overflow: Callable[[], None]
    ) -> Subscription:
        """Start with the events after `last_id` if all of them are at hand, else a snapshot."""
        if self.clients >= MAX_CLIENTS:
            raise Unavailable(f"The event stream has {MAX_CLIENTS} clients, which is the limit.")
        self._flush()  # what is unsent is older than this client's snapshot
        subscription = Subscription(on_overflow)
        missed = self._missed(last_id)
        for frame in [self._frame("snapshot", snapshot())] if missed is None else missed:
            subscription.put(frame)
        self._subscriptions.add(subscription)
        self.on_clients.notify()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self._subscriptions.discard(subscription)
        self.on_clients.notify()

    def hurry(self) -> None:
        """Send what is gathered now if its time has come, ahead of the loop's other work."""
        if self._unsent and asyncio.get_running_loop().time() >= self._due():
            self._flush()

    def heartbeat(self) -> None:
        self._send(b": heartbeat\n\n")

    def close(self) -> None:
        self._flush()
        for subscription in self._subscriptions:
            subscription.close()

    def _send(self, frame: bytes) -> None:
        if self._subscriptions:
            self._unsent.append(frame)
            if len(self._unsent) == 1:
                self._timer = asyncio.get_running_loop().call_at(self._due(), self._flush)

    def _due(self) -> float:
        return self._flushed_at + self.clients * _PAUSE_PER_CLIENT

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            frames, self._unsent, self._timer = b"".join(self._unsent), [], None
            self._flushed_at = asyncio.get_running_loop().time()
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

    def _frame(self, kind: str, data: Data) -> bytes:
        line = data.model_dump_json(by_alias=True) if isinstance(data, BaseModel) else _encode(data)
        return f"id: {self._run}-{self._count}\nevent: {kind}\ndata: {line}\n\n".encode()
