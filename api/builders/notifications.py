"""Builds notifications."""

from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.notifications.queue import NotificationQueue
from agent_hub.watchers.system.notifications import NotificationSender


def build_notifications(
    base: HubCore, life: Lifetime, runner: Runner, hosted: HostedProcesses, inbox: Inbox
) -> None:
    settings = base.settings.notifications
    if not (settings.desktop or settings.command):
        return
    queue = NotificationQueue(
        base.sessions,
        base.health,
        settings.events,
        deliver=NotificationSender(settings).deliver,
        is_ours=hosted.drives,
        clock=base.clock,
        questions=inbox.questions,
    )
    # The states that presence finds at the start are not changes, so the queue listens only after
    # that.
    life.step(partial(base.sessions.on_change, queue.changed))
    runner.on_end(queue.run_ended)
    life.loop("notifier", queue.run)
