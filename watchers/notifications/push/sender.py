"""The daemon's side of Apprise, which is large and so runs in a child process."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.notifications.rules import Notification
from agent_hub.watchers.notifications.push.message import SEND_SECONDS, PushMessage
from agent_hub.watchers.system.child import ChildWorker, Program

NOT_INSTALLED = (
    "`notifications.apprise` is set, and Apprise is not installed. Install Agent Hub again with "
    "its extra `apprise`, as with `make install EXTRAS=[apprise]`."
)
_PROGRAM = Program("agent_hub.watchers.notifications.push.child", niceness=5)
_START_SECONDS, _IDLE_SECONDS = 15.0, 30.0


def is_installed() -> bool:
    return find_spec("apprise") is not None


@dataclass(frozen=True, slots=True)
class AppriseSender:
    urls: Sequence[str]
    worker: ChildWorker[PushMessage, list[str]]

    @classmethod
    def of(cls, urls: Sequence[str], clock: Clock) -> "AppriseSender":
        seconds = SEND_SECONDS + _START_SECONDS
        return cls(urls, ChildWorker(_PROGRAM, clock, seconds=seconds, idle_seconds=_IDLE_SECONDS))

    async def deliver(self, notification: Notification) -> list[str]:
        """Send it to every service. Give one sentence for each that did not take it."""
        message = PushMessage(self.urls, notification.title, notification.text, notification.url)
        try:
            if is_installed():
                return await self.worker.ask("Sending through Apprise", message)
            return [NOT_INSTALLED] * len(self.urls)
        except HubError as error:
            return [str(error)] * len(self.urls)
