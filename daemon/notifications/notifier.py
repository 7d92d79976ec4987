"""All the channels through which the user is notified. With none set up, it does nothing."""

import asyncio
from collections.abc import Sequence
from itertools import chain

from pydantic import Field

from agent_hub.daemon.control.runs import Run
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.notifications.queue import NotificationQueue
from agent_hub.daemon.notifications.rules import Notification
from agent_hub.daemon.presence.agent import Agent


class SendOutcome(Model):
    problems: list[str] = Field(description="What went wrong. Empty if every channel took it.")


class Notifier:
    def __init__(self, queues: Sequence[NotificationQueue]) -> None:
        self._queues = queues

    def changed(self, before: Agent | None, after: Agent) -> None:
        for queue in self._queues:
            queue.changed(before, after)

    def run_ended(self, run: Run) -> None:
        for queue in self._queues:
            queue.run_ended(run)

    def announce(self, notification: Notification) -> None:
        """Tell of something other than a session's change. Its words go out as they are."""
        for queue in self._queues:
            queue.announce(notification)

    async def send_test(self) -> SendOutcome:
        if not self._queues:
            raise Conflict(
                "Notifications are off. Set `desktop`, `command` or `apprise` under "
                "`notifications` in config.yaml, and restart the hub."
            )
        test = Notification(event="test", title="Agent Hub", text="This is a test notification.")
        faults = await asyncio.gather(*(queue.send(test) for queue in self._queues))
        return SendOutcome(problems=list(dict.fromkeys(chain.from_iterable(faults))))
