"""Which process gets the keys that are typed into a terminal."""

import asyncio
import os
from pathlib import Path
from subprocess import DEVNULL, PIPE


async def terminal_role(pid: int, tty: str, *, portable: bool) -> tuple[bool, bool]:
    """Tell whether `tty` is a process's terminal, and whether it runs in the foreground there."""
    try:
        if portable:
            state, group, foreground, name = await _from_ps(pid)
            on_it = tty == f"/dev/{name}"
        else:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
            state, group, foreground = fields[0], fields[2], fields[5]
            on_it = os.stat(tty).st_rdev == int(fields[4])
    except (OSError, ValueError):
        return False, False
    return on_it, group == foreground and not state.startswith(("T", "t", "Z"))


async def _from_ps(pid: int) -> list[str]:
    columns = [word for name in ("stat", "pgid", "tpgid", "tty") for word in ("-o", f"{name}=")]
    process = await asyncio.create_subprocess_exec(
        "ps", *columns, "-p", str(pid), stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
    )
    return (await process.communicate())[0].decode().split()
