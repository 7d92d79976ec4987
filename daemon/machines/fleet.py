"""Joining and leaving a fleet, and changing what its members may do here."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.machines.fleet_model import (
    FleetStatus,
    Membership,
    SharingChange,
    without_credentials,
)

MembershipSource = Literal["command", "config", "environment"]

_JOIN_SECONDS = 20.0
_PLACES = {"config": "`fleet` in config.yaml", "environment": "the AGENT_HUB_FLEET_* variables"}


class Member(Protocol):
    """This hub's presence in a fleet."""

    name: str
    watches: bool

    async def run(self, report: Callable[[str | None], None]) -> None:
        """Stay in the fleet until cancelled. `report` gets each problem, or None once joined."""

    def allow(self, allowed: Mapping[str, Access]) -> None: ...

    def leave(self) -> None:
        """Make the end of `run` final, so that both sides forget each other."""


class MembershipStore(Protocol):
    def source(self) -> MembershipSource | None:
        """Tell where the membership is set, if there is one."""

    def load(self) -> Membership: ...

    def save(self, membership: Membership | None) -> None: ...


@dataclass
class _Joined:
    membership: Membership
    member: Member
    task: asyncio.Task[None]


class Fleet:
    def __init__(
        self,
        store: MembershipStore,
        make_member: Callable[[Membership], Member],
        supervisor: Supervisor,
        health: Health,
        clock: Clock,
    ) -> None:
        self._store, self._make_member = store, make_member
        self._supervisor, self._health, self._clock = supervisor, health, clock
        self._joined: _Joined | None = None
        self._problem: str | None = None
        self._reported = asyncio.Event()
        self._changing = asyncio.Lock()

    def start(self) -> None:
        """Join the fleet that is set. A mistake there shows in health, and the hub runs on."""
        try:
            if self._store.source():
                self._run(self._store.load())
        except HubError as error:
            self._report(str(error))

    async def stop(self) -> None:
        if self._joined:
            self._joined.task.cancel()
            await asyncio.wait([self._joined.task])

    def status(self) -> FleetStatus:
        if not (joined := self._joined):
            return FleetStatus(source=self._store.source(), problem=self._problem)
        return FleetStatus(
            url=without_credentials(joined.membership.url),
            name=joined.member.name,
            source=self._store.source(),
            connected=self._reported.is_set() and not self._problem,
            problem=self._problem,
            watch=joined.member.watches,
            share=joined.membership.share,
            share_with=joined.membership.share_with,
        )

    async def join(self, membership: Membership) -> FleetStatus:
        """Store the membership only once it has worked."""
        async with self._changing:
            self._require_own()
            if self._joined:
                server = without_credentials(self._joined.membership.url)
                raise Conflict(
                    f"This hub is in the fleet at {server}. Run `agent-hub machine leave` first."
                )
            self._run(membership)
            try:
                if not await wait_for_event(self._clock, self._reported, _JOIN_SECONDS):
                    raise Unavailable(
                        f"{without_credentials(membership.url)} did not answer in time."
                    )
                if self._problem:
                    raise Unavailable(self._problem)
                self._store.save(membership)
            except HubError:
                await self._end()
                raise
            return self.status()

    async def leave(self) -> FleetStatus:
        async with self._changing:
            self._require_own()
            if not (self._joined or self._store.source()):
                raise NotFound("This hub is in no fleet.")
            self._store.save(None)
            await self._end()
            return self.status()

    async def share(self, change: SharingChange) -> FleetStatus:
        async with self._changing:
            self._require_own()
            if not (joined := self._joined):
                raise NotFound("This hub is in no fleet. Join one with `agent-hub machine join`.")
            changed = joined.membership.model_copy(deep=True)
            if change.members:
                changed.share_with.update(dict.fromkeys(change.members, change.level))
            else:
                changed.share, changed.share_with = change.level, {}
            self._store.save(changed)
            joined.membership = changed
            joined.member.allow(changed.allowed())
            return self.status()

    def _run(self, membership: Membership) -> None:
        member = self._make_member(membership)
        self._reported.clear()
        task = self._supervisor.run("fleet member", lambda: member.run(self._report))
        self._joined = _Joined(membership, member, task)

    async def _end(self) -> None:
        if self._joined:
            self._joined.member.leave()
        await self.stop()
        self._joined = None
        self._report(None)

    def _report(self, problem: str | None) -> None:
        self._problem = problem
        self._health.problem("fleet", problem)
        self._reported.set()

    def _require_own(self) -> None:
        if place := _PLACES.get(self._store.source() or ""):
            raise Conflict(f"The fleet is set by {place}. Change it there, and restart the hub.")
