"""Running a project's set-up command, so that it ends at its deadline and with the hub."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Mapping

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.text import duration, one_line
from agent_hub.watchers.system.programs import end_of_output, signal_group

_MAX_QUOTED_BYTES = 2000
# The first part waits on a pipe from the hub. If that closes without a line, the hub was killed,
# and so the command's whole process group is killed too.
_GUARDED = 'exec 3<&0 </dev/null; (read -r done <&3 || kill -9 0) & exec /bin/sh -ec "$1" 3<&-'


async def run_setup(command: str, cwd: str, env: Mapping[str, str], seconds: float) -> None:
    """Raise Conflict, with the end of the output, if the command fails or takes too long."""
    reading, writing = os.pipe()
    with tempfile.TemporaryFile() as output, os.fdopen(reading), os.fdopen(writing, "w") as guard:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _GUARDED, "sh", command),
            cwd=cwd,
            env=env,
            stdin=reading,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = await asyncio.wait_for(process.wait(), seconds)
            outcome = f"failed with status {code}"
        except TimeoutError:
            outcome = f"did not finish within {duration(seconds)} (`worktree_setup_seconds`)"
        if process.returncode == 0:
            guard.write("done\n")  # what it left running, such as a database, may go on
            return
        signal_group(process.pid, signal.SIGKILL)
        await process.wait()
        said = end_of_output(output, _MAX_QUOTED_BYTES)
    printed = f" It printed:\n{said}" if said else ""
    raise Conflict(f"The set-up command `{one_line(command, 120)}` {outcome}.{printed}")
