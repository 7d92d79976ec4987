"""Runs Apprise, in a child process.

A service's URL is a secret, and Apprise's own messages quote parts of it, such as an ntfy topic. So
a failure names the service by its place in the list, and repeats none of those messages.
"""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, AppriseResultStatus, NotifyBase, NotifyFormat
from apprise.conversion import text_to_markdown
from apprise.plugins.ntfy import NotifyNtfy

from agent_hub.watchers.notifications.push.message import SEND_SECONDS, PushMessage
from agent_hub.watchers.system import child_side

# Apprise escapes plain text for most services. These render Markdown in what it sends them as text.
_RENDER_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Zulip")
# A space of no width after it makes a mention, such as @here or <!channel>, ordinary text.
_MENTION = re.compile(r"@|<(?=[!#])")
_STATUS = re.compile(r"\berror=(\d{3})")
# With no images, a phone fetches nothing from Apprise's site when it shows a notification.
_ASSET = AppriseAsset(
    app_id="Agent Hub", app_desc="Agent Hub", app_url="", image_url_mask="", image_url_logo=""
)


def main() -> None:
    logging.getLogger("apprise").propagate = False
    child_side.serve(send)


def send(message: PushMessage) -> list[str]:
    with ThreadPoolExecutor(len(message.urls)) as pool:
        faults = pool.map(partial(_send_one, message), range(len(message.urls)))
    return [fault for fault in faults if fault]


def unknown_urls(urls: list[str]) -> list[str]:
    """Give one sentence for each URL that Apprise can't use. Nothing is sent."""
    return [_unknown(place) for place, url in enumerate(urls) if Apprise.instantiate(url) is None]


def _send_one(message: PushMessage, place: int) -> str | None:
    service = Apprise.instantiate(message.urls[place], asset=_ASSET)
    if service is None:
        return _unknown(place)
    if isinstance(service, NotifyNtfy) and message.link and not service.click:
        service.click = unquote(message.link)  # Apprise quotes it again
    title, text = (_as_text(service, each) for each in (message.title, message.text))
    body = f"{text}\n{message.link}" if message.link else text
    with Apprise(service, asset=_ASSET).notify(
        body, title, body_format=NotifyFormat.TEXT, timeout=SEND_SECONDS
    ) as result:
        if result:
            return None
        said = " ".join(entry.message for entry in result.logs())
        if result.status is AppriseResultStatus.TIMEOUT:
            why = f"did not answer within {SEND_SECONDS:.0f} s"
        elif status := _STATUS.search(said):
            why = f"refused it with status {status[1]}"
        elif "connection error" in said.lower():
            why = "could not be reached"
        else:
            why = "did not take it. To see why, try the URL with `apprise -vv`"
    return f"{service.service_name} (URL {place + 1} of `notifications.apprise`) {why}."


def _as_text(service: NotifyBase, text: str) -> str:
    text = _MENTION.sub("\\g<0>\u200b", text)
    sent_as_text = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
    if sent_as_text and service.service_name in _RENDER_MARKDOWN:
        return str(text_to_markdown(text))  # type: ignore[no-untyped-call]
    return text


def _unknown(place: int) -> str:
    return f"Apprise can't use URL {place + 1} of `notifications.apprise`. Check its form."
