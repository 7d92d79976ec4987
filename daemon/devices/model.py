"""A device, and the pairing by which it gets its token."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from agent_hub.daemon.core.model import Model
from agent_hub.daemon.core.text import one_line

DeviceAccess = Annotated[
    Literal["read", "reply"],
    Field(description="With `reply` it may also answer requests and send prompts."),
]
DeviceName = Annotated[str, Field(max_length=60), AfterValidator(one_line)]


class Device(Model):
    id: str
    name: str
    access: DeviceAccess
    paired_at: float
    seen_at: float = Field(description="When it last made a request.")


class Pairing(Model):
    """What became of a one-time code. It never holds the code."""

    id: str
    access: DeviceAccess
    name: str | None = Field(description="Null leaves the name to the device.")
    expires_at: float
    state: Literal["open", "used", "expired", "cancelled", "blocked"] = Field(
        default="open", description="`blocked` follows too many wrong codes."
    )
    device: Device | None = Field(default=None, description="The one that used the code.")
