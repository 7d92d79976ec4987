"""Telling the user, outside the page, that an agent waits, finished, failed, died or collides."""

import time

from agent_hub.api.http.control.chats import runner
from agent_hub.api.hub import Hub

_STARTED_AT = time.time()


async def start(hub: Hub) -> None:
    settings = hub.settings.notifications
    if not (settings.desktop or settings.command):
        return
    from agent_hub.daemon.notifications.queue import NotificationQueue
    from agent_hub.watchers.system.notifications import NotificationSender

    queue = NotificationQueue(
        hub.sessions,
        hub.health,
        settings.events,
        deliver=NotificationSender(settings).deliver,
        is_ours=runner(hub).drives,
        started_at=_STARTED_AT,
    )
    hub.sessions.on_change(queue.changed)
    runner(hub).on_end(queue.run_ended)
    hub.run("notifier", queue.run)
