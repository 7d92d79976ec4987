import logging
import sys

import click

from agent_hub.watchers.home import Home


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), help="The TCP port; 0 picks a free one.")
def command(port: int | None) -> None:
    """Run the daemon."""
    from agent_hub.api.serve import serve

    def ready(url: str, token: str) -> None:
        # The token goes to a terminal, but never into a log.
        link = f"Open {url}/?token={token}" if sys.stdout.isatty() else "Run `agent-hub open`"
        click.echo(f"Agent Hub serves {url}\n{link} to see your agents.")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    serve(Home.find(), port, ready)
