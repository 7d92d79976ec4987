"""Send, interrupt and stop for Codex's terminals.

A thread of the shared daemon is reached by protocol, so nothing is typed. A terminal with a process
of its own is left to its pane, except while it holds several threads: keys would then reach the
one that it shows, and nothing says which that is.
"""

import contextlib
from collections.abc import Collection

from agent_hub.watchers.agents.codex.presence import presence_of
from agent_hub.watchers.agents.codex.rpc import Connection, Disconnected, Refused, text_input
from agent_hub.watchers.agents.codex.screen import CodexScreen
from agent_hub.watchers.formats.fields import mappings
from agent_hub.watchers.sdk import (
    Action,
    AdapterContext,
    Agent,
    Conflict,
    Doing,
    HubError,
    Lifecycle,
    NotNow,
    OutgoingPrompt,
    PaneControl,
    Process,
    TerminalControl,
)

_ACTIONS = (Action.SEND, Action.INTERRUPT)
_QUIT = OutgoingPrompt("/quit", command=True)
_BUSY = (Doing.WORKING, Doing.WAITING)
_POLL_SECONDS, _QUIT_TRIES = 0.1, 30
_NO_DAEMON = "Codex's shared daemon does not answer."
_SEVERAL = (
    "Its terminal holds several threads, as for a minute after /new, and the hub can't tell which "
    "one it shows."
)
_NOT_EXCLUSIVE = (
    "The hub closes a terminal only if it shows this thread and no other, and that is not certain "
    "now. Interrupt the thread, or close it with /quit."
)


class CodexControl(TerminalControl):
    steers = interrupts_dialogs = record_has_times = True

    def __init__(self, context: AdapterContext) -> None:
        self._context, self._presence = context, presence_of(context)
        self._pane = PaneControl(CodexScreen(), context.clock, portable=context.processes.portable)

    def offers(self, agent: Agent) -> Collection[Action]:
        thread = self._presence.thread(agent.sdk_uuid)
        if not (thread and thread.holder):
            return ()
        if self._presence.daemon_of(thread.id):
            return (*_ACTIONS, Action.STOP) if thread.viewer.separable else _ACTIONS
        if thread.holder.shared or not agent.terminal:
            return ()
        # Keys could reach another thread of this terminal. Offering the actions here keeps the hub
        # from falling back on the pane.
        return _ACTIONS if thread.has_siblings else (Action.STOP,)

    def why_not(self, agent: Agent) -> str | None:
        thread = self._presence.thread(agent.sdk_uuid)
        if thread and thread.holder and thread.holder.is_daemon:
            return _NO_DAEMON
        if thread and thread.holder and thread.holder.shared:
            return "It runs in an editor or a program that the hub can't reach. Use it there."
        return None

    def why_no_interrupt(self, agent: Agent) -> str | None:
        thread = self._presence.thread(agent.sdk_uuid)
        return _SEVERAL if thread and thread.has_siblings else None

    async def check(self, agent: Agent) -> None:
        self._connection(agent)
        if self._doing(agent) is Doing.WAITING:
            raise NotNow("It waits for an answer. Resume it in a terminal, or stop it.")

    async def send(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        await self.check(agent)
        if prompt.command:
            await self._type_command(agent, prompt)
            return
        if self._doing(agent) is Doing.WORKING and not prompt.steer:
            raise NotNow("It waits for the turn under way to end.")
        # During a turn, this joins it.
        params = {"threadId": agent.sdk_uuid, "input": text_input(prompt.text)}
        with contextlib.suppress(Disconnected):  # its rollout tells whether the prompt arrived
            await self._connection(agent).call("turn/start", params)

    async def took_command(self, agent: Agent) -> bool:
        return await self._pane.took_command(agent)

    async def interrupt(self, agent: Agent, last_prompt: str | None) -> None:
        """End the turns of the thread and of its subagents, which keep it working too."""
        connection, daemon = self._connection(agent), self._presence.daemon_of(agent.sdk_uuid)
        for name, thread in list(daemon.threads.items() if daemon else ()):
            own = thread.description and thread.description.session == agent.sdk_uuid
            if own and thread.state.doing in _BUSY:
                with contextlib.suppress(Refused):  # the turn has just ended
                    query = {"threadId": name, "limit": 1, "itemsView": "notLoaded"}
                    turns = mappings(
                        (await connection.call("thread/turns/list", query)).get("data")
                    )
                    turn = turns[0].get("id") if turns else ""
                    await connection.call("turn/interrupt", {"threadId": name, "turnId": turn})

    async def stop(self, agent: Agent) -> None:
        """End the turn, and close the thread's terminal. The daemon itself gets no signal."""
        thread = self._presence.thread(agent.sdk_uuid)
        if thread and thread.holder and not (thread.holder.shared or thread.has_siblings):
            await self._stop_own_process(agent, thread.holder.process)
            return
        self._connection(agent)
        viewer = await self._presence.viewer_now(agent.sdk_uuid)
        if not viewer.separable:
            raise Conflict(_NOT_EXCLUSIVE)
        await self.interrupt(agent, None)
        if viewer.terminal and not await self._quit(agent, viewer.terminal):
            self._context.processes.terminate(viewer.terminal)

    async def _stop_own_process(self, agent: Agent, process: Process) -> None:
        """If this raises, as under a dialog, the process gets SIGTERM."""
        if agent.lifecycle is Lifecycle.WORKING:
            await self._pane.interrupt(agent, None)
        if not await self._quit(agent, process):
            raise NotNow("Its terminal takes no command now.")

    async def _quit(self, agent: Agent, terminal: Process) -> bool:
        """Type /quit if the pane takes it, as a signal leaves the terminal's screen in disorder."""
        for _ in range(_QUIT_TRIES if agent.terminal else 0):
            try:
                await self._pane.send(agent.model_copy(update={"pid": terminal.pid}), _QUIT)
            except NotNow:
                await self._context.clock.sleep(_POLL_SECONDS)  # its dialog has yet to close
            except HubError:
                return False
            else:
                return True
        return False

    async def _type_command(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        """A slash command belongs to the terminal, and the daemon knows none."""
        viewer = await self._presence.viewer_now(agent.sdk_uuid)
        if not (viewer.exclusive and viewer.terminal and agent.terminal):
            raise Conflict("A command needs a tmux pane that shows this thread and no other.")
        await self._pane.send(agent.model_copy(update={"pid": viewer.terminal.pid}), prompt)

    def _connection(self, agent: Agent) -> Connection:
        daemon = self._presence.daemon_of(agent.sdk_uuid)
        if daemon and daemon.connection:
            return daemon.connection
        thread = self._presence.thread(agent.sdk_uuid)
        several = thread and thread.has_siblings
        raise NotNow(_SEVERAL if several else _NO_DAEMON)

    def _doing(self, agent: Agent) -> Doing | None:
        daemon = self._presence.daemon_of(agent.sdk_uuid)
        return daemon.threads[agent.sdk_uuid or ""].state.doing if daemon else None
