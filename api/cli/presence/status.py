import click

from agent_hub.api.cli.presence.summary import FLAGS, print_status


@click.command(
    "status", params=[click.Option([flag], is_flag=True, help=text) for flag, text in FLAGS.items()]
)
def command(**given: bool) -> None:
    """Show the live agents, those who need you first."""
    print_status({f"--{name}" for name, on in given.items() if on})
