"""What all code needs that runs another program: ending it, and quoting what it printed."""

import contextlib
import os
from typing import IO

from agent_hub.daemon.core.text import printable


def signal_group(pid: int, number: int) -> None:
    """Signal the process group that `pid` leads. One that has ended already is no error."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def end_of_output(file: IO[bytes], limit: int) -> str:
    """Give the last `limit` bytes of a program's output, as text that is safe to print."""
    file.seek(max(file.seek(0, os.SEEK_END) - limit, 0))
    return printable(file.read().decode(errors="replace")).strip()
