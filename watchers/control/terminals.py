"""The adapters' parts that control terminals."""

from agent_hub.daemon.control.terminal import PeerInbox, TerminalControl
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.evidence import Liveness, Process
from agent_hub.daemon.presence.ports import ResumeListener
from agent_hub.daemon.presence.resume import Resume
from agent_hub.watchers.adapters import (
    PEER_INBOX,
    PRESENCE,
    RUNTIME,
    SCREEN,
    TERMINAL_CONTROL,
    Adapters,
)
from agent_hub.watchers.control.pane_control import PaneControl
from agent_hub.watchers.control.plain_text import escape_for_chat
from agent_hub.watchers.system import tmux
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.shell import user_environment


class AdapterTerminals:
    def __init__(
        self, adapters: Adapters, processes: ProcessTable, clock: Clock, *, portable: bool
    ) -> None:
        self._processes = processes
        self._adapters, self._clock, self._portable = adapters, clock, portable
        self._has_tmux = False
        # By agent. Each remembers the turns that it has interrupted.
        self._panes: dict[str, PaneControl] = {}

    def has_runtime(self, agent: str) -> bool:
        adapter = self._adapters.by_id.get(agent)
        return adapter is not None and adapter.has(RUNTIME)

    def has_tmux(self) -> bool:
        self._has_tmux = self._has_tmux or tmux.is_installed()
        return self._has_tmux

    def as_plain_text(self, agent: str, text: str) -> str:
        return escape_for_chat(self._adapters, agent, text)

    def terminate(self, process: Process) -> bool:
        return self._processes.terminate(process)

    def is_suspended(self, pid: int) -> bool:
        return self._processes.is_suspended(pid)

    def is_alive(self, process: Process) -> bool:
        return self._processes.probe(process) is Liveness.ALIVE

    async def open_window(self, resume: Resume, name: str) -> Process:
        env = await user_environment() | dict(resume.environment)
        window = await tmux.open_window(resume.words, cwd=resume.folder or "/", env=env, name=name)
        self._processes.note_window(window.pid, window.terminal)
        return Process(window.pid, ran_at=self._clock.now())

    def note_resumed(self, agent: Agent, folder: str, process: Process) -> None:
        presence = self._adapters.working_part(agent.agent, PRESENCE)
        if isinstance(presence, ResumeListener) and agent.sdk_uuid:
            presence.resumed(agent.sdk_uuid, folder, process)

    def controls(self, agent: str) -> list[TerminalControl]:
        own = self._adapters.working_part(agent, TERMINAL_CONTROL)
        screen = self._adapters.working_part(agent, SCREEN)
        if screen and agent not in self._panes:
            self._panes[agent] = PaneControl(screen, self._clock, portable=self._portable)
        return [control for control in (own, self._panes.get(agent)) if control]

    def peer_inbox(self, agent: str) -> PeerInbox | None:
        return self._adapters.working_part(agent, PEER_INBOX)
