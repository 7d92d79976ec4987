"""The other members: gives each one a link, passes on what it sends, and forgets those gone."""

import logging
import re

from nats.aio.msg import Msg

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.settings import MACHINE_NAME
from agent_hub.daemon.machines.fleet_model import Links
from agent_hub.watchers.links.nats import subjects
from agent_hub.watchers.links.nats.bucket import Bucket
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.link import NatsLink
from agent_hub.watchers.links.nats.messenger import Envelope, Messenger
from agent_hub.watchers.links.nats.records import Pulse, unpack

MAX_MEMBERS = 1000
_NAME = re.compile(MACHINE_NAME)
log = logging.getLogger(__name__)


class Roster:
    """It outlives a connection, so that members stay listed while the server is away."""

    def __init__(self, own_name: str, links: Links, clock: Clock) -> None:
        self._own_name, self._links, self._clock = own_name, links, clock
        self._members: dict[str, NatsLink] = {}
        self._messenger: Messenger | None = None
        # What arrives while the bucket is being read. It is newer, so it is applied afterwards.
        self._early: list[tuple[str, bytes]] | None = None

    async def connect(self, connection: Connection, bucket: Bucket, messenger: Messenger) -> None:
        client, self._early = connection.client, []
        await client.subscribe(subjects.pulse("*"), cb=self._on_pulse)
        # A refusal comes before this answer. The client's `flush` can overtake the subscription.
        await bucket.get(f"{self._own_name}.{subjects.HELLO_KEY}")
        if not connection.may_watch:
            return
        await client.subscribe(subjects.presence("*"), cb=self._on_value)
        await messenger.listen("reply", self._limit, self._on_message)
        values = await bucket.read_all()
        self._messenger = messenger
        for link in self._members.values():
            link.connect(messenger)
        for batch in (values, self._early):
            for key, value in batch:
                await self._take_value(key, value)
        self._early = None
        for link in list(self._members.values()):
            await link.ask_for("pulse")

    def disconnect(self, problem: str) -> None:
        self._messenger = None
        for link in self._members.values():
            link.disconnect(problem)

    async def forget_silent(self, expiry_seconds: float) -> None:
        """Forget the members whose keys have expired. The bucket does not announce that."""
        while True:
            await self._clock.sleep(expiry_seconds / 3)
            oldest = self._clock.monotonic() - expiry_seconds
            for name in [name for name, link in self._members.items() if link.heard_at < oldest]:
                await self._forget(name)

    async def forget_all(self) -> None:
        for name in list(self._members):
            await self._forget(name)

    async def _on_value(self, message: Msg) -> None:
        key = message.subject.split(".", 2)[2]
        if self._early is None:
            await self._take_value(key, message.data)
        else:
            self._early.append((key, message.data))

    async def _take_value(self, key: str, value: bytes) -> None:
        name, _, key = key.partition(".")
        if key == subjects.HELLO_KEY and not value:
            return await self._forget(name)
        link = self._member(name) if key == subjects.HELLO_KEY else self._members.get(name)
        if link:
            link.take_value(key, value)
            if key == subjects.HELLO_KEY and not link.listed:
                self._list(name, link)

    async def _on_pulse(self, message: Msg) -> None:
        found = unpack(Pulse, message.data) if self._early is None else None
        if not found:
            return
        name = message.subject.rpartition(".")[2]
        if link := self._members.get(name) if found[0].stopped else self._member(name):
            await link.take_pulse(found[0])

    def _limit(self, envelope: Envelope) -> int:
        link = self._members.get(envelope.peer.name)
        return link.limit(envelope) if link else 0

    async def _on_message(self, envelope: Envelope, data: bytes) -> None:
        if link := self._members.get(envelope.peer.name):
            link.take_message(envelope, data)

    def _member(self, name: str) -> NatsLink | None:
        if name in self._members:
            return self._members[name]
        full = len(self._members) >= MAX_MEMBERS
        if full or not self._messenger or name == self._own_name or not _NAME.fullmatch(name):
            return None
        link = self._members[name] = NatsLink(name, self._own_name, self._clock)
        link.connect(self._messenger)
        return link

    def _list(self, name: str, link: NatsLink) -> None:
        """A member whose name another machine has here is tried again at its next hello."""
        try:
            link.listed = self._links.attach(name, link)
        except Conflict as error:
            log.warning("The fleet's member %s is not shown: %s", name, error)

    async def _forget(self, name: str) -> None:
        if (link := self._members.pop(name, None)) and link.listed:
            await self._links.detach(name)
