"""The parts of an adapter whose agent runs a `LinkedPlugin`."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence

from agent_hub.daemon.control.terminal import OutgoingPrompt, TerminalControl
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.inbox.ports import OpenDialog
from agent_hub.daemon.inbox.questions import Need
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle
from agent_hub.daemon.presence.evidence import Process
from agent_hub.watchers.adapters import PRESENCE, AdapterContext
from agent_hub.watchers.agents.plugins.connections import PluginConnections
from agent_hub.watchers.agents.plugins.statuses import PluginStatuses
from agent_hub.watchers.agents.process_matcher import ProcessMatcher
from agent_hub.watchers.formats.fields import Json, count, string
from agent_hub.watchers.hooks.installer import installation


class PluginPresence(ABC):
    """Takes a session's process from the plugin where that runs, and infers it elsewhere."""

    def __init__(self, context: AdapterContext) -> None:
        self.context = context
        self.connections = PluginConnections(context)
        self.statuses = PluginStatuses(context, self.follow)
        self.matcher = ProcessMatcher(context, self.is_agent, lambda name: self.follow(name, None))
        context.sessions.on_reaped(lambda identity, _: self.unfollow(identity.sdk_uuid or ""))

    @abstractmethod
    def is_agent(self, words: Sequence[str]) -> bool:
        """Tell the agent's program by its command line."""

    @abstractmethod
    def follow(self, sdk_uuid: str, transcript: str | None) -> None:
        """Report a session's `Turn` from now on. It may be followed already."""

    @abstractmethod
    def unfollow(self, sdk_uuid: str) -> None: ...

    @abstractmethod
    async def watch_writes(self, caught_up: Callable[[], None]) -> None:
        """Tell `matcher` of each write until cancelled, after those from before the start."""

    def resumed(self, sdk_uuid: str, cwd: str, process: Process) -> None:
        """An installed plugin reports the session itself, once it can take a prompt."""
        setup, hub = self.context.adapter.setup_class(), installation(self.context.home)
        with contextlib.suppress(HubError):
            if any(setup(folder, hub).inspect_hooks() for folder in self.context.homes):
                return
        self.matcher.resumed(sdk_uuid, cwd, process)

    async def run(self, ready: Callable[[], None]) -> None:
        caught_up = asyncio.Event()
        with contextlib.closing(self.statuses.watch()):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.connections.run())
                tasks.create_task(self.watch_writes(caught_up.set))
                await caught_up.wait()
                await self.matcher.settle()
                ready()
                await self.matcher.run()


def _presence_of(context: AdapterContext) -> PluginPresence:
    presence = context.part(PRESENCE)
    assert isinstance(presence, PluginPresence)
    return presence


class PluginControl(TerminalControl):
    steers = True

    def __init__(self, context: AdapterContext) -> None:
        self._presence, self._label = _presence_of(context), context.adapter.manifest.label

    def offers(self, agent: Agent) -> Collection[Action]:
        held = self._presence.statuses.reports(agent.pid or 0, agent.sdk_uuid or "")
        return (Action.SEND, Action.INTERRUPT) if held else ()

    def why_not(self, agent: Agent) -> str:
        return f"It lacks the hub's plugin. Run `agent-hub setup`, and restart {self._label}."

    async def send(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        if prompt.command:
            raise Conflict(f"{self._label} takes commands only in its own terminal.")
        await self._command(agent, {"do": "send", "text": prompt.text, "steer": prompt.steer})

    async def interrupt(self, agent: Agent, last_prompt: str | None) -> None:
        await self._command(agent, {"do": "interrupt"})

    async def _command(self, agent: Agent, command: Json) -> None:
        assert agent.pid
        await self._presence.connections.command(agent.pid, command | {"session": agent.sdk_uuid})


class PluginDialogs(ABC):
    """Lists the plugins' open requests in the inbox, beside the terminal's own dialog."""

    def __init__(self, context: AdapterContext) -> None:
        self._context, self._presence = context, _presence_of(context)

    @abstractmethod
    def need(self, request: Json) -> Need: ...

    async def run(self, ask: OpenDialog) -> None:
        wake = asyncio.Event()
        asked: dict[tuple[int, str], asyncio.Task[None]] = {}
        with contextlib.ExitStack() as stack:
            stack.callback(self._presence.connections.on_requests(wake.set))
            stack.callback(self._context.sessions.on_change(lambda *_: wake.set()))
            async with asyncio.TaskGroup() as tasks:
                while True:
                    now_open = self._open_requests()
                    for key in asked.keys() - now_open.keys():
                        asked.pop(key).cancel()
                    for key, (agent, request) in now_open.items():
                        if key not in asked and agent.lifecycle is Lifecycle.WAITING:
                            asked[key] = tasks.create_task(self._settle(ask, key, agent, request))
                    await wake.wait()
                    wake.clear()

    def _open_requests(self) -> dict[tuple[int, str], tuple[Agent, Json]]:
        found = {}
        for pid, request in self._presence.connections.requests():
            name, key = string(request.get("session")) or "", string(request.get("id"))
            agent = self._context.sessions.peek(name)
            if key and agent and self._presence.statuses.reports(pid, name):
                found[pid, key] = (agent, request)
        return found

    async def _settle(
        self, ask: OpenDialog, key: tuple[int, str], agent: Agent, request: Json
    ) -> None:
        """List the request again if an answer did not arrive, as the dialog is then still open."""
        (pid, name), need = key, self.need(request)
        asked_at = count(request.get("asked_at")) / 1000 or self._context.clock.now()
        part = f"{self._context.agent} answers"
        while decision := await ask(agent, need, key=name, asked_at=asked_at):
            answer = decision.model_dump() | {
                "do": "answer",
                "request": name,
                "answers": [decision.answers.get(each.question, []) for each in need.asks],
            }
            self._context.health.problem(part, None)
            try:
                return await self._presence.connections.command(pid, answer)
            except HubError as error:
                why = f"An answer to {agent.session_id} did not arrive. {error}"
                self._context.health.problem(part, why)
