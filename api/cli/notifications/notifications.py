import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client


@click.group("notifications")
def command() -> None:
    """Try the notifications that config.yaml sets up."""


@command.command("test")
@json_option
def send_test(as_json: bool) -> None:
    """Send a test notification through every channel, and say which ones failed."""
    outcome = Client(timeout=120).post("/api/notifications/test")
    if as_json:
        print_json(outcome)
    else:
        for problem in outcome["problems"]:
            say(problem, err=True)
        if not outcome["problems"]:
            say("Sent a test notification.")
    if outcome["problems"]:
        raise SystemExit(1)
