"""Writes this hub's presence to the bucket, sends its pulses, and holds its name."""

import asyncio
import contextlib
import hashlib
from collections.abc import Mapping

import msgspec
from nats.aio.msg import Msg

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.machines.link import PULSE_SECONDS, Link, LinkDown, LinkEvent
from agent_hub.watchers.links.nats import subjects
from agent_hub.watchers.links.nats.bucket import Bucket
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.messenger import Envelope, Messenger, Peer
from agent_hub.watchers.links.nats.records import Pulse, Stored, pack, pack_stored, unpack

# How long a hub that wrote under our name has to show that it is still there.
_PROBE_SECONDS = 1.0
# Others can ask for a new hello, but not more often than this.
_HELLO_PAUSE_SECONDS = 0.1
_WRITES_AT_ONCE = 100


class NameTaken(LinkDown):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Another hub is in this fleet under the name {name}. Give this one a name of its "
            "own with the setting `machine`, or credentials of its own."
        )


class _Session(msgspec.Struct):
    session_id: str


class Publisher:
    def __init__(
        self, connection: Connection, bucket: Bucket, own: Peer, feed: Link, clock: Clock
    ) -> None:
        self._connection, self._bucket, self._own = connection, bucket, own
        self._feed, self._clock = feed, clock
        self._hello_key = f"{own.name}.{subjects.HELLO_KEY}"
        self._head = Stored(own.epoch)
        self._claim: int | None = None
        # Only the newest value of a key waits, so a slow server costs no more memory.
        self._unwritten: dict[str, bytes] = {}
        self._changed, self._hello_due = asyncio.Event(), asyncio.Event()
        self._namesake_heard = asyncio.Event()
        self.announced = asyncio.Event()

    async def take_name(self, messenger: Messenger, last_epoch: str | None) -> None:
        """Raise NameTaken if the hub that last wrote under this name still answers."""
        await self._connection.client.subscribe(
            subjects.pulse(self._own.name), cb=self._on_namesake
        )
        entry = await self._bucket.get(self._hello_key)
        found = unpack(Stored, entry.value or b"") if entry else None
        if found and found[0].epoch != last_epoch:
            await messenger.send("ask", Envelope(Peer(self._own.name, found[0].epoch), "pulse"))
            if await wait_for_event(self._clock, self._namesake_heard, _PROBE_SECONDS):
                raise NameTaken(self._own.name)

    def allow(self, allowed: Mapping[str, Access]) -> None:
        self._head = Stored(self._own.epoch, dict(allowed), self._head.generation + 1)
        self.renew_hello()

    def renew_hello(self) -> None:
        self._hello_due.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._write(), name="fleet writes")
            group.create_task(self._pulse(), name="fleet pulses")
            while True:
                # A new feed starts with a hello.
                self._hello_due.clear()
                reading = group.create_task(self._read_feed(), name="fleet presence")
                await self._clock.sleep(_HELLO_PAUSE_SECONDS)
                await self.announced.wait()
                await wait_for_event(self._clock, self._hello_due, self._bucket.expiry_seconds / 3)
                reading.cancel()

    async def send_pulse(self, *, stopped: bool = False) -> None:
        if self._claim is not None:
            pulse = Pulse(self._own.epoch, self._claim, self._clock.now(), stopped)
            with self._connection.explaining():
                await self._connection.client.publish(subjects.pulse(self._own.name), pack(pulse))

    async def withdraw(self) -> None:
        """Have the others forget this hub at once."""
        if self._claim is not None:
            with self._connection.explaining():
                await self._bucket.values.delete(self._hello_key)

    async def _read_feed(self) -> None:
        async with contextlib.aclosing(self._feed.events()) as events:
            async for event in events:
                self._keep(event)

    async def _pulse(self) -> None:
        while True:
            await self._clock.sleep(PULSE_SECONDS)
            await self.send_pulse()

    def _keep(self, event: LinkEvent) -> None:
        if event.name == "hello":
            self._unwritten = {self._hello_key: pack_stored(self._head, event.data)}
        elif event.name == "agent":
            session = msgspec.json.decode(event.data, type=_Session).session_id
            key = f"{self._own.name}.{hashlib.sha256(session.encode()).hexdigest()[:24]}"
            self._unwritten[key] = pack_stored(Stored(self._own.epoch), event.data)
        self._changed.set()

    async def _write(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            while keys := list(self._unwritten)[:_WRITES_AT_ONCE]:
                puts = [self._bucket.values.put(key, self._unwritten.pop(key)) for key in keys]
                with self._connection.explaining():
                    revisions = await asyncio.gather(*puts)
                if keys[0] == self._hello_key:
                    self._claim = self._claim or revisions[0]
                    await self.send_pulse()
                    self.announced.set()

    async def _on_namesake(self, message: Msg) -> None:
        """Two hubs took the name at once, or one took it while the other was stalled."""
        found = unpack(Pulse, message.data)
        if not found or found[0].stopped or found[0].epoch == self._own.epoch:
            return
        self._namesake_heard.set()
        if self._claim is None:
            return
        if found[0].claim < self._claim:
            self._claim = None
            self._connection.fail(NameTaken(self._own.name))
        else:
            self.renew_hello()
