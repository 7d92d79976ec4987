import webbrowser

import click

from agent_hub.api.cli.output import say
from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.watchers.system.files import read_text


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
def command(only_print: bool) -> None:
    """Open the web UI, signed in."""
    client = Client()
    url = client.get("/api/health")["url"]
    try:
        link = f"{url}/?token={read_text(client.home.token, 1024).strip()}"
    except (OSError, HubError):
        raise Unavailable(
            f"Can't read the token in {client.home.token}. Restart the daemon to get a new one."
        ) from None
    if only_print:
        say(link)
    elif not webbrowser.open(link):
        say(f"Found no browser. Open {link}")
