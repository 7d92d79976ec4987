"""The other machines of this hub: those that were added, and those that a fleet brings."""

import asyncio
import re
import secrets
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import MACHINE_NAME, Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.machines.action_log import ActionLog
from agent_hub.daemon.machines.link import Link
from agent_hub.daemon.machines.model import Machine, NewMachine, SshTarget
from agent_hub.daemon.machines.remote_events import RemoteEvents
from agent_hub.daemon.store.database import Database

if TYPE_CHECKING:
    from agent_hub.daemon.machines.remote import RemoteHub
    from agent_hub.daemon.machines.requests import RemoteActions

MAX_MACHINES = 2000


class Machines:
    """The modules that follow a remote hub are imported only with the first machine."""

    def __init__(
        self,
        settings: Settings,
        db: Database,
        clock: Clock,
        supervisor: Supervisor,
        health: Health,
        open_ssh: Callable[[str, SshTarget], Link],
    ) -> None:
        self.name, self._keep_seconds = settings.machine, settings.keep_finished_seconds
        # It is new at each start, so a copy of a home is never taken for the original.
        self.hub_id = secrets.token_hex(16)
        self._db, self._clock, self._supervisor = db, clock, supervisor
        self._health, self._open_ssh = health, open_ssh
        self.remote_events = RemoteEvents()
        self.log = ActionLog(db, clock, supervisor)
        self.remotes: dict[str, RemoteHub] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @cached_property
    def actions(self) -> "RemoteActions":
        from agent_hub.daemon.machines.requests import RemoteActions

        return RemoteActions(self._db, self._clock)

    def listed(self) -> list[Machine]:
        return [self.remotes[name].facts for name in sorted(self.remotes)]

    def shown(self) -> list["RemoteHub"]:
        """List each other hub once, however many links lead to it."""
        return [remote for remote in self.remotes.values() if remote.mirror.visible]

    def find(self, name: str) -> "RemoteHub | None":
        """Give the hub that a name means, or None for this one."""
        if remote := self.remotes.get(name := name.lower()):
            return self.remotes.get(remote.facts.same_as or name)
        if name == self.name:
            return None
        raise NotFound(_unknown(name))

    async def load(self) -> None:
        for name, ssh in await self._db.rows("SELECT name, ssh FROM machines ORDER BY rowid"):
            try:
                target = SshTarget.model_validate_json(ssh)
                self.attach(name, self._open_ssh(name, target), target)
            except (ValueError, Invalid, Conflict) as error:
                advice = f"{error} Remove it with `agent-hub machine remove {name}`."
                self._health.problem(f"machine {name}", advice)
        self._supervisor.spawn("dropping old replies", self.log.sweep())

    async def add(self, new: NewMachine) -> Machine:
        """Connect to a machine, and store it if that works. The same one again gets a new link."""
        before = self.remotes.get(new.name)
        old = before.ssh if before else None
        if old and old.destination == new.ssh.destination:
            await self.detach(new.name)
            try:
                return await self._add(new)
            except HubError:
                if new.name not in self.remotes:
                    self.attach(new.name, self._open_ssh(new.name, old), old)
                raise
        return await self._add(new)

    async def _add(self, new: NewMachine) -> Machine:
        remote = self.attach(new.name, self._open_ssh(new.name, new.ssh), new.ssh)
        try:
            await remote.tried.wait()
            if remote.facts.removed:
                raise Conflict(f"{new.name} was removed while it was being added.")
            if same_as := remote.facts.same_as:
                known = "this machine" if same_as == self.name else f"the machine {same_as}"
                raise Conflict(f"{new.ssh.destination} leads to the hub of {known}.")
            if not (remote.facts.reachable or new.keep):
                raise Unavailable(remote.facts.problem)
            await self._db.write(
                "INSERT OR REPLACE INTO machines VALUES (?, ?)",
                (new.name, new.ssh.model_dump_json()),
            )
        except Exception:
            if self.remotes.get(new.name) is remote:
                await self.detach(new.name)
            raise
        return remote.facts

    async def remove(self, name: str) -> Machine:
        """Forget a machine that was added. Nothing on it is touched."""
        remote = self.remotes.get(name := name.lower())
        if remote and remote.ssh is None:
            raise Conflict(f"{name} is a member of the fleet, and stays until it leaves.")
        stored = await self._db.write("DELETE FROM machines WHERE name = ? RETURNING name", (name,))
        if not (remote or stored):
            raise NotFound(_unknown(name))
        self._health.problem(f"machine {name}", None)
        await self.detach(name)
        return remote.facts if remote else Machine(name=name, link="ssh", removed=True)

    def attach(self, name: str, link: Link, ssh: SshTarget | None = None) -> "RemoteHub":
        """Follow a hub until `detach`. Raises Conflict if the name is taken."""
        from agent_hub.daemon.machines.remote import RemoteHub

        if not re.fullmatch(MACHINE_NAME, name):
            raise Invalid(f"{one_line(name, 80)!r} can't be the name of a machine.")
        if name == self.name:
            raise Conflict(f"{name} is this machine's own name (`machine` in config.yaml).")
        if name in self.remotes:
            raise Conflict(f"There is a machine named {name} already.")
        if len(self.remotes) >= MAX_MACHINES:
            raise Conflict(f"This hub has {MAX_MACHINES:,} machines, which is the limit.")
        remote = self.remotes[name] = RemoteHub(
            name,
            link,
            ssh,
            remote_events=self.remote_events,
            clock=self._clock,
            supervisor=self._supervisor,
            keep_seconds=self._keep_seconds,
            on_hello=self._find_duplicates,
        )
        self._tasks[name] = self._supervisor.run(f"machine {name}", remote.run)
        self.remote_events.bus.publish(remote.facts)
        return remote

    async def detach(self, name: str) -> None:
        if remote := self.remotes.pop(name, None):
            task = self._tasks.pop(name)
            task.cancel()
            remote.leave()
            self._find_duplicates(remote)
            await asyncio.wait([task])
            await remote.link.close()

    def retry_all(self) -> None:
        for remote in self.remotes.values():
            remote.retry_now()

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await asyncio.gather(*(remote.link.close() for remote in self.remotes.values()))

    def _find_duplicates(self, changed: "RemoteHub") -> None:
        """Hide each hub that is this one, or that an earlier SSH link leads to.

        A fleet's member hides no other, as it could copy the other's id.
        """
        added = [remote for remote in self.remotes.values() if remote.ssh]
        for remote in self.remotes.values() if changed.ssh else [changed]:
            if remote.hub_ids and not remote.facts.removed:
                earlier = added[: added.index(remote)] if remote.ssh else added
                twin = next((each.name for each in earlier if _is_same(each, remote)), None)
                remote.show_as(self.name if self.hub_id in remote.hub_ids else twin)


def _is_same(one: "RemoteHub", other: "RemoteHub") -> bool:
    """After a restart, one link learns the hub's new id before the other."""
    return bool(one.hub_ids) and (
        one.hub_ids[-1] in other.hub_ids or other.hub_ids[-1] in one.hub_ids
    )


def _unknown(name: str) -> str:
    return f"No machine is named {one_line(name, 80)}. `agent-hub machine list` lists them."
