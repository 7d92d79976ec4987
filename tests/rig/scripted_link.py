"""A link whose other end a test plays, and a hub's machines on a fake clock."""

import asyncio
import contextlib
import json

from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.machines.link import LinkDown, LinkEvent
from agent_hub.daemon.machines.model import SshTarget
from agent_hub.daemon.machines.service import Machines
from agent_hub.daemon.store.database import open_database
from tests.rig.clock import FakeClock


def agent(id="ses-1", lifecycle="working", since=1_800_000_000.0, **fields):
    facts = {"session_id": id, "agent": "claude", "lifecycle": lifecycle, "since": since}
    return facts | {"reason": "It says so", "can": ["send", "stop"]} | fields


def question(id="q1", **fields):
    return {"id": id, "session_id": "ses-1", "agent": "claude", "asked_at": 1.8e9} | fields


class ScriptedLink:
    """`serve` answers its requests. `skew` is how far its clock is ahead."""

    kind = "scripted"

    def __init__(self, clock, skew=0):
        self.clock, self.skew = clock, skew
        self.connections, self.requests, self.closed, self.serve = 0, [], False, None
        self._events = asyncio.Queue()

    async def events(self):
        self.connections += 1
        while event := await self._events.get():
            yield event
        raise LinkDown("The cable is out.")

    async def request(self, request):
        self.requests.append(request)
        return await self.serve(request)

    async def close(self):
        self.closed = True

    async def send(self, name, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self._events.put_nowait(LinkEvent(name, data))
        await self.clock.advance()

    async def hello(self, *agents, hub="one", access="control", **fields):
        facts = {"hub": hub, "version": "9", "now": self.clock.now() + self.skew, "access": access}
        await self.send("hello", facts | {"agents": agents} | fields)

    async def pulse(self):
        await self.send("pulse", {"now": self.clock.now() + self.skew})

    async def live_for(self, seconds):
        for _ in range(seconds // 3):
            await self.clock.advance(3)
            await self.pulse()

    async def cut(self):
        self._events.put_nowait(None)
        await self.clock.advance()


class Desk:
    """The machines of a hub named laptop. `events` and `changes` fill with what it announces."""

    def __init__(self, db, group):
        self.db, self.clock, health = db, FakeClock(), Health()
        self.supervisor = Supervisor(group, health, self.clock)
        settings = Settings(machine="laptop")
        self.machines = Machines(settings, db, self.clock, self.supervisor, health, None)
        self.events, self.changes, self.vanishings = [], [], []
        self.machines.remote_events.bus.subscribe(self.events.append)
        self.machines.remote_events.on_change(lambda *pair: self.changes.append(pair))
        self.machines.remote_events.on_vanished(lambda: self.vanishings.append(self.clock.now()))

    def attach(self, name="devbox", *, ssh=True, skew=0):
        link = ScriptedLink(self.clock, skew)
        target = SshTarget(destination=name) if ssh else None
        return link, self.machines.attach(name, link, target)

    def agents(self):
        return {a.session_id: a for each in self.machines.shown() for a in each.mirror.agents()}


@contextlib.asynccontextmanager
async def open_desk(folder):
    async with open_database(folder / "hub.db") as db, asyncio.TaskGroup() as group:
        desk = Desk(db, group)
        try:
            yield desk
        finally:
            desk.supervisor.stop()
