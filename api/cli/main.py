"""The entry point."""

import os
import sys

from agent_hub.api.client import NoDaemon
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import printable

EXIT_FAILED, EXIT_NO_DAEMON = 1, 3


def main() -> None:
    try:
        _run(sys.argv[1:])
    except HubError as error:
        print(f"agent-hub: {printable(str(error))}", file=sys.stderr)
        sys.exit(EXIT_NO_DAEMON if isinstance(error, NoDaemon) else EXIT_FAILED)
    except BrokenPipeError:  # as into `head`; Python would flush again at its exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_FAILED)


def _run(words: list[str]) -> None:
    if words[:1] == ["status"]:
        # Importing click would be a third of the time that a shell prompt waits.
        from agent_hub.api.cli.presence.summary import FLAGS, print_status

        if (flags := set(words[1:])) <= FLAGS.keys():
            return print_status(flags)
    from agent_hub.api.cli.group import cli

    cli(words, prog_name="agent-hub")
