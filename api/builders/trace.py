"""Builds traces."""

from agent_hub.api.hub import HubCore
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.retention import ForgottenSession
from agent_hub.daemon.history.service import History
from agent_hub.daemon.trace.service import TRACE_LIMITS, Traces
from agent_hub.watchers.formats.coding_os.trace_files import TraceFiles


def build_trace(base: HubCore, life: Lifetime, history: History) -> tuple[Traces, TraceFiles]:
    queue = WorkQueue("making traces", TRACE_LIMITS, base.health, base.clock)
    tools = {name: kind for each in base.adapters.manifests() for name, kind in each.tools.items()}
    traces = Traces(history.read, queue, base.clock, tools)
    files = TraceFiles(
        home=base.home,
        db=base.db,
        sessions=base.sessions,
        projects=base.projects,
        watcher=base.watcher,
        bus=base.bus,
        is_watched=lambda: base.stream.clients > 0,
        queue=queue,
        clock=base.clock,
    )

    async def forget(gone: list[ForgottenSession]) -> None:
        for each in gone:
            traces.drop(each.session_id)
        await files.delete([each.session_id for each in gone])

    history.on_forget(forget)
    life.loop("traces", files.announce_growth)
    life.loop("old traces", files.delete_expired)
    return traces, files
