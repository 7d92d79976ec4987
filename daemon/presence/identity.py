"""A session's names. The hub id never changes once announced; later ones become aliases."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from agent_hub.daemon.presence.agent import Agent

# Ids end up in file names, URLs and commands, so only these characters are taken.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,159}")
_LAST_SECOND = 253_402_214_400  # the year 9999


@dataclass(frozen=True, slots=True)
class Identity:
    session_id: str
    agent: str
    sdk_uuid: str | None = None
    aliases: tuple[str, ...] = ()

    @classmethod
    def of(cls, agent: "Agent") -> Self:
        return cls(agent.session_id, agent.agent, agent.sdk_uuid, tuple(agent.aliases))

    @property
    def names(self) -> tuple[str, ...]:
        """Every id by which the session is known."""
        own = (self.sdk_uuid,) if self.sdk_uuid else ()
        return tuple(dict.fromkeys((self.session_id, *self.aliases, *own)))


def is_name(text: object) -> bool:
    """Tell whether this can be an agent's name or a session's id."""
    return isinstance(text, str) and _NAME.fullmatch(text) is not None


def mint(agent: str, started_at: float) -> str:
    moment = time.localtime(min(max(started_at, 0), _LAST_SECOND))
    return f"ses-{agent}-{time.strftime('%Y%m%d-%H%M%S', moment)}-{secrets.token_hex(2)}"
