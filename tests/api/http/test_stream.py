import asyncio
import contextlib
import socket

from agent_hub.api.http.stream import HEARTBEAT_SECONDS, MAX_CLIENTS, REPLAY_BYTES, EventStream
from agent_hub.daemon.board.model import BoardChange
from agent_hub.daemon.core.bus import Bus
from tests.rig.clock import FakeClock
from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant


def silent_client(hub):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(hub.home / "hub.sock"))
    connection.sendall(b"GET /api/stream/events HTTP/1.1\r\nHost: x\r\n\r\n")
    return connection


def test_a_client_resumes_within_one_run_and_else_gets_a_snapshot(hub, stand_in):
    first, agent = hub.stream(), stand_in().status("busy")
    last_id = first.ids[first.index("agent")]
    first.close()
    agent.status("waiting", "input needed")
    hub.wait_agent(lifecycle="waiting")
    resumed = hub.stream(last_id)
    assert resumed.wait("agent")["lifecycle"] == "waiting"
    assert resumed.of("snapshot") == []
    hub.restart()
    for stale in (last_id, "nonsense", "-", "x-" + "9" * 5000):
        assert hub.stream(stale).wait("snapshot")["agents"][0]["lifecycle"] == "waiting"


def test_a_stalled_client_is_dropped_and_holds_up_no_other(hub, stand_in):
    agents, healthy = [stand_in().status("idle") for _ in range(50)], hub.stream()
    with silent_client(hub):
        eventually(lambda: hub.get("/api/health")["clients"] == 2)
        for round in range(500):
            position, reply = len(healthy.events), f"{round} " + "\U0001f30a" * 480
            for agent in agents:
                agent.append(assistant(reply))
            healthy.wait("agent", lambda a, reply=reply: a["last_reply"] == reply, position)
            if hub.get("/api/health")["clients"] == 1:
                break
        assert hub.get("/api/health")["clients"] == 1
    assert not healthy.ended.is_set()


def test_a_client_that_pauses_and_catches_up_gets_every_event_in_order(hub, stand_in):
    agents, healthy = [stand_in().status("idle") for _ in range(20)], hub.stream()
    with contextlib.closing(hub.connect(unix=True)) as connection:
        connection.request("GET", "/api/stream/events")
        paused, numbers = connection.getresponse(), []
        for round in range(30):  # fifteen rounds are more than its socket holds
            reply = f"{round} " + "\U0001f30a" * 480
            for agent in agents:
                agent.append(assistant(reply))
            eventually(lambda r=reply: sum(a["last_reply"] == r for a in healthy.of("agent")) >= 20)
            last = int(healthy.ids[-1].partition("-")[2])
            while round % 15 >= 13 and numbers[-1:] < [last]:
                if (line := paused.readline()).startswith(b"id: "):
                    numbers.append(int(line.partition(b"-")[2]))
    assert numbers == list(range(numbers[0], last + 1))


def test_clients_past_the_limit_are_refused_and_a_closed_one_frees_its_place(hub):
    clients = [silent_client(hub) for _ in range(MAX_CLIENTS)]
    eventually(lambda: hub.get("/api/health")["clients"] == MAX_CLIENTS)
    assert "limit" in hub.request("GET", "/api/stream/events").error["message"]
    for client in clients:
        client.close()
    eventually(lambda: hub.get("/api/health")["clients"] == 0)


async def test_heartbeats_are_comments_and_old_events_are_not_resumed():
    bus, clock, snapshot = Bus(), FakeClock(), BoardChange(project="snapshot")
    events = EventStream(bus, clock)
    client = events.subscribe(None, lambda: snapshot, on_overflow=lambda: None)
    first_id = (await client.take()).split()[1].decode()
    beating = asyncio.create_task(events.send_heartbeats())
    await clock.advance(HEARTBEAT_SECONDS)
    beating.cancel()
    assert await client.take() == b": heartbeat\n\n"
    bus.publish(BoardChange(project="x" * REPLAY_BYTES))
    late = events.subscribe(first_id, lambda: snapshot, on_overflow=lambda: None)
    assert b'event: board\ndata: {"project":"snapshot"}' in await late.take()
