"""Builds costs and limits."""

from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.history.service import History
from agent_hub.daemon.notifications.notifier import Notifier
from agent_hub.daemon.usage.hold_store import HoldStore
from agent_hub.daemon.usage.limits import LimitTracker
from agent_hub.daemon.usage.live_costs import LiveCosts
from agent_hub.daemon.usage.meter import Meter
from agent_hub.daemon.usage.prices import PriceBook, PriceList
from agent_hub.daemon.usage.reports import UsageReports
from agent_hub.daemon.usage.session_costs import SessionCosts
from agent_hub.watchers.system.child import ChildWorker, Program
from agent_hub.watchers.usage.limit_sources import LimitSources

_PRICE_CHILD = Program("agent_hub.watchers.usage.price_child")


def build_usage(
    base: HubCore, life: Lifetime, history: History, boards: Boards, notifier: Notifier
) -> tuple[UsageReports, SessionCosts, LimitTracker]:
    clock, settings = base.clock, base.settings
    limits = _build_limits(base, life, history, notifier)
    price_list: PriceList = ChildWorker(_PRICE_CHILD, clock, seconds=30, idle_seconds=1)
    work = WorkQueue("adding up costs", Limits(seconds=60, threads_per_key=1), base.health, clock)
    holds = HoldStore(base.db, base.sessions)
    meter = Meter(history, PriceBook(price_list, settings.prices), holds, work, clock)
    costs = SessionCosts(meter)

    history.indexer.on_stored(costs.stored)
    history.indexer.on_dropped(partial(costs.invalidate, None))
    history.index.on_emptied(partial(costs.invalidate, None))
    holds.on_change(costs.invalidate)
    life.loop("costs", LiveCosts(costs, holds, history, base.notes, boards, clock).run)
    life.on_stop(price_list.close)
    return UsageReports(meter, limits, history, boards, work, clock), costs, limits


def _build_limits(
    base: HubCore, life: Lifetime, history: History, notifier: Notifier
) -> LimitTracker:
    labels = {manifest.id: manifest.label for manifest in base.adapters.manifests()}
    warning_pct = base.settings.limit_warning_pct
    limits = LimitTracker(base.db, base.bus, base.clock, labels, warning_pct, notifier.announce)
    sources = LimitSources(limits, base.adapters, base.clock)
    history.indexer.on_stored(sources.stored)
    life.step(partial(base.watcher.watch, base.home.limits, sources.file_changed))
    life.loop("indexed limits", partial(sources.read_index, history.index))
    life.loop("limits", limits.run)
    return limits
