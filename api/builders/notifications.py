"""Builds notifications: one channel for this machine, and one for Apprise's services."""

from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.machines.chats import RemoteChats
from agent_hub.daemon.machines.remote_events import RemoteEvents
from agent_hub.daemon.machines.view import AllMachinesView
from agent_hub.daemon.notifications.notifier import Notifier
from agent_hub.daemon.notifications.queue import Channel, NotificationQueue, Subjects
from agent_hub.daemon.notifications.unanswered import UnansweredRequests
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.notifications.local import NotificationSender
from agent_hub.watchers.notifications.push.sender import NOT_INSTALLED, AppriseSender, is_installed


def build_notifications(
    base: HubCore,
    life: Lifetime,
    runner: Runner,
    hosted: HostedProcesses,
    view: AllMachinesView,
    remote_events: RemoteEvents,
) -> Notifier:
    settings = base.settings.notifications
    remote_chats = RemoteChats(remote_events)
    subjects = Subjects(
        peek=view.peek,
        questions=view.questions,
        edits=view.edits,
        is_hub_chat=lambda agent: remote_chats.drives(agent) or hosted.drives(agent),
    )
    queues = []
    if settings.desktop or settings.command:
        channel = Channel(
            name="notifications",
            wanted=settings.events,
            deliver=NotificationSender(settings).deliver,
            page=partial(_local_page, base),
        )
        queues.append(NotificationQueue(channel, subjects, base.health, base.clock))
    if settings.apprise:
        queues.append(_build_apprise(base, life, subjects, remote_events))
    notifier = Notifier(queues)
    if queues:
        # The states that presence finds at the start are not changes, so the notifier listens only
        # after that.
        life.step(partial(base.sessions.on_change, notifier.changed))
        runner.on_end(notifier.run_ended)
        remote_events.on_change(notifier.changed)
        remote_chats.on_end(notifier.run_ended)
    for queue in queues:
        life.loop(f"{queue.channel.name} queue", queue.run)
    return notifier


def _build_apprise(
    base: HubCore, life: Lifetime, subjects: Subjects, remote_events: RemoteEvents
) -> NotificationQueue:
    settings = base.settings.notifications
    events = settings.events if settings.apprise_events is None else settings.apprise_events
    sender = AppriseSender.of(settings.apprise, base.clock)
    life.on_stop(sender.worker.close)
    channel = Channel(
        name="apprise",
        # `UnansweredRequests` sends those of `waiting`, after the configured delay.
        wanted=[event for event in events if event != "waiting"],
        deliver=sender.deliver,
        page=lambda: base.settings.public_url or _local_page(base),
        with_text=settings.apprise_text,
    )
    queue = NotificationQueue(channel, subjects, base.health, base.clock)
    if not is_installed():
        base.health.problem(channel.name, NOT_INSTALLED)

    async def send(agent: Agent, request: Question) -> bool:
        faults = await queue.send(queue.word("waiting", agent, request.summary, request))
        return len(faults) < len(settings.apprise)

    if "waiting" in events:
        unanswered = UnansweredRequests(
            subjects, base.db, base.clock, delay_seconds=settings.apprise_delay_seconds, send=send
        )
        base.bus.subscribe(unanswered.on_event)
        remote_events.bus.subscribe(unanswered.on_event)
        life.loop("unanswered requests", unanswered.run)
    return queue


def _local_page(base: HubCore) -> str | None:
    return base.health.figures().get("url")
