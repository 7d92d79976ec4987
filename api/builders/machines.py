"""Builds the links to other machines, and the one view of them all."""

from agent_hub.api.hub import HubCore
from agent_hub.daemon.core.clock import Timer
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.machines.link import Link
from agent_hub.daemon.machines.model import SshTarget
from agent_hub.daemon.machines.service import Machines
from agent_hub.daemon.machines.view import AllMachinesView
from agent_hub.daemon.presence.agent import AgentList

# A snapshot is large, so machines that leave together share one.
_SNAPSHOT_SECONDS = 0.1


def build_machines(base: HubCore, life: Lifetime, inbox: Inbox) -> tuple[Machines, AllMachinesView]:
    def open_ssh(name: str, target: SshTarget) -> Link:
        from agent_hub.watchers.links.ssh.link import SshLink

        return SshLink(name, target, base.home, base.clock)

    machines = Machines(base.settings, base.db, base.clock, base.supervisor, base.health, open_ssh)
    view = AllMachinesView(base.sessions, inbox.questions, machines)
    timer: Timer | None = None

    def send_snapshot() -> None:
        nonlocal timer
        timer = None
        machines.remote_events.bus.publish(AgentList(agents=view.live()))

    def plan_snapshot() -> None:
        nonlocal timer
        timer = timer or base.clock.call_later(_SNAPSHOT_SECONDS, send_snapshot)

    machines.remote_events.on_vanished(plan_snapshot)
    base.stream.follow(machines.remote_events.bus)
    base.watcher.on_resume(machines.retry_all)
    life.step(machines.load)
    life.on_stop(machines.close)
    return machines, view
