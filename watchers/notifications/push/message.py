"""What the daemon asks of the child process that runs Apprise."""

from collections.abc import Sequence
from dataclasses import dataclass

# For each service. They are all tried at once.
SEND_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class PushMessage:
    urls: Sequence[str]
    title: str
    text: str
    link: str | None
