"""Members of a fleet that share one process: the real NATS link, over a scripted hub."""

import asyncio
import contextlib
import json
import time

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.machines.fleet_model import Membership
from agent_hub.daemon.machines.link import LinkEvent, LinkReply
from agent_hub.watchers.links.nats.member import NatsMember


async def until(check, seconds=30):
    async with asyncio.timeout(seconds):
        while not (result := check()):
            await asyncio.sleep(0.01)
    return result


class _OwnHub:
    def __init__(self, member, access):
        self._member, self._access = member, access

    async def events(self):
        member, queue = self._member, asyncio.Queue()
        hello = {"hub": member.name, "version": "test", "now": time.time(), "access": self._access}
        queue.put_nowait(("hello", hello | {"agents": list(member.agents.values())}))
        member.feeds[queue] = self._access
        try:
            while True:
                name, data = await queue.get()
                yield LinkEvent(name, json.dumps(data).encode())
        finally:
            del member.feeds[queue]

    async def request(self, request):
        self._member.requests.append((self._access, request))
        return await self._member.answer(request)


class ScriptedMember:
    """`links` holds the members that it sees, and `requests` what it was asked, with the access."""

    def __init__(self, server, name, url=None, **membership):
        self.name, self.agents, self.feeds, self.links = name, {}, {}, {}
        self.requests, self.reports = [], []
        if hasattr(server, "credentials"):
            membership.setdefault("credentials", server.credentials(name).read_text())
        self.member = NatsMember(
            Membership(url=url or server.url, **membership),
            name,
            lambda access: _OwnHub(self, access),
            self,
            SystemClock(),
        )

    def attach(self, name, link):
        self.links[name] = link
        return self

    def retry_now(self):
        pass

    async def detach(self, name):
        await self.links.pop(name).close()

    async def answer(self, request):
        return LinkReply(200, request.body)

    def change(self, session_id, **fields):
        base = {"agent": "claude", "lifecycle": "idle", "since": time.time(), "reason": "scripted"}
        self.agents[session_id] = {"session_id": session_id, **base, **fields}
        self.publish("agent", self.agents[session_id])

    def publish(self, name, data):
        for queue in self.feeds:
            queue.put_nowait((name, data))

    async def follow(self, name):
        """Give the events of another member. They end with the event loop."""
        link = await until(lambda: self.links.get(name))
        return (
            (event.name, json.loads(event.data))
            async for event in link.events()
            if event.name != "pulse"
        )

    async def __aenter__(self):
        self.task = asyncio.create_task(self.member.run(self.reports.append))
        await until(lambda: self.reports or (self.task.done() and self.task.result()))
        return self

    async def __aexit__(self, *_):
        self.task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self.task
