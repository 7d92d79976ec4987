"""Builds hub chats and the actions on terminals."""

import contextlib

from agent_hub.api.hub import HubCore
from agent_hub.daemon.control.actions import ActionRules
from agent_hub.daemon.control.active_runs import ActiveRuns
from agent_hub.daemon.control.controls import Controls
from agent_hub.daemon.control.delivery import DeliveryQueues
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.planner import RunPlanner
from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.record import AgentRecords
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.history.service import History
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.control.run_services import AgentRunServices


def build_runner(
    base: HubCore,
    life: Lifetime,
    history: History,
    inbox: Inbox,
    hosted: HostedProcesses,
    store: RunStore,
    trust: Trust,
    services: AgentRunServices,
    prompts: PendingPrompts,
) -> Runner:
    active = ActiveRuns(
        store=store,
        prompts=prompts,
        sessions=base.sessions,
        notes=base.notes,
        hosted=hosted,
        bus=base.bus,
        inbox=inbox,
        services=services,
        supervisor=base.supervisor,
        clock=base.clock,
        limit=base.settings.max_chats,
    )
    planner = RunPlanner(services, trust, base.settings)
    runner = Runner(planner=planner, active=active, store=store, prompts=prompts, services=services)

    async def recover() -> None:
        with contextlib.suppress(Unavailable):  # a full disk must not keep presence from starting
            await runner.recover()

    history.on_forget(lambda gone: store.forget([each.session_id for each in gone]))
    history.on_forget(lambda gone: prompts.forget([each.session_id for each in gone]))
    history.on_forget(services.forget_chats)
    life.step(recover)
    life.on_stop(runner.stop)
    return runner


def build_controls(
    base: HubCore,
    life: Lifetime,
    history: History,
    rules: ActionRules,
    runner: Runner,
    prompts: PendingPrompts,
) -> Controls:
    records = AgentRecords(history.read)
    queues = DeliveryQueues(
        prompts=prompts,
        records=records,
        rules=rules,
        sessions=base.sessions,
        notes=base.notes,
        catch_up=base.catch_up,
        supervisor=base.supervisor,
        clock=base.clock,
    )

    async def agent_of(name: str) -> Agent:
        await base.catch_up()
        return await history.agent((await history.resolve(name)).session_id)

    base.bus.subscribe(queues.note_event)
    life.step(queues.recover)
    return Controls(
        rules=rules,
        queues=queues,
        prompts=prompts,
        records=records,
        runner=runner,
        sessions=base.sessions,
        agent_of=agent_of,
        clock=base.clock,
    )
