"""The port to another machine's hub. A link carries requests and events, and knows no feature.

The core does the rest: it connects again, notices silence, checks what arrives, and repeats a
request where that is safe.
"""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from agent_hub.daemon.core.errors import Unavailable

# A hub sends a `pulse` this often, and one that is silent for SILENCE_SECONDS is not reachable.
PULSE_SECONDS = 3.0
SILENCE_SECONDS = 4.5
# Over HTTP, these carry what a link grants and a request's `origin`.
ACCESS_HEADER, ORIGIN_HEADER = "Agent-Hub-Link", "Agent-Hub-Origin"
MAX_EVENT_BYTES = 16 * 1024 * 1024
MAX_REPLY_BYTES = 64 * 1024 * 1024


class LinkDown(Unavailable):
    """The link does not work. Its text tells the user why, and what to do."""


class NotSent(LinkDown):
    """The request certainly did not reach the other hub."""


class ReplyLost(LinkDown):
    """The request may have reached the other hub, and no whole reply came."""


@dataclass(frozen=True, slots=True)
class LinkRequest:
    method: str
    # The path with its query, percent-encoded.
    target: str
    body: bytes = b""
    # Who asks, and the key that makes an action happen once. A link passes it on unread.
    origin: str = ""


@dataclass(frozen=True, slots=True)
class LinkReply:
    status: int
    body: bytes


@dataclass(frozen=True, slots=True)
class LinkEvent:
    """An event of the hub's stream. `data` is its JSON, which the core validates."""

    name: str
    data: bytes = b"{}"


class Link(Protocol):
    @property
    def kind(self) -> str:
        """The link's name in the list of machines, such as `ssh`."""

    def events(self) -> AsyncGenerator[LinkEvent, None]:
        """Connect, and yield the other hub's events for as long as that connection lasts.

        The first is a `hello`, or a `snapshot` from an older hub. Any event is a sign of life.
        It ends by raising LinkDown. The core closes it when the hub stays silent, and calls it
        again after a pause.
        """

    async def request(self, request: LinkRequest) -> LinkReply:
        """Send a request once. Raises NotSent or ReplyLost. The core sets the deadline."""

    async def close(self) -> None:
        """Let go of everything. The link is not used again."""
