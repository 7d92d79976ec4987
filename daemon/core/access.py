"""How much of the hub a caller from elsewhere may use: another hub, or a paired device."""

from enum import StrEnum


class Access(StrEnum):
    """Each level includes those before it."""

    PRESENCE = "presence"
    READ = "read"
    REPLY = "reply"
    CONTROL = "control"
    # Only for callers on the hub's own machine. A route that declares nothing needs this.
    LOCAL = "local"

    def allows(self, needed: "Access") -> bool:
        levels = list(Access)
        return levels.index(self) >= levels.index(needed)
