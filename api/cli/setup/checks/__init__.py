"""The checks of `agent-hub doctor`. It calls `check(home)` in every module of this folder."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    message: str
    ok: bool = False
