"""Delivering a notification to the desktop and to the user's command. Its text is only data."""

import html
import os
import sys
from collections.abc import Iterator

from agent_hub.daemon.core.settings import Notifications
from agent_hub.daemon.notifications.rules import Notification
from agent_hub.watchers.system.shell import run_quietly, user_environment

COMMAND_SECONDS = 30.0
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def desktop_command(notification: Notification, platform: str = sys.platform) -> list[str]:
    text = notification.text
    if notification.request_id and notification.url:
        text += f"\n{notification.url}"
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", notification.title, text]
    # Desktops read the body as markup, and notify-send reads its backslashes as escapes.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=Agent Hub", "--", notification.title, body]


class NotificationSender:
    def __init__(self, settings: Notifications) -> None:
        self._settings = settings
        self._env: dict[str, str] | None = None

    async def deliver(self, notification: Notification) -> list[str]:
        """Send it everywhere that the settings ask for, and list what went wrong."""
        self._env = self._env or await user_environment()
        fields = notification.model_dump().items()
        env = self._env | {f"AGENT_HUB_NOTIFY_{key.upper()}": text or "" for key, text in fields}
        data = notification.model_dump_json().encode() + b"\n"
        faults = []
        for command in self._commands(notification):
            try:
                if status := await run_quietly(command, env, COMMAND_SECONDS, data):
                    faults.append(f"{command[0]} exited with {status}.")
            except TimeoutError:
                faults.append(f"{command[0]} was stopped after {COMMAND_SECONDS:.0f} s.")
            except (OSError, ValueError) as error:
                faults.append(f"Can't run {command[0]}: {error}.")
        return faults

    def _commands(self, notification: Notification) -> Iterator[list[str]]:
        if self._settings.desktop:
            yield desktop_command(notification)
        match self._settings.command:
            case str(script):
                yield ["/bin/sh", "-c", script]
            case [program, *arguments]:
                yield [os.path.expanduser(program), *arguments]
