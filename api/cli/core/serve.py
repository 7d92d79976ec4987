import gc
import logging
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import click

from agent_hub.watchers.system.home import Home


def _program() -> str:
    """Name this installation's command so that it can be pasted, also when it is not on PATH."""
    ours, found = Path(sysconfig.get_path("scripts"), "agent-hub"), shutil.which("agent-hub")
    if not ours.exists() or (found and ours.samefile(found)):
        return "agent-hub"
    return shlex.quote(str(ours))


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), help="The TCP port; 0 picks a free one.")
def command(port: int | None) -> None:
    """Run the daemon."""
    gc.disable()  # imports make next to no garbage, and `serve` turns collecting on again
    from agent_hub.api.serve import serve

    def ready(url: str, token: str) -> None:
        # The token goes to a terminal, but never into a log.
        link = f"Open {url}/?token={token}" if sys.stdout.isatty() else f"Run `{_program()} open`"
        click.echo(f"Agent Hub serves {url}\n{link} to see your agents.")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    serve(Home.find(), port, ready)
