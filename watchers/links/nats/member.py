"""This hub as a member of a fleet. It dials out, and again whenever the connection is lost."""

import asyncio
import contextlib
import random
import secrets
from collections.abc import Callable, Mapping

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.machines.fleet_model import Links, Membership
from agent_hub.daemon.machines.link import Link, LinkDown
from agent_hub.watchers.links.nats.bucket import Bucket
from agent_hub.watchers.links.nats.connection import Connection, tls_context
from agent_hub.watchers.links.nats.credentials import parse_credentials
from agent_hub.watchers.links.nats.messenger import Messenger, Peer
from agent_hub.watchers.links.nats.publisher import NameTaken, Publisher
from agent_hub.watchers.links.nats.responder import Responder
from agent_hub.watchers.links.nats.roster import Roster

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 4.0
# After a server's restart, the hub that had the name gets it back before its namesake tries.
_NAMESAKE_PAUSE = 15.0
_FAREWELL_SECONDS = 1.0


class NatsMember:
    def __init__(
        self,
        membership: Membership,
        name: str,
        own_hub: Callable[[Access], Link],
        links: Links,
        clock: Clock,
    ) -> None:
        """`own_hub` gives a link to this hub that is held to an access. Raises Invalid."""
        self._credentials = parse_credentials(membership.credentials)
        if membership.ca is not None:
            self._credentials.ca = membership.ca
        if self._credentials.ca is not None:
            tls_context(self._credentials.ca)
        self.name = self._credentials.name or name
        self.watches = membership.watch and self._credentials.watch
        self._url, self._allowed = membership.url, membership.allowed()
        self._own_hub, self._clock = own_hub, clock
        self._roster = Roster(self.name, links, clock)
        self._last_epoch: str | None = None
        self._serving: tuple[Publisher, Responder] | None = None
        self._leaving = False

    async def run(self, report: Callable[[str | None], None]) -> None:
        """Stay in the fleet until cancelled. `report` gets each problem, or None once joined."""
        pause = _FIRST_PAUSE
        try:
            while True:
                started = self._clock.monotonic()
                # A task group that fails as it is cancelled drops the cancellation. This keeps it.
                (failure,) = await asyncio.gather(self._connect_once(report))
                self._roster.disconnect(str(failure))
                report(str(failure))
                if isinstance(failure, NameTaken):
                    await self._clock.sleep(_NAMESAKE_PAUSE)
                if self._clock.monotonic() - started > _LONGEST_PAUSE:
                    pause = _FIRST_PAUSE
                await self._clock.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE)
        finally:
            self._roster.disconnect("This hub is no longer connected to the fleet.")
            if self._leaving:
                await self._roster.forget_all()

    def allow(self, allowed: Mapping[str, Access]) -> None:
        self._allowed = dict(allowed)
        for part in self._serving or ():
            part.allow(self._allowed)

    def leave(self) -> None:
        self._leaving = True

    async def _connect_once(self, report: Callable[[str | None], None]) -> HubError:
        """Serve for as long as one connection lasts, and give the reason why it ended."""
        connection = Connection(self._url, self._credentials, self.name, self._clock)
        failure: HubError = LinkDown("The connection to the NATS server ended.")
        try:
            await connection.open()
            async with asyncio.TaskGroup() as group:
                group.create_task(connection.raise_on_failure(), name="fleet connection")
                group.create_task(self._serve(connection, group, report), name="fleet member")
        except* HubError as errors:
            failure = _first(errors)
        finally:
            serving, self._serving = self._serving, None
            if serving:
                serving[1].allow({})
                await self._say_farewell(serving[0])
            await connection.close()
        return failure

    async def _serve(
        self, connection: Connection, group: asyncio.TaskGroup, report: Callable[[str | None], None]
    ) -> None:
        clock, own = self._clock, Peer(self.name, secrets.token_hex(8))
        with connection.explaining():
            bucket = await Bucket.open(connection.client)
            messenger = Messenger(connection, own, clock)
            publisher = Publisher(connection, bucket, own, self._own_hub(Access.PRESENCE), clock)
            await publisher.take_name(messenger, self._last_epoch)
        self._last_epoch = own.epoch
        responder = Responder(messenger, publisher, self._own_hub, clock)
        self._serving = publisher, responder
        self.allow(self._allowed)
        group.create_task(responder.run(), name="fleet responder")
        await responder.listening.wait()
        group.create_task(publisher.run(), name="fleet publisher")
        await publisher.announced.wait()
        if self.watches:
            with connection.explaining():
                await self._roster.connect(connection, bucket, messenger)
            self.watches = connection.may_watch
        report(None)
        if self.watches:
            await self._roster.forget_silent(bucket.expiry_seconds)

    async def _say_farewell(self, publisher: Publisher) -> None:
        with contextlib.suppress(LinkDown, TimeoutError):
            async with deadline(self._clock, _FAREWELL_SECONDS):
                await (
                    publisher.withdraw() if self._leaving else publisher.send_pulse(stopped=True)
                )


def _first(errors: BaseExceptionGroup[HubError]) -> HubError:
    first = errors.exceptions[0]
    return _first(first) if isinstance(first, BaseExceptionGroup) else first
