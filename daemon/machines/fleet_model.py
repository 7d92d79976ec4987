"""A hub's membership of a fleet, and what it lets the other members do."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.core.settings import MachineName, Sharing
from agent_hub.daemon.machines.link import Link

EVERYONE = "*"
MAX_FILE_BYTES = 256 * 1024
_ADDRESS = re.compile(r"(nats|tls)://([^\s/]*@)?([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?/?", re.I)


def _server_url(url: str) -> str:
    found = _ADDRESS.fullmatch(url := url.strip())
    if (
        not found
        or not 0 < int((found[4] or ":1")[1:]) < 65536
        or set("?#[]") & set(found[2] or "")
    ):
        raise ValueError("it must be an address such as tls://nats.example.com:4222 or nats://host")
    return url


def without_credentials(url: str) -> str:
    """Give a server's address without the user and the password that it may hold."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def access_of(allowed: Mapping[str, Access], member: str) -> Access:
    return allowed.get(member) or allowed.get(EVERYONE, Access.PRESENCE)


class Membership(Input):
    """What a hub needs to join. It holds secrets, so no route gives it out."""

    url: Annotated[str, Field(max_length=4096, repr=False), AfterValidator(_server_url)]
    credentials: str | None = Field(
        default=None,
        max_length=MAX_FILE_BYTES,
        repr=False,
        description="A credentials file's text.",
    )
    ca: str | None = Field(default=None, max_length=MAX_FILE_BYTES, description="A CA, as PEM.")
    watch: bool = Field(default=True, description="Show the other members in this hub.")
    share: Sharing = Field(default="presence", description="What every member may do here.")
    share_with: dict[MachineName, Sharing] = Field(
        default_factory=dict, max_length=1000, description="Exceptions to `share`, by member."
    )

    def allowed(self) -> dict[str, Access]:
        levels = {EVERYONE: self.share, **self.share_with}
        return {member: Access(level) for member, level in levels.items()}


class SharingChange(Input):
    level: Sharing
    members: list[MachineName] = Field(
        default_factory=list, max_length=1000, description="None means all, with no exception."
    )


class FleetStatus(Model):
    url: str | None = Field(default=None, description="The server, or null if none is joined.")
    name: str | None = Field(default=None, description="This hub's name in the fleet.")
    source: Literal["command", "config", "environment"] | None = None
    connected: bool = False
    problem: str | None = None
    watch: bool = False
    share: Sharing = "presence"
    share_with: dict[str, Sharing] = Field(default_factory=dict)


class AttachedMachine(Protocol):
    def retry_now(self) -> None:
        """Cut short the pause before the link is used again."""


class Links(Protocol):
    """The list of machines, to which a fleet adds its members."""

    def attach(self, name: str, link: Link) -> AttachedMachine:
        """Raises Conflict if the name is taken."""

    async def detach(self, name: str) -> object: ...
