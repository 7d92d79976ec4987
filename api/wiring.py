"""Builds every object of the daemon, in order, and lists the steps that then start them.

No step runs until everything is built and connected. `builders/` has each feature's part.
"""

import asyncio

from agent_hub.api.builders.board import build_board
from agent_hub.api.builders.control import build_controls, build_runner
from agent_hub.api.builders.fleet import build_fleet
from agent_hub.api.builders.git import build_git, build_review
from agent_hub.api.builders.history import build_history
from agent_hub.api.builders.inbox import build_inbox
from agent_hub.api.builders.launch import build_launch
from agent_hub.api.builders.ledger import build_ledger
from agent_hub.api.builders.machines import build_machines
from agent_hub.api.builders.notifications import build_notifications
from agent_hub.api.builders.presence import build_base
from agent_hub.api.builders.trace import build_trace
from agent_hub.api.builders.usage import build_usage
from agent_hub.api.http.render.renderer import Renderer
from agent_hub.api.hub import Hub
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.devices.service import Devices
from agent_hub.daemon.store.database import Database
from agent_hub.watchers.control.run_services import AgentRunServices
from agent_hub.watchers.docs.search import DocSearcher
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.peers import tcp_peer_finder

# More threads would not compute faster, and would take turns away from the event loop.
_COMPUTING_LIMITS = Limits(seconds=30, threads=4, threads_per_key=1)


def build(
    home: Home, settings: Settings, db: Database, group: asyncio.TaskGroup
) -> tuple[Hub, Lifetime]:
    hosted = HostedProcesses()
    base, life, rules = build_base(home, settings, db, group, hosted)
    history, providers, listings, archive = build_history(base, life)
    edits = build_git(base, life, history)
    boards, board_watcher = build_board(base, life, history, edits)
    reviews, merges = build_review(base, life, history, edits, boards)
    ledgers = build_ledger(base, life, history)
    traces, trace_files = build_trace(base, life, history)
    inbox = build_inbox(base, life, history, hosted)
    runs, trust = RunStore(db), Trust(db)
    preparing = WorkQueue("preparing chats", Limits(seconds=30), base.health, base.clock)
    run_services = AgentRunServices(home, base.adapters, history, boards, preparing)
    prompts = PendingPrompts(db, base.bus, base.clock)
    runner = build_runner(base, life, history, inbox, hosted, runs, trust, run_services, prompts)
    controls = build_controls(base, life, history, rules, runner, prompts)
    launcher = build_launch(base, life, boards, runner, run_services, trust)
    machines, view = build_machines(base, life, inbox)
    notifier = build_notifications(base, life, runner, hosted, view, machines.remote_events)
    devices = Devices(db, base.supervisor, base.clock)
    life.step(devices.load)
    usage, costs, limits = build_usage(base, life, history, boards, notifier)
    renderer = Renderer(base.clock)
    life.on_stop(renderer.close)
    docs = DocSearcher(home.cache_dir / "doc-index", base.health, base.clock)
    life.on_stop(docs.close)
    tcp_peers = tcp_peer_finder(base.clock)
    life.on_stop(tcp_peers.close)
    hub = Hub(
        **vars(base),
        history=history,
        archive=archive,
        providers=providers,
        listings=listings,
        edits=edits,
        bases=reviews.bases,
        reviews=reviews,
        merges=merges,
        boards=boards,
        board_watcher=board_watcher,
        ledgers=ledgers,
        traces=traces,
        trace_files=trace_files,
        inbox=inbox,
        runs=runs,
        trust=trust,
        run_services=run_services,
        runner=runner,
        launcher=launcher,
        controls=controls,
        notifier=notifier,
        devices=devices,
        usage=usage,
        costs=costs,
        limits=limits,
        machines=machines,
        fleet=build_fleet(base, life, machines),
        view=view,
        docs=docs,
        git_queue=edits.queue,
        graph_queue=WorkQueue("graph", _COMPUTING_LIMITS, base.health, base.clock),
        ledger_queue=WorkQueue("ledger checks", _COMPUTING_LIMITS, base.health, base.clock),
        caller_queue=WorkQueue("finding callers", Limits(seconds=10), base.health, base.clock),
        tcp_peers=tcp_peers,
        renderer=renderer,
    )
    return hub, life
