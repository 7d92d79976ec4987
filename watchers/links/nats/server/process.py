"""Runs `nats-server` with the fleet's config, and makes the bucket, which members may not."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
from collections.abc import Callable

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.nats.bucket import bucket_config
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.server.config import ServerPlan
from agent_hub.watchers.links.nats.server.folder import ServerFolder

_START_SECONDS = 30


def run_server(folder: ServerFolder, on_ready: Callable[[str], None]) -> int:
    """Run until the server ends, and give an exit code. Signals are passed on to it."""
    # Debian installs it in /usr/sbin, which is not on an ordinary user's PATH.
    program = shutil.which("nats-server", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if not program:
        raise Unavailable("nats-server is not installed. On Debian: `apt install nats-server`.")
    if running := folder.running():
        raise Conflict(f"The server of {folder.path} runs already, as process {running.pid}.")
    with folder.changing() as plan:
        pass  # The config is written anew, as the folder may have moved.
    return asyncio.run(_run(program, folder, plan, on_ready))


async def _run(
    program: str, folder: ServerFolder, plan: ServerPlan, on_ready: Callable[[str], None]
) -> int:
    server = await asyncio.create_subprocess_exec(
        program, "--config", str(folder.config), "--pid", str(folder.pid_file)
    )
    stopping = asyncio.Event()

    def pass_on(signum: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            server.send_signal(signum)

    def stop() -> None:
        stopping.set()
        pass_on(signal.SIGINT)

    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, pass_on, signal.SIGHUP)
    for signum in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signum, stop)
    try:
        deadline = loop.time() + _START_SECONDS
        while server.returncode is None:
            try:
                await _make_bucket(folder, plan)
            except LinkDown:
                if loop.time() > deadline:
                    raise
                await asyncio.sleep(0.05)
            else:
                on_ready(plan.url)
                break
        await server.wait()
    finally:
        pass_on(signal.SIGINT)
        await server.wait()
    return 0 if stopping.is_set() or server.returncode == 0 else 1


async def _make_bucket(folder: ServerFolder, plan: ServerPlan) -> None:
    # The name that members dial may not lead here from this machine.
    address = re.sub(r"^(0\.0\.0\.0|\[::\]):", "127.0.0.1:", plan.listen)
    scheme, _, public = plan.url.partition("://")
    connection = Connection(f"{scheme}://{address}", folder.admin(), "admin", SystemClock())
    try:
        await connection.open(certified_as=public.rpartition(":")[0].strip("[]"))
        with connection.explaining():
            await connection.client.jetstream().add_stream(bucket_config(plan.expiry_seconds))
    finally:
        await connection.close()
