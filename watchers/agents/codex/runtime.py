"""Codex behind the runtime port. Each conversation has an app-server of its own."""

import glob
from functools import partial
from pathlib import Path

from agent_hub.watchers.agents.codex.conversation import CodexConversation
from agent_hub.watchers.agents.codex.presence import presence_of
from agent_hub.watchers.agents.codex.program import find_program
from agent_hub.watchers.agents.codex.rollout import rollouts_of
from agent_hub.watchers.agents.codex.trust import is_trusted, trust_settings
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.sdk import (
    Abilities,
    AdapterContext,
    Conversation,
    Launch,
    Unavailable,
    deadline,
)

_START_SECONDS = 90.0
# The name under which `agent-hub setup` registers it too, so a chat has its tools only once.
_SERVER = "mcp_servers.agent-hub"
_HOSTED = (
    "The user reads this session in Agent Hub. Your process exits when your turn ends, and the "
    "next prompt resumes you. Background commands and subagents end with it, so wait within the "
    "turn for any result that you need."
)


class CodexRuntime:
    abilities = Abilities(fork=True, steer=True, choose_id=True, verbatim=True)

    def __init__(self, context: AdapterContext) -> None:
        self._context, self._work = context, context.work

    async def start(self, launch: Launch) -> Conversation:
        holder = await self._holder(launch.history)
        history = None if holder is None and launch.may_lack_history else launch.history
        home = holder or self._context.homes[0]
        # They are set when the daemon was started from inside a thread, which a chat is no part of.
        foreign = self._context.adapter.manifest.session_variables
        env = {name: value for name, value in launch.env.items() if name not in foreign}
        program = await find_program(env)
        settings = await self._work.run(launch.cwd, "Preparing Codex", _prepare, home, launch)
        thread: Json = {"cwd": launch.cwd, "model": launch.model, "config": settings}
        method = "thread/start"
        if history:
            method = "thread/resume" if history == launch.sdk_uuid else "thread/fork"
            thread |= {"threadId": history, "excludeTurns": True}
        report = partial(presence_of(self._context).chat_said, home)
        conversation = CodexConversation(self._context, home, report)
        try:
            async with deadline(self._context.clock, _START_SECONDS):
                await conversation.start(program, env | {"CODEX_HOME": str(home)})
                await conversation.open(method, thread, [_HOSTED, launch.instructions])
        except BaseException as error:
            await conversation.close()
            if isinstance(error, TimeoutError):
                raise Unavailable(f"Codex did not start in {_START_SECONDS:.0f} s.") from None
            raise
        return conversation

    async def trusts(self, project: str, history: str | None) -> bool:
        home = await self._holder(history) or self._context.homes[0]
        return await self._work.run(
            str(home), "Reading Codex's settings", is_trusted, home, project
        )

    async def _holder(self, thread: str | None) -> Path | None:
        """Find which of Codex's folders has a thread's rollout."""
        if thread is None:
            return None
        holders = (home for home in self._context.homes if rollouts_of(home, glob.escape(thread)))
        what = f"Finding the rollout of {thread}"
        return await self._work.run(thread, what, lambda: next(holders, None))


def _prepare(home: Path, launch: Launch) -> Json:
    """Make Codex's folder, and give what overrides its `config.toml` for this thread. Blocks."""
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(f"Codex's folder {home} can't be made: {error.strerror}.") from None
    command, *arguments = launch.mcp_command
    return {
        "projects": trust_settings(launch.cwd, trusted=launch.trusted),
        f"{_SERVER}.command": command,
        f"{_SERVER}.args": arguments,
        # Codex gives a server few variables, and these lead it to this hub.
        f"{_SERVER}.env": {
            name: value
            for name, value in launch.env.items()
            if name.startswith(("AGENT_HUB_", "XDG_"))
        },
        # Otherwise the first turn would not wait for the server, and would lack its tools.
        f"{_SERVER}.required": True,
        f"{_SERVER}.startup_timeout_sec": _START_SECONDS,
        **{f"{_SERVER}.tools.{tool}.approval_mode": "approve" for tool in launch.approved_tools},
    }
