"""What `agent-hub doctor` looks at: one module an area, with `check(home)`, found by file name."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    message: str
    ok: bool = False
