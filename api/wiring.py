"""Builds every object of the daemon, in order, and then starts them.

Each `_build_*` function makes one feature from those before it, connects it to them, and adds its
steps to the `Lifetime`. No step runs until everything is built and connected.
"""

import asyncio
import contextlib
import os
import sys
from functools import partial

from agent_hub.api.http.caller import executor_of
from agent_hub.api.http.render.renderer import Renderer
from agent_hub.api.http.stream import EventStream
from agent_hub.api.hub import Base, Hub
from agent_hub.daemon import __version__
from agent_hub.daemon.board.archiver import TaskArchiver
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.files import FILE_LIMITS
from agent_hub.daemon.board.missing import STASH_LIMITS
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.releaser import TaskReleaser
from agent_hub.daemon.control.actions import ActionRules
from agent_hub.daemon.control.active_runs import ActiveRuns
from agent_hub.daemon.control.controls import Controls
from agent_hub.daemon.control.delivery import DeliveryQueues
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.planner import RunPlanner
from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.record import AgentRecords
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.git.edits import GIT_LIMITS, EditTracker
from agent_hub.daemon.git.line_counts import LineCounter
from agent_hub.daemon.git.store import GitStore
from agent_hub.daemon.history import words
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.announcer import TranscriptAnnouncer
from agent_hub.daemon.history.catalog import Catalog
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.listings import AgentListings
from agent_hub.daemon.history.retention import Retention
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.history.service import History
from agent_hub.daemon.history.transcript_flags import TranscriptFlags
from agent_hub.daemon.inbox.open_calls import OpenCalls
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.launch.attempts import AttemptStore
from agent_hub.daemon.launch.claims import StartClaims
from agent_hub.daemon.launch.launcher import Launcher
from agent_hub.daemon.launch.startup import Startups
from agent_hub.daemon.launch.workspace import Workspaces
from agent_hub.daemon.ledger.service import Ledgers
from agent_hub.daemon.ledger.store import LedgerOwner, LedgerStore
from agent_hub.daemon.notifications.queue import NotificationQueue
from agent_hub.daemon.presence.agent import Agent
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
from agent_hub.daemon.trace.service import TRACE_LIMITS, Traces
from agent_hub.watchers.adapters import DIALOGS, PRESENCE, AdapterContext, Adapters, read_manifests
from agent_hub.watchers.agents.commands import ManifestCommands
from agent_hub.watchers.agents.run_services import AgentRunServices
from agent_hub.watchers.agents.terminals import AdapterTerminals
from agent_hub.watchers.docs.search import DocSearcher
from agent_hub.watchers.formats.coding_os.layout import STATE_DIR
from agent_hub.watchers.formats.coding_os.trace_files import TraceFiles
from agent_hub.watchers.git.checkouts import GitCheckouts
from agent_hub.watchers.git.merges import MERGE_LIMITS, Merges
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.git.reviews import REVIEW_LIMITS, Reviews
from agent_hub.watchers.git.uncommitted import uncommitted
from agent_hub.watchers.git.worktrees import WORKTREE_LIMITS, GitWorktrees
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.notifications import NotificationSender
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.start_windows import TmuxStartWindows
from agent_hub.watchers.system.watcher import FileWatcher
from agent_hub.watchers.tasks.board_watcher import BoardWatcher
from agent_hub.watchers.tasks.folder import Folder
from agent_hub.watchers.transcripts.containers import Containers
from agent_hub.watchers.transcripts.digest_workers import digest_readers
from agent_hub.watchers.transcripts.finder import Finder
from agent_hub.watchers.transcripts.providers import Providers
from agent_hub.watchers.transcripts.snapshots import SnapshotStore

# How long the adapters' first look at their files may hold up the start.
_FIRST_LOOK_SECONDS = 2.0
# More threads would not compute faster, and would take turns away from the event loop.
_COMPUTING_LIMITS = Limits(seconds=30, threads=4, threads_per_key=1)


def build(
    home: Home, settings: Settings, db: Database, group: asyncio.TaskGroup
) -> tuple[Hub, Lifetime]:
    hosted = HostedProcesses()
    base, life, rules = _build_base(home, settings, db, group, hosted)
    history, providers, listings = _build_history(base, life)
    edits = _build_git(base, life, history)
    boards, board_watcher = _build_board(base, life, history, edits)
    reviews, merges = _build_review(base, life, history, edits, boards)
    ledgers = _build_ledger(base, life, history)
    traces, trace_files = _build_trace(base, life, history)
    inbox = _build_inbox(base, life, history, hosted)
    runs, trust = RunStore(db), Trust(db)
    preparing = WorkQueue("preparing chats", Limits(seconds=30), base.health, base.clock)
    run_services = AgentRunServices(home, base.adapters, history, boards, preparing)
    prompts = PendingPrompts(db, base.bus, base.clock)
    runner = _build_control(base, life, history, inbox, hosted, runs, trust, run_services, prompts)
    controls = _build_actions(base, life, history, rules, runner, prompts)
    launcher = _build_launch(base, life, boards, runner, run_services, trust)
    _build_notifications(base, life, runner, hosted)
    renderer = Renderer(base.clock)
    life.on_stop(renderer.close)
    docs = DocSearcher(home.cache_dir / "doc-index", base.health, base.clock)
    life.on_stop(docs.close)
    hub = Hub(
        **vars(base),
        history=history,
        providers=providers,
        listings=listings,
        edits=edits,
        bases=reviews.bases,
        reviews=reviews,
        merges=merges,
        boards=boards,
        board_watcher=board_watcher,
        ledgers=ledgers,
        traces=traces,
        trace_files=trace_files,
        inbox=inbox,
        runs=runs,
        trust=trust,
        run_services=run_services,
        runner=runner,
        launcher=launcher,
        controls=controls,
        docs=docs,
        git_queue=edits.queue,
        graph_queue=WorkQueue("graph", _COMPUTING_LIMITS, base.health, base.clock),
        ledger_queue=WorkQueue("ledger checks", _COMPUTING_LIMITS, base.health, base.clock),
        caller_queue=WorkQueue("finding callers", Limits(seconds=10), base.health, base.clock),
        renderer=renderer,
    )
    return hub, life


def _build_base(
    home: Home, settings: Settings, db: Database, group: asyncio.TaskGroup, hosted: HostedProcesses
) -> tuple[Base, Lifetime, ActionRules]:
    clock, bus, health = SystemClock(), Bus(), Health()
    supervisor, stream = Supervisor(group, health, clock), EventStream(bus, clock)
    watcher = FileWatcher(health, native=settings.watch == "native")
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
    context_of = partial(
        AdapterContext,
        home=home,
        settings=settings,
        sessions=intake,
        projects=projects,
        processes=processes,
        watcher=watcher,
        health=health,
        supervisor=supervisor,
        work=WorkQueue("reading agents' files", Limits(seconds=60), health, clock),
        clock=clock,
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
            projects, processes, adapters, rules, settings.context_windows, clock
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
    base = Base(
        home=home,
        settings=settings,
        db=db,
        clock=clock,
        bus=bus,
        stream=stream,
        health=health,
        supervisor=supervisor,
        watcher=watcher,
        processes=processes,
        projects=projects,
        adapters=adapters,
        sessions=sessions,
        intake=intake,
        notes=notes,
        presence=presence,
    )

    def pace_watcher(*_: object) -> None:
        watcher.hurry(stream.clients > 0 or sessions.any_live())

    stream.on_clients(pace_watcher)
    sessions.on_change(pace_watcher)
    sessions.on_change(projects.active.agent_changed)
    watcher.on_resume(presence.look_again)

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
    life.loop("projects", partial(projects.keep_reviewing, clock, settings.keep_finished_seconds))
    life.on_stop(presence.close)
    return base, life, rules


async def _start_presence_sources(base: Base) -> None:
    """Judge nobody until every source has had its first look, or a live agent might seem gone."""

    def start(agent: str) -> asyncio.Event:
        ready = asyncio.Event()
        if source := base.adapters.working_part(agent, PRESENCE):
            base.supervisor.run(f"{agent} presence", partial(source.run, ready.set))
        else:
            ready.set()
        return ready

    looked = [start(agent) for agent in base.adapters.present]
    base.adapters.on_present(start)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_FIRST_LOOK_SECONDS):
            for ready in looked:
                await ready.wait()
    await base.presence.settle()
    await base.presence.settle()  # the projects of the sessions just found may hold more evidence


def _build_history(base: Base, life: Lifetime) -> tuple[History, Providers, AgentListings]:
    sessions, health, spawn = base.sessions, base.health, base.supervisor.spawn
    clock = base.clock
    finding = WorkQueue("finding transcripts", Limits(seconds=60), health, clock)
    indexing = WorkQueue("indexing transcripts", Limits(seconds=30), health, clock)
    reading = WorkQueue("reading excluded transcripts", Limits(seconds=200), health, clock)
    copying = WorkQueue("copying transcripts", Limits(600, threads_per_key=1), health, clock)
    providers = Providers(base.adapters, health, base.home.root / "snapshots")
    exclusion, retention_store = Exclusion(base.settings.exclude), RetentionStore(base.db)
    index = Index(base.home.index_db, repr((__version__, words.RULES, exclusion.globs)))
    admission = Admission(sessions.identities, base.projects, retention_store, exclusion)
    readers = digest_readers(providers.digesters, clock)
    indexer = Indexer(index, providers.digesters, readers, admission, indexing, health, clock)
    snapshots = SnapshotStore(base.home.root / "snapshots", sessions.identities, providers.working)
    containers = Containers(index, base.watcher, finding, health, clock)
    finder = Finder(
        index, indexer, base.watcher, containers, finding, health, clock, snapshots.copies
    )
    announcer = TranscriptAnnouncer(base.bus, sessions, clock)
    flags = TranscriptFlags(index, sessions, base.notes, spawn)
    retention = Retention(
        index, indexer, snapshots, retention_store, sessions, base.presence, copying, clock
    )
    history = History(
        index=index,
        indexer=indexer,
        catalog=Catalog(index, providers.working, sessions, retention_store, clock),
        retention=retention,
        retention_store=retention_store,
        changes=finder,
        sessions=sessions,
        announcer=announcer,
        work=reading,
        clock=clock,
        provider_of=providers.get,
    )

    sessions.on_change(finder.agent_changed)
    sessions.on_turn(finder.expect)
    finder.on_touched(announcer.touched)
    finder.on_changed(announcer.changed)
    finder.on_removed(flags.removed)
    indexer.on_stored(announcer.stored)
    indexer.on_stored(flags.stored)
    index.on_emptied(finder.start_over)
    sessions.identities.on_merge(lambda _, kept: spawn("rename", history.rename(kept)))
    health.show("indexing", lambda: history.progress().model_dump())

    if not os.path.exists(base.home.index_db) and providers.any_used():
        life.first(indexer.expect_backlog)  # its readers load on another core meanwhile
    life.step(retention_store.load)
    life.step(
        partial(
            providers.add_sources,
            finder,
            containers,
            snapshots,
            base.home,
            base.projects,
            base.watcher,
        )
    )
    life.step(finder.start_over)
    life.step(flags.start)
    life.loop("history", finder.run)
    life.loop("old history folders", finder.check_unwatched)
    life.loop("history backlog", indexer.run)
    life.loop("snapshots", retention.run)
    life.loop("index check", history.check_index)
    life.on_stop(providers.close)
    life.on_stop(readers.close)
    return history, providers, AgentListings(index, indexer, providers.working, spawn, clock)


def _build_git(base: Base, life: Lifetime, history: History) -> EditTracker:
    edits = EditTracker(
        sessions=base.sessions,
        notes=base.notes,
        store=GitStore(base.db),
        checkouts=GitCheckouts(base.watcher),
        queue=WorkQueue("git", GIT_LIMITS, base.health, base.clock),
        clock=base.clock,
        health=base.health,
    )
    history.on_forget(lambda gone: edits.store.forget(hub_id for *_, hub_id in gone))
    life.step(edits.start)
    life.loop("collisions", edits.run)
    return edits


def _build_board(
    base: Base, life: Lifetime, history: History, edits: EditTracker
) -> tuple[Boards, BoardWatcher]:
    settings, health = base.settings, base.health
    executor = partial(executor_of, base.adapters)
    boards = Boards(
        db=base.db,
        bus=base.bus,
        health=health,
        owners=Owners(base.sessions, base.notes, history.agent, executor, history.keep),
        folder_of=lambda project: Folder(project, settings.tasks_dir),
        stash_queue=WorkQueue("task stashes", STASH_LIMITS, health, base.clock),
        file_queue=WorkQueue("reading task files", FILE_LIMITS, health, base.clock),
        clock=base.clock,
    )
    watcher = BoardWatcher(boards, base.watcher, base.projects, settings.tasks_dir)
    left_behind = partial(uncommitted, history, edits)
    releaser = TaskReleaser(boards, settings, health, left_behind, history.chat, base.clock)
    life.step(watcher.start)
    life.loop("task files", boards.run)
    life.loop("task release", releaser.run)
    life.loop("task archiving", TaskArchiver(boards, health, base.projects, base.clock).run)
    life.on_stop(releaser.save)
    return boards, watcher


def _build_review(
    base: Base, life: Lifetime, history: History, edits: EditTracker, boards: Boards
) -> tuple[Reviews, Merges]:
    bases, spawn = BaseStore(base.db), base.supervisor.spawn
    reviews = Reviews(
        sessions=base.sessions,
        notes=base.notes,
        history=history,
        edits=edits,
        bases=bases,
        projects=base.projects,
        tasks_dir=base.settings.tasks_dir,
        queue=WorkQueue("changes", REVIEW_LIMITS, base.health, base.clock),
        clock=base.clock,
    )
    merge_queue = WorkQueue("merges", MERGE_LIMITS, base.health, base.clock)
    base.sessions.identities.on_merge(
        lambda former, kept: spawn("rename", bases.rename(former, kept.session_id))
    )
    history.on_forget(lambda gone: bases.forget(hub_id for *_, hub_id in gone))
    life.step(LineCounter(base.sessions, reviews.count_lines, spawn, base.clock).start)
    return reviews, Merges(reviews, boards, merge_queue)


def _build_ledger(base: Base, life: Lifetime, history: History) -> Ledgers:
    ledgers = Ledgers(LedgerStore(base.db), history, base.sessions.identities, base.bus)
    history.on_rounds(ledgers.wake)
    history.on_forget(
        lambda gone: ledgers.forget([LedgerOwner(agent, sdk_uuid) for agent, sdk_uuid, _ in gone])
    )
    life.loop("ledger", ledgers.run)
    return ledgers


def _build_trace(base: Base, life: Lifetime, history: History) -> tuple[Traces, TraceFiles]:
    queue = WorkQueue("making traces", TRACE_LIMITS, base.health, base.clock)
    tools = {name: kind for each in base.adapters.manifests() for name, kind in each.tools.items()}
    traces = Traces(history.read, queue, base.clock, tools)
    files = TraceFiles(
        home=base.home,
        db=base.db,
        sessions=base.sessions,
        projects=base.projects,
        watcher=base.watcher,
        bus=base.bus,
        is_watched=lambda: base.stream.clients > 0,
        queue=queue,
        clock=base.clock,
    )

    async def forget(gone: list[tuple[str, str, str]]) -> None:
        for *_, hub_id in gone:
            traces.drop(hub_id)
        await files.delete([hub_id for *_, hub_id in gone])

    history.on_forget(forget)
    life.loop("traces", files.announce_growth)
    life.loop("old traces", files.delete_expired)
    return traces, files


def _build_inbox(base: Base, life: Lifetime, history: History, hosted: HostedProcesses) -> Inbox:
    calls = OpenCalls(history.read)
    with_hook = {each.id for each in base.adapters.manifests() if each.answer_hook}
    inbox = Inbox(
        base.sessions,
        base.notes,
        base.bus,
        calls,
        base.supervisor,
        base.clock,
        hosted.drives,
        with_hook,
    )
    history.on_transcript(inbox.review_transcript)

    def start_dialogs(agent: str) -> None:
        if source := base.adapters.working_part(agent, DIALOGS):
            base.supervisor.run(f"{agent} dialogs", partial(source.run, inbox.ask_beside_dialog))

    life.step(inbox.start)
    for agent in base.adapters.present:
        life.step(partial(start_dialogs, agent))
    base.adapters.on_present(start_dialogs)
    life.on_stop(inbox.close)
    return inbox


def _build_control(
    base: Base,
    life: Lifetime,
    history: History,
    inbox: Inbox,
    hosted: HostedProcesses,
    store: RunStore,
    trust: Trust,
    services: AgentRunServices,
    prompts: PendingPrompts,
) -> Runner:
    active = ActiveRuns(
        store=store,
        prompts=prompts,
        sessions=base.sessions,
        notes=base.notes,
        hosted=hosted,
        bus=base.bus,
        inbox=inbox,
        services=services,
        supervisor=base.supervisor,
        clock=base.clock,
        limit=base.settings.max_chats,
    )
    planner = RunPlanner(services, trust, base.settings)
    runner = Runner(planner=planner, active=active, store=store, prompts=prompts, services=services)

    async def recover() -> None:
        with contextlib.suppress(Unavailable):  # a full disk must not keep presence from starting
            await runner.recover()

    history.on_forget(lambda gone: store.forget([hub_id for *_, hub_id in gone]))
    history.on_forget(lambda gone: prompts.forget([hub_id for *_, hub_id in gone]))
    life.step(recover)
    life.on_stop(runner.stop)
    return runner


def _build_actions(
    base: Base,
    life: Lifetime,
    history: History,
    rules: ActionRules,
    runner: Runner,
    prompts: PendingPrompts,
) -> Controls:
    records = AgentRecords(history.read)
    queues = DeliveryQueues(
        prompts=prompts,
        records=records,
        rules=rules,
        sessions=base.sessions,
        notes=base.notes,
        catch_up=base.catch_up,
        supervisor=base.supervisor,
        clock=base.clock,
    )

    async def agent_of(name: str) -> Agent:
        await base.catch_up()
        return await history.agent((await history.resolve(name)).session_id)

    base.bus.subscribe(queues.note_event)
    life.step(queues.recover)
    return Controls(
        rules=rules,
        queues=queues,
        prompts=prompts,
        records=records,
        runner=runner,
        sessions=base.sessions,
        agent_of=agent_of,
        clock=base.clock,
    )


def _build_launch(
    base: Base,
    life: Lifetime,
    boards: Boards,
    runner: Runner,
    services: AgentRunServices,
    trust: Trust,
) -> Launcher:
    queue = WorkQueue("starting agents", WORKTREE_LIMITS, base.health, base.clock)
    worktrees = GitWorktrees(queue, services.environment, base.settings.worktree_setup_seconds)
    attempts, windows = AttemptStore(base.db), TmuxStartWindows(queue)
    commands = ManifestCommands(base.adapters, services)
    launcher = Launcher(
        attempts=attempts,
        claims=StartClaims(boards),
        workspaces=Workspaces(worktrees, attempts, BaseStore(base.db), trust, services),
        commands=commands,
        windows=windows,
        startups=Startups(
            windows=windows,
            commands=commands,
            sessions=base.sessions,
            intake=base.intake,
            notes=base.notes,
            catch_up=base.catch_up,
            clock=base.clock,
        ),
        runner=runner,
        services=services,
        sessions=base.sessions,
        notes=base.notes,
        supervisor=base.supervisor,
        health=base.health,
        clock=base.clock,
    )
    life.step(launcher.recover)
    return launcher


def _build_notifications(
    base: Base, life: Lifetime, runner: Runner, hosted: HostedProcesses
) -> None:
    settings = base.settings.notifications
    if not (settings.desktop or settings.command):
        return
    queue = NotificationQueue(
        base.sessions,
        base.health,
        settings.events,
        deliver=NotificationSender(settings).deliver,
        is_ours=hosted.drives,
        clock=base.clock,
    )
    # What presence finds at the start is no news, so the queue listens only after that.
    life.step(partial(base.sessions.on_change, queue.changed))
    runner.on_end(queue.run_ended)
    life.loop("notifier", queue.run)
