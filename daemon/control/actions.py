"""Which actions work for a session now, and for each of the others, why not."""

from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.terminal import PeerInbox, TerminalControl, Terminals
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.inbox.questions import Question, QuestionState
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle, WaitingFor
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.ports import AvailableActions

SUSPENDED = "It is suspended, and can't exit cleanly like that. Run `fg` in its terminal first."
_FINISHED = "It has finished. Resume it first."
_UNKNOWN = "The hub can't check its process, which runs on another host or in a container."
_NO_PANE = (
    "It does not run in tmux. Start agents in tmux or with `agent-hub run`, or stop this one and "
    "resume it."
)


class ActionRules:
    def __init__(self, terminals: Terminals, hosted: HostedProcesses, notes: SessionNotes) -> None:
        self.terminals, self._hosted, self._notes = terminals, hosted, notes
        # The inbox's open requests: by session, and then by id, why each can't be answered.
        self._requests: dict[str, dict[str, str | None]] = {}

    def note_event(self, event: Event) -> None:
        """Follow the inbox, on which `answer` depends."""
        if not isinstance(event, Question):
            return
        requests = self._requests.setdefault(event.session_id, {})
        if event.state is QuestionState.OPEN:
            why_not = event.why_not or "Answer it in its terminal."
            requests[event.id] = None if event.answerable else why_not
        else:
            requests.pop(event.id, None)
        if not requests:
            del self._requests[event.session_id]
        self._notes.annotate(event.session_id)  # so that its Agent is built again

    def offer(self, agent: Agent, *, shared: bool) -> AvailableActions:
        """`shared` says that the session's process serves other sessions too."""
        obstacles = {
            Action.SEND: self._send(agent),
            Action.INTERRUPT: self._interrupt(agent),
            Action.STOP: self._stop(agent, shared),
            Action.RESUME: self._resume(agent),
            Action.JUMP: self._jump(agent),
            Action.ANSWER: self._answer(agent),
        }
        return AvailableActions(
            can=[action for action, why in obstacles.items() if why is None],
            cannot={action: why for action, why in obstacles.items() if why},
            takes_peer_messages=self.peer_inbox(agent) is not None,
        )

    def in_terminal(self, agent: Agent) -> bool:
        """Tell whether a process that is not the hub's holds the session."""
        return agent.lifecycle.live and not self._hosted.drives(agent)

    def control(self, agent: Agent, action: Action) -> TerminalControl | None:
        controls = self.terminals.controls(agent.agent)
        return next((control for control in controls if action in control.offers(agent)), None)

    def peer_inbox(self, agent: Agent) -> PeerInbox | None:
        if self._absent(agent) or not self.in_terminal(agent):
            return None
        inbox = self.terminals.peer_inbox(agent.agent)
        return inbox if inbox and inbox.reaches(agent) else None

    def _send(self, agent: Agent) -> str | None:
        if self.in_terminal(agent):
            return self._unreachable(agent, Action.SEND)
        if not self.terminals.has_runtime(agent.agent):
            return _FINISHED
        if agent.lifecycle.live or agent.has_transcript or self._notes.is_hosted(agent.session_id):
            return None
        return "It left no conversation to go on from."

    def _interrupt(self, agent: Agent) -> str | None:
        if not agent.lifecycle.live:
            return "It has finished, so there is no turn to interrupt."
        if not self.in_terminal(agent):
            return None
        if why := self._unreachable(agent, Action.INTERRUPT):
            return why
        control = self.control(agent, Action.INTERRUPT)
        if control and (why := control.why_no_interrupt(agent)):
            return why
        if agent.lifecycle is Lifecycle.WAITING:
            if (
                control
                and control.interrupts_dialogs
                and agent.waiting_for is not WaitingFor.DIALOG
            ):
                return None
            return "It shows a dialog, which an interrupt would answer. Answer or deny that first."
        return None if agent.lifecycle is Lifecycle.WORKING else "No turn is under way."

    def _stop(self, agent: Agent, shared: bool) -> str | None:
        if not agent.lifecycle.live:
            return "It has finished already."
        if why := self._absent(agent) or self._inferred(agent):
            return why
        if agent.pid and self.terminals.is_suspended(agent.pid):
            return SUSPENDED
        if not self.in_terminal(agent) or self.control(agent, Action.STOP):
            return None
        if shared:
            return "Its process serves other sessions too. Close it in its own terminal."
        return None if agent.pid else "Its agent names no process. Close it in its own terminal."

    def _resume(self, agent: Agent) -> str | None:
        if agent.lifecycle.live:
            return "It is still live. Stop it first."
        if not agent.resume_command:
            return "Its agent has no command that resumes this session."
        if not agent.has_transcript:
            return "It left no conversation to go on from."
        return None if self.terminals.has_tmux() else "tmux is not on the hub's PATH. Install it."

    def _jump(self, agent: Agent) -> str | None:
        if agent.terminal:
            return None
        return self._absent(agent) or (_NO_PANE if agent.pid or not agent.doubt else agent.doubt)

    def _answer(self, agent: Agent) -> str | None:
        reasons = list(self._requests.get(agent.session_id, {}).values())
        if not reasons:
            return "It has no request in the inbox."
        return None if None in reasons else reasons[0]

    def _unreachable(self, agent: Agent, action: Action) -> str | None:
        if why := self._absent(agent) or self._inferred(agent):
            return why
        if self.control(agent, action):
            return None
        controls = self.terminals.controls(agent.agent)
        if not controls:
            return f"The adapter of {agent.agent} can't control a terminal. Type there yourself."
        return next(filter(None, (control.why_not(agent) for control in controls)), _NO_PANE)

    def _inferred(self, agent: Agent) -> str | None:
        """Keys or a signal for a process that is only inferred could hit another session."""
        if agent.doubt and self.in_terminal(agent):
            return f"The hub does not act on a process that it has only inferred. {agent.doubt}."
        return None

    def _absent(self, agent: Agent) -> str | None:
        if agent.lifecycle is Lifecycle.UNKNOWN:
            return f"{agent.reason}." if agent.doubt else _UNKNOWN
        return None if agent.lifecycle.live else _FINISHED
