"""Runs `nats-server` with the fleet's config, and makes the bucket, which members may not."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import time
from collections.abc import Callable

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.nats.bucket import bucket_config
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.server.config import ServerPlan
from agent_hub.watchers.links.nats.server.folder import ServerFolder

_START_SECONDS = 30


def run_server(folder: ServerFolder, on_ready: Callable[[str], None]) -> int:
    """Run until the server ends, and give an exit code. SIGHUP restarts it."""
    # Debian installs it in /usr/sbin, which is not on an ordinary user's PATH.
    program = shutil.which("nats-server", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if not program:
        raise Unavailable("nats-server is not installed. On Debian: `apt install nats-server`.")
    return asyncio.run(_Runner(program, folder, on_ready).run())


class _Runner:
    def __init__(self, program: str, folder: ServerFolder, on_ready: Callable[[str], None]) -> None:
        self._command = [program, "--config", str(folder.config), "--pid", str(folder.pid_file)]
        self._folder, self._on_ready = folder, on_ready
        self._server: asyncio.subprocess.Process | None = None
        self._stopping = False

    async def run(self) -> int:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._restart)
        for signum in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(signum, self._stop)
        while True:
            code = await self._run_once()
            if self._stopping or not self._folder.is_restart_due():
                return 0 if self._stopping or code == 0 else 1

    async def _run_once(self) -> int:
        try:
            with self._folder.starting() as plan:
                server = self._server = await asyncio.create_subprocess_exec(*self._command)
                await self._prepare(server, plan)
            if self._stopping:
                self._end_server()
            return await server.wait()
        finally:
            self._end_server()
            if self._server:
                await self._server.wait()

    async def _prepare(self, server: asyncio.subprocess.Process, plan: ServerPlan) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while server.returncode is None:
            try:
                await _make_bucket(self._folder, plan)
            except LinkDown:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.05)
            else:
                return self._on_ready(plan.url)

    def _restart(self) -> None:
        self._folder.plan_restart()
        self._end_server()

    def _stop(self) -> None:
        self._stopping = True
        self._end_server()

    def _end_server(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self._server:
                self._server.send_signal(signal.SIGINT)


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
