"""Builds the launcher, which starts agents."""

from agent_hub.api.hub import HubCore
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.launch.attempts import AttemptStore
from agent_hub.daemon.launch.claims import StartClaims
from agent_hub.daemon.launch.launcher import Launcher
from agent_hub.daemon.launch.startup import StartupMonitor
from agent_hub.daemon.launch.workspace import Workspaces
from agent_hub.watchers.control.run_services import AgentRunServices
from agent_hub.watchers.git.worktrees import WORKTREE_LIMITS, GitWorktrees
from agent_hub.watchers.launch.commands import ManifestCommands
from agent_hub.watchers.launch.start_windows import TmuxStartWindows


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
