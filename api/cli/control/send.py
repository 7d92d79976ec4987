import sys
import time

import click

from agent_hub.api.cli.completion import live_sessions
from agent_hub.api.cli.control.action import ACTION_SECONDS
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wait import EXIT_TIMEOUT
from agent_hub.api.cli.presence.wording import is_remote
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, Invalid, Unavailable
from agent_hub.watchers.formats.fields import Json

# The daemon takes 200,000 characters, of up to 4 bytes each.
_MAX_BYTES = 800_000
_POLL_SECONDS = 0.25
# Requests may fail for some seconds before the hub finds that a link is lost.
_LOSS_SECONDS = 10.0
_STILL = {"queued": "prompt is still queued", "unreachable": "agent's machine does not answer"}


@click.command("send")
@click.argument("session", shell_complete=live_sessions)
@click.argument("text", required=False)
@click.option("--wait", is_flag=True, help="Wait for the turn to end, and print the reply.")
@click.option("--timeout", type=click.FloatRange(0, 1e8), help="Wait at most this many seconds.")
@click.option("--command", "as_command", is_flag=True, help="Run a leading / or ! as a command.")
@click.option("--steer", is_flag=True, help="Join the turn under way, if the agent can.")
@click.option("--as-peer", is_flag=True, help="Send it as another agent's message; needs no tmux.")
@json_option
def command(
    session: str,
    text: str | None,
    wait: bool,
    timeout: float | None,
    as_command: bool,
    steer: bool,
    as_peer: bool,
    as_json: bool,
) -> None:
    """Give an agent its next prompt. Without TEXT, or with -, it is read from stdin.

    While the agent is busy or shows a dialog, the prompt is queued. With --wait, this exits with 4
    at the timeout, and with 1 if the prompt is not sent after all or its turn fails.
    """
    if timeout is not None and not wait:
        raise click.UsageError("--timeout needs --wait.")
    if text is None and sys.stdin.isatty():
        raise click.UsageError("Give the TEXT, or pipe it in.")
    if text is None or text == "-":
        text = read_prompt()
    client = Client(timeout=ACTION_SECONDS)
    body = {"text": text, "command": as_command, "steer": steer, "as_peer": as_peer}
    sent = client.post(f"/api/sessions/{segment(session)}/send", body)
    if not as_json and not (wait and sent["delivery"] == "delivered"):
        say(_outcome(sent), err=wait)
    if wait:
        reply = _wait_for_reply(client, sent, text, timeout)
        sent |= {"delivery": "delivered", "reason": None, "prompt_id": None, "reply": reply}
        if reply and not as_json:
            say(reply)
    if as_json:
        print_json(sent)


def read_prompt() -> str:
    data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise Invalid("The text is too long: a prompt has at most 200,000 characters.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
    except UnicodeDecodeError:
        raise Invalid("The text on stdin is not UTF-8. Convert it, as with `iconv`.") from None


def _outcome(sent: Json) -> str:
    session_id = sent["session_id"]
    whose = ", as another agent's message" if sent["as_peer"] else ""
    if sent["delivery"] == "delivered":
        return f"Delivered to {session_id}{whose}."
    undo = f"\nTo take it back: agent-hub queue {session_id} --withdraw {sent['prompt_id']}"
    return f"Queued for {session_id}{whose}. {sent['reason']}{undo if sent['prompt_id'] else ''}"


def _progress(client: Client, sent: Json, text: str) -> Json:
    """Ask how far the prompt has come. The turn goes on while the link to its machine is down."""
    path = f"/api/sessions/{segment(sent['session_id'])}"
    give_up_at = time.monotonic() + _LOSS_SECONDS
    while True:
        try:
            return client.post(f"{path}/reply", {"text": text, "sent_at": sent["sent_at"]})
        except Unavailable:
            if not is_remote(sent):
                raise
            if not client.get(path)["reachable"]:
                return {"state": "unreachable"}
            if time.monotonic() > give_up_at:
                raise
        time.sleep(_POLL_SECONDS)


def _wait_for_reply(client: Client, sent: Json, text: str, timeout: float | None) -> str | None:
    started = time.monotonic()
    while True:
        reply = _progress(client, sent, text)
        if reply["state"] == "withdrawn":
            raise Conflict("The prompt was withdrawn.")
        if reply["state"] == "not_sent":
            raise Conflict(f"The prompt was not sent. {reply['reason']}")
        if reply["state"] == "finished":
            if reply["reason"]:
                raise Conflict(f"The turn failed: {reply['reason']}")
            said: str | None = reply["text"]
            return said
        if timeout is not None and time.monotonic() - started > timeout:
            still = _STILL.get(reply["state"], "turn goes on")
            say(f"The time is up, and the {still}.", err=True)
            sys.exit(EXIT_TIMEOUT)
        time.sleep(_POLL_SECONDS)
