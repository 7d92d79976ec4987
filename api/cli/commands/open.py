import webbrowser

import click

from agent_hub.api.cli.output import say
from agent_hub.api.client import Client
from agent_hub.watchers.files import read_text


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
def command(only_print: bool) -> None:
    """Open the web UI, signed in."""
    client = Client()
    link = f"{client.get('/api/health')['url']}/?token={read_text(client.home.token, 1024).strip()}"
    if only_print:
        say(link)
    elif not webbrowser.open(link):
        say(f"Found no browser. Open {link}")
