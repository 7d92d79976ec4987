"""The hub chats of other machines, whose ends only their `chat` events tell for certain."""

from agent_hub.daemon.control.runs import ChatEvent, Run
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.machines.remote_events import RemoteEvents
from agent_hub.daemon.presence.agent import Agent

_MAX_CHATS, _MAX_TEXT = 1000, 1000


class RemoteChats:
    def __init__(self, remote_events: RemoteEvents) -> None:
        # By session: the start of the passage that it streamed last.
        self._texts: dict[str, str] = {}
        self.on_end: Listeners[[Run]] = Listeners()
        remote_events.bus.subscribe(self._take)

    def drives(self, agent: Agent) -> bool:
        return agent.session_id in self._texts

    def _take(self, event: Event) -> None:
        if isinstance(event, Agent) and event.terminal:
            self._texts.pop(event.session_id, None)  # it was resumed in a terminal
        if not isinstance(event, ChatEvent):
            return
        text = self._texts.pop(event.session_id, "")
        if event.type == "start" or event.opens:
            text = ""
        self._texts[event.session_id] = text = (text + event.text)[:_MAX_TEXT]
        if len(self._texts) > _MAX_CHATS:
            del self._texts[next(iter(self._texts))]
        if event.type == "end":
            self.on_end.notify(
                Run(session_id=event.session_id, state=event.state, error=event.error, text=text)
            )
