from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.events import Event


class Tick(Event):
    event_name = "tick"
    number: int


def test_subscribers_get_events_in_order_until_they_leave_and_a_failing_one_harms_none():
    bus, seen = Bus(), []
    bus.subscribe(lambda event: 1 / 0)
    leave = bus.subscribe(seen.append)
    bus.publish(Tick(number=1))
    bus.publish(Tick(number=2))
    leave()
    bus.publish(Tick(number=3))
    assert seen == [Tick(number=1), Tick(number=2)]
