"""The worktree of a start: making it, and running a trusted project's set-up command."""

import asyncio
from collections import defaultdict

from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.launch.attempts import AttemptStore, StartAttempt
from agent_hub.daemon.launch.ports import Worktrees


class Workspaces:
    def __init__(
        self,
        worktrees: Worktrees,
        attempts: AttemptStore,
        bases: BaseStore,
        trust: Trust,
        services: RunServices,
    ) -> None:
        self.worktrees, self._attempts, self._bases = worktrees, attempts, bases
        self._trust, self._services = trust, services
        # By project. Two starts must not choose the same name.
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def trusted(self, project: str, agent: str | None) -> bool | None:
        """Give the user's own answer, from the hub or from the agent's record of it."""
        try:
            runtime = self._services.runtime(agent)[1]
        except HubError:
            runtime = None
        return await self._trust.given(project, runtime)

    async def prepare(self, attempt: StartAttempt, name: str, *, setup: bool) -> list[str]:
        """Make a worktree for the attempt to start in, and give any notices for the user."""
        project, notices = attempt.project, []
        command = await self.worktrees.setup_command(attempt.folder) if setup else None
        if command and not (trusted := await self.trusted(project, attempt.agent)):
            if trusted is None:
                raise Conflict(
                    f"This project has the set-up command `{one_line(command, 300)}`, and you have "
                    "not said whether you trust it. Answer that in the page, or run "
                    "`agent-hub run` with --trust or --no-setup."
                )
            notices.append("The set-up command did not run, as you don't trust this project.")
            command = None
        async with self._locks[project]:
            new = attempt.worktree = await self.worktrees.plan(project, attempt.folder, name)
            await self._attempts.save(attempt)
            await self.worktrees.make(new)
        await self._bases.note_worktree(
            new.path, new.branch, sha=new.sha, base_branch=new.base_branch
        )
        attempt.folder = new.path
        if command:
            await self.worktrees.set_up(new, command)
        return notices

    async def discard(self, attempt: StartAttempt) -> str | None:
        """Remove the attempt's worktree, or say why it stays."""
        if attempt.worktree is None:
            return None
        async with self._locks[attempt.project]:
            return await self.worktrees.discard(attempt.worktree)
