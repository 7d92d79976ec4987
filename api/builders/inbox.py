"""Builds the inbox."""

from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.history.service import History
from agent_hub.daemon.inbox.open_calls import OpenCalls
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.watchers.adapters import DIALOGS


def build_inbox(base: HubCore, life: Lifetime, history: History, hosted: HostedProcesses) -> Inbox:
    calls = OpenCalls(history.read)
    with_hook = {each.id for each in base.adapters.manifests() if each.answer_hook}
    inbox = Inbox(
        base.sessions,
        base.notes,
        base.bus,
        calls,
        base.supervisor,
        base.clock,
        hosted.drives,
        with_hook,
    )
    history.on_transcript(inbox.review_transcript)

    def start_dialogs(agent: str) -> None:
        if source := base.adapters.working_part(agent, DIALOGS):
            base.supervisor.run(f"{agent} dialogs", partial(source.run, inbox.ask_beside_dialog))

    life.step(inbox.start)
    for agent in base.adapters.present:
        life.step(partial(start_dialogs, agent))
    base.adapters.on_present(start_dialogs)
    life.on_stop(inbox.close)
    return inbox
