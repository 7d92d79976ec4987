"""The fleet's subjects. Each names its sender, so the server's permissions prove who sent it.

    $KV.agent-hub.<member>.<key>                  a member writes its presence
    hub.presence.<member>.<key>                   the bucket repeats what it has stored
    hub.pulse.<member>                            a sign of life
    hub.<ask or reply>.<to>.<from>.<details...>   a message for one member

NATS lets a sender name any reply subject, and checks no permission on it. So a hub ignores reply
subjects, and addresses each reply to the member that the request's own subject names.
"""

from typing import Literal

Side = Literal["ask", "reply"]

BUCKET = "agent-hub"
STREAM = f"KV_{BUCKET}"
HELLO_KEY = "hello"
STREAM_INFO = f"$JS.API.STREAM.INFO.{STREAM}"


def stored(member: str) -> str:
    return f"$KV.{BUCKET}.{member}.*"


def fetch(member: str) -> str:
    return f"$JS.API.DIRECT.GET.{STREAM}.{stored(member)}"


def presence(member: str) -> str:
    return f"hub.presence.{member}.*"


def pulse(member: str) -> str:
    return f"hub.pulse.{member}"


def message(side: Side, to: str, sender: str, details: str = ">") -> str:
    return f"hub.{side}.{to}.{sender}.{details}"


def inbox(member: str) -> str:
    """Give the prefix under which JetStream answers a member."""
    return f"hub.inbox.{member}"
