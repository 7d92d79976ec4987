"""Telling the user, outside the page, that an agent waits, finished, failed, died or collides."""

import time

from agent_hub.api.features.runs import runner
from agent_hub.api.hub import Hub

_STARTED_AT = time.time()


async def start(hub: Hub) -> None:
    settings = hub.settings.notifications
    if not (settings.desktop or settings.command):
        return
    from agent_hub.daemon.herald import Herald
    from agent_hub.watchers.notifications import Courier

    herald = Herald(
        hub.sessions,
        hub.health,
        settings.events,
        deliver=Courier(settings).deliver,
        is_ours=runner(hub).drives,
        started_at=_STARTED_AT,
    )
    hub.sessions.on_change(herald.changed)
    runner(hub).on_end(herald.run_ended)
    hub.run("notifier", herald.run)
