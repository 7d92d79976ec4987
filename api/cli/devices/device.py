import contextlib
import sys
import time

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.text import duration
from agent_hub.watchers.formats.fields import Json

_MAY = {"read": "only read", "reply": "read, answer requests and reply"}
_ENDINGS = {
    "expired": "The code has expired.",
    "cancelled": "The code was cancelled.",
    "blocked": "The code was blocked, as somebody tried too many wrong ones.",
}
_POLL_SECONDS = 0.5


@click.group("device")
def command() -> None:
    """Pair a phone with the hub, and list or revoke paired devices."""


@command.command()
@click.option(
    "--access",
    type=click.Choice(list(_MAY), case_sensitive=False),
    default="reply",
    show_default=True,
    help="With `reply` it may also answer requests and send prompts.",
)
@click.option("--name", help="What the list calls it. By default the device says.")
@json_option
def pair(access: str, name: str | None, as_json: bool) -> None:
    """Show a QR code and a one-time code for a device. At a terminal, wait until it is used."""
    client = Client()
    offer = client.post("/api/devices/pairings", {"access": access, "name": name})
    if as_json:
        return print_json(offer)
    if not sys.stdout.isatty():
        return _describe(offer)
    path = f"/api/devices/pairings/{offer['id']}"
    try:
        _print_qr(offer["url"])
        _describe(offer)
        device = _wait_for_device(client, path)
    except KeyboardInterrupt:
        with contextlib.suppress(HubError):
            if client.delete(path)["state"] != "used":
                say("\nThe code no longer works.", err=True)
        raise
    say(f"Paired {device['name']}. To undo that: agent-hub device revoke {device['id']}")


@command.command("list")
@json_option
def list_devices(as_json: bool) -> None:
    """List the paired devices."""
    answer = Client().get("/api/devices")
    if as_json:
        print_json(answer)
    elif not answer["devices"]:
        say("No device is paired. Pair one with `agent-hub device pair`.")
    else:
        rows = [
            (
                each["id"],
                each["access"],
                _ago(each["paired_at"]),
                _ago(each["seen_at"]),
                each["name"],
            )
            for each in answer["devices"]
        ]
        print_table(("ID", "ACCESS", "PAIRED", "SEEN", "NAME"), rows)


@command.command()
@click.argument("device")
@json_option
def revoke(device: str, as_json: bool) -> None:
    """Sign a device out at once, by its id or its name."""
    revoked = Client().delete(f"/api/devices/{segment(device)}")
    print_json(revoked) if as_json else say(f"Revoked {revoked['name']} ({revoked['id']})")


def _print_qr(url: str) -> None:
    """Draw it black on white whatever the terminal's colours, as some scanners read no other."""
    import segno

    rows = [list(row) for row in segno.make_qr(url).matrix_iter(border=4)]
    for upper, lower in zip(rows[::2], [*rows[1::2], [0] * len(rows)], strict=True):
        blocks = "".join(" ▄▀█"[2 * top + bottom] for top, bottom in zip(upper, lower, strict=True))
        sys.stdout.buffer.write(f"\x1b[38;5;16;48;5;231m{blocks}\x1b[0m\n".encode())


def _describe(offer: Json) -> None:
    minutes = round((offer["expires_at"] - time.time()) / 60)
    say(f"Open {offer['url']} on the device, or type the code {offer['code']} in the hub's page.")
    say(f"It works once, for {minutes} minutes. The device may then {_MAY[offer['access']]}.")


def _wait_for_device(client: Client, path: str) -> Json:
    while not (pairing := client.get(path))["device"]:
        if ending := _ENDINGS.get(pairing["state"]):
            raise Conflict(f"{ending} Run `agent-hub device pair` for a new one.")
        time.sleep(_POLL_SECONDS)
    device: Json = pairing["device"]
    return device


def _ago(at: float) -> str:
    return f"{duration(time.time() - at)} ago"
