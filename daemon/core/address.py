"""The HTTPS address at which a tunnel or a proxy offers the hub."""

import re
from urllib.parse import urlsplit

_HOST = re.compile(r"[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?|\[[0-9a-f:.]+\]")
_EXAMPLE = "such as https://hub.example.com"


def https_origin(text: str) -> str:
    """Spell an address as a browser spells its origin. Raises ValueError with the cause."""
    if not text.strip().lower().startswith("https://"):
        raise ValueError(f"it must start with https://, {_EXAMPLE}")
    try:
        parts = urlsplit(text.strip())
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise ValueError(f"it must be an address, {_EXAMPLE}") from None
    host = f"[{name}]" if ":" in name else name.removesuffix(".")
    if not _HOST.fullmatch(host) or port == 0:
        raise ValueError(f"it must be an address, {_EXAMPLE}")
    if parts.username is not None or parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("it must have only a host and a port, as the hub can't run under a path")
    return f"https://{host}" + ("" if port in (None, 443) else f":{port}")
