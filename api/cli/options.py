"""Options that many commands share."""

import click

from agent_hub.api.cli.completion import machines

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
machine_option = click.option(
    "--machine",
    metavar="NAME",
    shell_complete=machines,
    help="Work on that machine: in --project, or in its project of this one's name.",
)
