"""Builds the core and presence, from which every other feature is built."""

import asyncio
import os
import sys
from functools import partial

from agent_hub.api.http.stream import EventStream
from agent_hub.api.hub import HubCore
from agent_hub.daemon.compat.sessions import ReleasedSessions
from agent_hub.daemon.control.actions import ActionRules
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.rounds import Rounds
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.presence.agent_builder import AgentBuilder
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.intake import EvidenceIntake
from agent_hub.daemon.presence.loop import PresenceLoop
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.registry import SessionRegistry
from agent_hub.daemon.presence.reports import ReportQueue
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.presence.verdict_store import VerdictStore
from agent_hub.daemon.store.database import Database
from agent_hub.watchers.adapters import Adapter, AdapterContext, Adapters, read_manifests
from agent_hub.watchers.control.terminals import AdapterTerminals
from agent_hub.watchers.formats.coding_os.layout import STATE_DIR
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.presence_sources import PresenceSources
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.watcher import FileWatcher


def build_base(
    home: Home, settings: Settings, db: Database, group: asyncio.TaskGroup, hosted: HostedProcesses
) -> tuple[HubCore, Lifetime, ActionRules]:
    clock, bus, health = SystemClock(), Bus(), Health()
    supervisor, stream = Supervisor(group, health, clock), EventStream(bus, clock)
    rounds, watcher = Rounds(clock), FileWatcher(health, native=settings.watch == "native")
    # Use the OS probes that need no /proc, as on macOS. `AGENT_HUB_PORTABLE=1` forces it.
    portable = sys.platform != "linux" or os.environ.get("AGENT_HUB_PORTABLE") == "1"
    manifests = read_manifests(home)
    variables = [glob for each in manifests for glob in each.process_variables]
    processes = ProcessTable(portable=portable, variables=variables)
    worktree_folders = [each.worktrees for each in manifests if each.worktrees]
    projects = Projects(db, locate, worktree_folders, (settings.tasks_dir, STATE_DIR))

    identities, verdicts = IdentityStore(db), VerdictStore(db, health, clock)
    reports = ReportQueue(processes.probe)
    registry = SessionRegistry(identities, verdicts, reports)
    notes, intake = SessionNotes(registry), EvidenceIntake(registry, reports, clock)
    work = WorkQueue("reading agents' files", Limits(seconds=60), health, clock)

    def context_of(adapter: Adapter, _adapters: Adapters) -> AdapterContext:
        """Parts are built at their first use, which is after all of presence has been built."""
        evidence = intake
        if adapter.folder.parent == home.adapters:
            evidence = ReleasedSessions(
                registry, reports, clock, sessions=sessions, notes=notes, loop=presence
            )
        return AdapterContext(
            adapter=adapter,
            home=home,
            settings=settings,
            sessions=evidence,
            projects=projects,
            processes=processes,
            watcher=watcher,
            health=health,
            supervisor=supervisor,
            work=work,
            clock=clock,
            _adapters=_adapters,
        )

    adapters = Adapters(home, settings, health, context_of)
    terminals = AdapterTerminals(adapters, processes, clock, portable=portable)
    rules = ActionRules(terminals, hosted, notes)
    bus.subscribe(rules.note_event)
    sessions = Sessions(
        registry=registry,
        notes=notes,
        identities=identities,
        verdicts=verdicts,
        agent_builder=AgentBuilder(
            projects, processes, adapters, rules, settings.context_windows, clock, settings.machine
        ),
        processes=processes,
        clock=clock,
        keep_seconds=settings.keep_finished_seconds,
    )
    presence = PresenceLoop(
        sessions=sessions,
        registry=registry,
        reports=reports,
        notes=notes,
        verdicts=verdicts,
        processes=processes,
        bus=bus,
        health=health,
        clock=clock,
        reread=watcher.reread,
        keep_seconds=settings.keep_finished_seconds,
    )
    base = HubCore(
        home=home,
        settings=settings,
        db=db,
        clock=clock,
        bus=bus,
        stream=stream,
        health=health,
        supervisor=supervisor,
        rounds=rounds,
        watcher=watcher,
        processes=processes,
        projects=projects,
        adapters=adapters,
        sessions=sessions,
        intake=intake,
        notes=notes,
        presence=presence,
        sources=PresenceSources(adapters, supervisor),
    )

    def pace_watcher(*_: object) -> None:
        watcher.hurry(stream.clients > 0 or sessions.any_live())

    stream.on_clients(pace_watcher)
    sessions.on_change(pace_watcher)
    sessions.on_change(projects.active.agent_changed)
    watcher.on_resume(presence.look_again)
    watcher.on_change(rounds.note_activity)
    rounds.on_round(watcher.sweep)
    rounds.on_round(projects.review_some)

    life = Lifetime(supervisor, clock)
    life.core_loop("verdicts", verdicts.run)
    life.step(projects.load)
    life.step(presence.restore)
    life.step(partial(adapters.watch_for_absent, watcher))
    life.step(partial(_start_presence_sources, base))
    life.step(pace_watcher)
    life.core_loop("file watcher", watcher.run)
    life.core_loop("presence", presence.run)
    life.loop("heartbeats", stream.send_heartbeats)
    life.step(rounds.note_activity)
    life.on_stop(rounds.close)
    life.on_stop(presence.close)
    return base, life, rules


async def _start_presence_sources(base: HubCore) -> None:
    """Classify no session until every source has read its files, or a live one might seem gone."""
    base.sources.start()
    await base.sources.wait_ready()
    await base.presence.settle()
    await base.presence.settle()  # the projects of the sessions just found may hold more evidence
