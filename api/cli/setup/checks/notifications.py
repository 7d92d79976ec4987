"""Whether Apprise can use the URLs in the settings. Nothing is sent."""

from collections.abc import Iterator

from agent_hub.api.cli.setup.checks import Finding
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.notifications.push.sender import is_installed
from agent_hub.watchers.system.home import Home


def check(home: Home) -> Iterator[Finding]:
    try:
        urls = load_settings(home.config).notifications.apprise
    except HubError:
        return  # the daemon's check reports it, as the daemon does a missing Apprise
    if urls and is_installed():
        from agent_hub.watchers.notifications.push.child import unknown_urls

        yield from (Finding("apprise", fault) for fault in unknown_urls(urls))
