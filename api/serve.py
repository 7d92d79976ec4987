"""Running the daemon: taking its port and socket, serving, and stopping cleanly."""

import asyncio
import contextlib
import gc
import resource
import socket
import sys
from collections.abc import Callable

from aiohttp import web

from agent_hub.api import wiring
from agent_hub.api.http import endpoints
from agent_hub.api.http.app import MAX_LINE_BYTES, build_app
from agent_hub.api.signals import stop_on_signal
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.memory import use_one_heap
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.store.database import open_database
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.git.reading import kill_running
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.systemd import ServiceManager

_DESCRIPTORS = 8192
# After each system call, the event loop waits this long for a thread that computes. With Python's
# default of 5 ms, a tenth of presence events take over 60 ms in tests/bench/slow_work.py.
_SWITCH_SECONDS = 0.0005


def serve(home: Home, port: int | None, on_ready: Callable[[str, str], None]) -> None:
    """Run until SIGTERM, SIGINT or SIGHUP. `on_ready` gets the URL and the token."""
    settings = load_settings(home.config)
    endpoints.check_socket_path(home)
    home.create()
    _raise_descriptor_limit()
    use_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with endpoints.sole_daemon(home), contextlib.ExitStack() as stack:
        try:
            token = endpoints.token_of(home)
            tcp = stack.enter_context(endpoints.bind_port(settings.port if port is None else port))
            unix = stack.enter_context(endpoints.bind_socket(home))
        except OSError as error:
            raise Unavailable(f"Can't write in {home.root}: {error.strerror}.") from None
        asyncio.run(_run(home, settings, token, (tcp, unix), on_ready))


async def _run(
    home: Home,
    settings: Settings,
    token: str,
    listeners: tuple[socket.socket, socket.socket],
    on_ready: Callable[[str, str], None],
) -> None:
    stop, manager = asyncio.Event(), ServiceManager()
    stop_on_signal(stop, kill_running)
    async with open_database(home.hub_db) as db, asyncio.TaskGroup() as group:
        hub, lifetime = wiring.build(home, settings, db, group)
        runner = web.AppRunner(
            build_app(hub, token),
            access_log=None,
            shutdown_timeout=0.5,  # aiohttp waits this long twice
            handler_cancellation=True,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
        )
        await runner.setup()
        try:
            # What exists now stays for good. Scanning it would stall each full collection by 70 ms.
            gc.freeze()
            gc.enable()
            await lifetime.start()
            for listener in listeners:
                await web.SockSite(runner, listener, backlog=512).start()
            url = f"http://127.0.0.1:{listeners[0].getsockname()[1]}"
            try:
                endpoints.announce(home, url)
            except OSError as error:
                hub.health.problem("daemon.json", f"It can't be written: {error.strerror}.")
            hub.health.show("url", lambda: url)
            on_ready(url, token)
            manager.tell("READY=1")
            hub.supervisor.run_core("watchdog", manager.keep_alive())
            await stop.wait()
        finally:
            manager.tell("STOPPING=1")
            # End the streams and let waiting hooks go first, as aiohttp would wait for them.
            await lifetime.stop()
            hub.stream.close()
            await runner.cleanup()
            hub.supervisor.stop()
            hub.processes.close()


def _raise_descriptor_limit() -> None:
    """Each client and each live agent takes a descriptor, and macOS starts with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
