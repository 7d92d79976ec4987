import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.control.action import ACTION_SECONDS
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.text import one_line


@click.command("queue")
@click.argument("session", shell_complete=sessions)
@click.option("--withdraw", type=click.IntRange(0), metavar="N", help="Take this prompt back.")
@click.option("--retry", type=click.IntRange(0), metavar="N", help="Send one that was not sent.")
@json_option
def command(session: str, withdraw: int | None, retry: int | None, as_json: bool) -> None:
    """List a session's prompts that are queued or were not sent, and why."""
    if withdraw is not None and retry is not None:
        raise click.UsageError("Give either --withdraw or --retry.")
    client, path = Client(timeout=ACTION_SECONDS), f"/api/sessions/{segment(session)}/prompts"
    if withdraw is not None:
        answer = client.delete(f"{path}/{withdraw}")
        lines = [f"Withdrew: {one_line(answer['text'])}"]
    elif retry is not None:
        answer = client.post(f"{path}/{retry}/send")
        lines = [f"Queued. {answer['reason']}" if answer["reason"] else "Delivered."]
    else:
        answer = client.get(path)
        lines = [
            f"{prompt['id']}  {prompt['state'].replace('_', ' ')}  {one_line(prompt['text'], 80)}"
            + (f"\n    {prompt['reason']}" if prompt["reason"] else "")
            for prompt in answer["prompts"]
        ]
    if as_json:
        print_json(answer)
    else:
        say("\n".join(lines) or "No prompt waits for this session.")
