"""Stopping a background session. After a signal, Claude Code's supervisor would start it again."""

from collections.abc import Collection

from agent_hub.watchers.agents.claude.addresses import SessionAddresses
from agent_hub.watchers.agents.claude.program import installed_program
from agent_hub.watchers.sdk import (
    Action,
    AdapterContext,
    Agent,
    TerminalControl,
    Unavailable,
    run_quietly,
    user_environment,
)

_STOP_SECONDS = 30.0


class ClaudeJobs(TerminalControl):
    def __init__(self, context: AdapterContext) -> None:
        self._adapter, self._addresses = context.adapter, SessionAddresses(context)

    def offers(self, agent: Agent) -> Collection[Action]:
        address = self._addresses.of(agent)
        return [Action.STOP] if address and address.job else []

    async def stop(self, agent: Agent) -> None:
        address = self._addresses.of(agent)
        if address is None or address.job is None:
            raise Unavailable("It no longer runs in the background.")
        env = await user_environment()
        env |= self._adapter.environment_of(agent.sdk_uuid or "", [f"{address.home}/sessions"])
        command = [installed_program(env.get("PATH", "")) or "claude", "stop", address.job]
        try:
            if not await run_quietly(command, env, _STOP_SECONDS):
                return
            why = "failed"
        except OSError as error:
            why = f"did not run ({error.strerror or 'it took too long'})"
        raise Unavailable(f"It runs in the background, and `claude stop {address.job}` {why}.")
