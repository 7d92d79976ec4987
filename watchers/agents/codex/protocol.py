"""How the hub presents itself to a Codex app-server."""

from agent_hub.daemon import __version__

GREETING = {"clientInfo": {"name": "agent_hub", "title": "Agent Hub", "version": __version__}}
# An app-server that the hub starts only reads, so it has no reason to use the network.
OFFLINE = (
    "analytics.enabled=false",
    "feedback.enabled=false",
    "check_for_update_on_startup=false",
    "features.plugins=false",
    "features.apps=false",
    "features.remote_plugin=false",
)
