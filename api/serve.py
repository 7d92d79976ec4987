"""Wiring the daemon together, running it, and stopping it cleanly."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial

from aiohttp import web

from agent_hub.api.http import endpoints, features
from agent_hub.api.http.app import MAX_LINE_BYTES, build_app
from agent_hub.api.http.history import routes as history
from agent_hub.api.hub import Hub
from agent_hub.daemon.core import memory
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.presence.agent_builder import AgentBuilder
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.presence.verdict_store import VerdictStore
from agent_hub.daemon.store.database import Database, open_database
from agent_hub.watchers.adapters import Adapters
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.systemd import ServiceManager
from agent_hub.watchers.system.watcher import FileWatcher

# How long an adapter's first look may hold up the start, and a feature's farewell the stop.
_FIRST_LOOK_SECONDS, _FAREWELL_SECONDS = 2.0, 8.0
_DESCRIPTORS = 8192
log = logging.getLogger(__name__)


def serve(home: Home, port: int | None, on_ready: Callable[[str, str], None]) -> None:
    """Run until SIGTERM, SIGINT or SIGHUP. `on_ready` gets the URL and the token."""
    settings = load_settings(home.config)
    endpoints.check_socket_path(home)
    home.create()
    _raise_descriptor_limit()
    memory.share_one_heap()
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
    for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(signum, stop.set)
    async with open_database(home.hub_db) as db, asyncio.TaskGroup() as group:
        hub = _assemble(home, settings, db, group)
        await history.prepare(hub)  # its readers start while the other features are imported
        runner = web.AppRunner(
            build_app(hub, token),
            access_log=None,
            shutdown_timeout=1,
            handler_cancellation=True,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
        )
        await runner.setup()
        try:
            await _start_presence(hub)
            for module in features.modules():
                if start := getattr(module, "start", None):
                    await start(hub)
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
            _tune_interpreter()
            await stop.wait()
        finally:
            manager.tell("STOPPING=1")
            await _shut_down(hub, runner)


def _assemble(home: Home, settings: Settings, db: Database, group: asyncio.TaskGroup) -> Hub:
    portable = sys.platform != "linux" or os.environ.get("AGENT_HUB_PORTABLE") == "1"
    bus, health = Bus(), Health()
    supervisor = Supervisor(group, health)
    watcher = FileWatcher(health, native=settings.watch == "native")
    processes, projects = ProcessTable(portable=portable), Projects(db, locate)
    adapters, verdicts = Adapters(home, settings, health), VerdictStore(db, health)
    supervisor.run_core("verdicts", verdicts.run())
    sessions = Sessions(
        identities=IdentityStore(db),
        verdicts=verdicts,
        agent_builder=AgentBuilder(projects, processes, adapters, settings.context_windows),
        processes=processes,
        bus=bus,
        health=health,
        reread=watcher.reread,
        keep_seconds=settings.keep_finished_seconds,
    )
    adapters.surround(
        sessions=sessions,
        projects=projects,
        processes=processes,
        watcher=watcher,
        supervisor=supervisor,
    )
    return Hub(
        home=home,
        settings=settings,
        db=db,
        bus=bus,
        health=health,
        supervisor=supervisor,
        watcher=watcher,
        processes=processes,
        projects=projects,
        adapters=adapters,
        sessions=sessions,
        portable=portable,
        farewells=[sessions.close],
    )


async def _start_presence(hub: Hub) -> None:
    """Judge nobody until every source has had its first look, lest a live agent seem gone."""
    sessions, watcher = hub.sessions, hub.watcher

    def pace(*_: object) -> None:
        watcher.hurry(hub.bus.clients > 0 or sessions.any_live())

    hub.bus.on_clients(pace)
    sessions.on_change(pace)
    watcher.on_resume(sessions.look_again)
    await hub.projects.load()
    await sessions.restore()
    looked = []
    for agent, source in hub.adapters.parts("presence").items():
        looked.append(ready := asyncio.Event())
        hub.run(f"{agent} presence", partial(source.run, ready.set))
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_FIRST_LOOK_SECONDS):
            for ready in looked:
                await ready.wait()
    await sessions.settle()
    await sessions.settle()  # what the projects of the sessions just found have to say
    pace()
    hub.supervisor.run_core("file watcher", watcher.run())
    hub.supervisor.run_core("presence", sessions.run())


async def _shut_down(hub: Hub, runner: web.AppRunner) -> None:
    """End the streams and let waiting hooks go first: aiohttp would wait for them."""
    farewells = (asyncio.wait_for(farewell(), _FAREWELL_SECONDS) for farewell in hub.farewells)
    for outcome in await asyncio.gather(*farewells, return_exceptions=True):
        if isinstance(outcome, BaseException):
            log.error("A part failed to stop: %r", outcome)
    hub.bus.close()
    await runner.cleanup()
    hub.supervisor.stop()
    hub.processes.close()


def _tune_interpreter() -> None:
    gc.freeze()  # a full collection would walk all that was imported, and stall presence
    gc.set_threshold(10_000)
    gc.enable()
    # After each system call the event loop waits this long for a thread that parses.
    sys.setswitchinterval(0.0005)
    memory.trim()


def _raise_descriptor_limit() -> None:
    """Each client and each live agent takes a descriptor, and macOS starts with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
