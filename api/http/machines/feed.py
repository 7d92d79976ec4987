"""The event stream as another hub gets it: only this machine's events, and a regular pulse."""

import contextlib
from collections.abc import Callable, Iterator

from agent_hub.api.http.stream import Subscription
from agent_hub.api.hub import Hub
from agent_hub.daemon import __version__
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Timer
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.machines.link import PULSE_SECONDS
from agent_hub.daemon.machines.model import Hello, Pulse
from agent_hub.daemon.presence.agent import Agent

# All that presence alone tells. Even `reason` is left out, as it can quote an agent's error.
_PRESENCE = (
    "session_id aliases agent sdk_uuid machine cwd project worktree branch task lifecycle since "
    "waiting_for unseen group rank subagents background_tasks model used_tokens context_window "
    "context_pct"
).split()


@contextlib.contextmanager
def link_feed(
    hub: Hub, access: Access, on_overflow: Callable[[], None], *, pulses: bool
) -> Iterator[Subscription]:
    subscription, may_read = Subscription(on_overflow), access.allows(Access.READ)

    timer: Timer

    def send(event: Event) -> None:
        data = event.model_dump_json(by_alias=True)
        subscription.put(f"event: {event.event_name}\ndata: {data}\n\n".encode())

    def shared(agent: Agent) -> Agent:
        if may_read:
            return agent
        facts = {name: getattr(agent, name) for name in _PRESENCE}
        return Agent(**facts, reason="Its machine shares presence only")

    def take(event: Event) -> None:
        if isinstance(event, Agent):
            send(shared(event))
        elif may_read:
            send(event)

    def pulse() -> None:
        nonlocal timer
        timer = hub.clock.call_later(PULSE_SECONDS, pulse)
        send(Pulse(now=hub.clock.now()))

    with hub.stream.beside(subscription):
        send(
            Hello(
                hub=hub.machines.hub_id,
                version=__version__,
                now=hub.clock.now(),
                access=access,
                agents=list(map(shared, hub.sessions.recent())),
                questions=hub.inbox.questions() if may_read else [],
                projects=hub.projects.listed() if may_read else [],
            )
        )
        timer, unsubscribe = hub.clock.call_later(PULSE_SECONDS, pulse), hub.bus.subscribe(take)
        if not pulses:
            timer.cancel()
        try:
            yield subscription
        finally:
            timer.cancel()
            unsubscribe()
