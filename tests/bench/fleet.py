"""A fleet of 100 members against its target: `python -m tests.bench.fleet [--members N]`.

The watching hub and a real nats-server with the shipped config and TLS run on this machine, so the
network adds nothing. The members share this process: each is the real link over a scripted hub.
"""

import argparse
import asyncio
import contextlib
import json
import random
import statistics
import sys
import time

import aiohttp
import psutil

from agent_hub.daemon.core.access import Access
from agent_hub.watchers.links.socket_link import FrameParser
from tests.bench.links import idle_percents
from tests.bench.measure import percentile, report, resident_mib, scratch_hub
from tests.rig.fleet import join, machines
from tests.rig.hub import eventually
from tests.rig.members import ScriptedMember, until
from tests.rig.nats import FleetServer


async def note_arrivals(desk, arrived, listening):
    """Keep only each change's number and time, so that the reading itself delays nothing."""
    async with (
        aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(str(desk.home / "hub.sock"))
        ) as session,
        session.get("http://localhost/api/stream/events") as answer,
    ):
        parser = FrameParser()
        async for chunk in answer.content.iter_any():
            for event in parser.feed(chunk):
                listening.set()
                if event.name == "agent":
                    arrived.setdefault(json.loads(event.data)["used_tokens"], time.perf_counter())


async def time_changes(desk, members, rate, seconds):
    """Change agents at random moments, and give the milliseconds that each change took."""
    chance, sent, arrived, listening = random.Random(1), {}, {}, asyncio.Event()
    reading = asyncio.create_task(note_arrivals(desk, arrived, listening))
    await listening.wait()
    turns = [(member, id) for member in members for id in member.agents]
    chance.shuffle(turns)
    due = time.perf_counter()
    for number in range(1, int(rate * seconds) + 1):
        due += chance.expovariate(rate)
        await asyncio.sleep(due - time.perf_counter())
        member, id = turns[number % len(turns)]
        sent[number] = time.perf_counter()
        member.change(id, lifecycle=chance.choice(["working", "idle"]), used_tokens=number)
    await until(lambda: sent.keys() <= arrived.keys())
    reading.cancel()
    return [(arrived[number] - at) * 1000 for number, at in sent.items()]


async def measure_many(desk, server, names, options):
    members = [ScriptedMember(server, name) for name in names]
    for member in members:
        for number in range(20):
            member.change(f"ses-claude-{member.name}-{number}", cwd="/srv/app", project="/srv/app")
    met, hub = [], psutil.Process(desk.process.pid)

    def all_have(access):
        listed = machines(desk).values()
        return sum(it["reachable"] and it["access"] == access for it in listed) == len(names)

    async with contextlib.AsyncExitStack() as stack:
        start = time.perf_counter()
        await asyncio.gather(*map(stack.enter_async_context, members))
        await asyncio.to_thread(eventually, lambda: len(desk.sessions()) >= 20 * len(names), 60)
        report(
            f"{len(names)} members join and show {20 * len(names):,} agents",
            time.perf_counter() - start,
            "s",
        )
        for access, way in (("presence", "through the bucket"), ("read", "through feeds")):
            for member in members:
                member.member.allow({"desk": Access(access)})
            await asyncio.to_thread(eventually, lambda access=access: all_have(access))
            await asyncio.sleep(2)
            before = sum(hub.cpu_times()[:2])
            times = await time_changes(desk, members, options.rate, options.seconds)
            report(f"{options.rate} changes a second {way}, median", statistics.median(times), "ms")
            met.append(report("  at the 99th percentile", percentile(times, 0.99), "ms", 100))
            spent = sum(hub.cpu_times()[:2]) - before
            report("  the watching hub's CPU for one change", spent / len(times) * 1000, "ms")
        pids = [desk.process.pid, server.folder.running().pid]
        idle = await asyncio.to_thread(idle_percents, [[pid] for pid in pids], 12)
        met.append(
            report("The watching hub when idle, for each link", idle[0] / len(names), "% CPU", 0.05)
        )
        report("The watching hub's memory", resident_mib(pids[0]), "MiB")
        report("The server's memory", resident_mib(pids[1]), "MiB")
        start = time.perf_counter()
        await asyncio.to_thread(server.folder.add, ["late"], watch=False)
        await asyncio.to_thread(eventually, lambda: all_have("read"), 60)
        report("All are back after a member is added", time.perf_counter() - start, "s")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100, help="Each has 20 live agents.")
    parser.add_argument("--rate", type=int, default=400, help="Their changes a second.")
    parser.add_argument("--seconds", type=float, default=10, help="For how long they change.")
    options = parser.parse_args()
    names = [f"m{number}" for number in range(options.members)]
    with scratch_hub() as desk, FleetServer(desk.root, ["desk"], names) as server:
        join(desk.start(), server.start(), "desk")
        met = asyncio.run(measure_many(desk, server, names, options))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
