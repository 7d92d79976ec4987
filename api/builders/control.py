"""Builds hub chats, the actions on terminals, and launching."""

import contextlib

from agent_hub.api.hub import HubCore
from agent_hub.daemon.board.boards import Boards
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
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.history.service import History
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.launch.attempts import AttemptStore
from agent_hub.daemon.launch.claims import StartClaims
from agent_hub.daemon.launch.launcher import Launcher
from agent_hub.daemon.launch.startup import StartupMonitor
from agent_hub.daemon.launch.workspace import Workspaces
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.agents.commands import ManifestCommands
from agent_hub.watchers.agents.run_services import AgentRunServices
from agent_hub.watchers.git.worktrees import WORKTREE_LIMITS, GitWorktrees
from agent_hub.watchers.system.start_windows import TmuxStartWindows


def build_control(
    base: HubCore,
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
    history.on_forget(services.forget_chats)
    life.step(recover)
    life.on_stop(runner.stop)
    return runner


def build_actions(
    base: HubCore,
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


def build_launch(
    base: HubCore,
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
        startups=StartupMonitor(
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
