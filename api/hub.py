"""The parts of a running daemon. `wiring.py` builds and starts them, and routes use them."""

from dataclasses import dataclass

from agent_hub.api.http.render.renderer import Renderer
from agent_hub.api.http.stream import EventStream
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.control.controls import Controls
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.rounds import Rounds
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.devices.service import Devices
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.git.edits import EditTracker
from agent_hub.daemon.history.listings import AgentListings
from agent_hub.daemon.history.service import History
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.launch.launcher import Launcher
from agent_hub.daemon.ledger.service import Ledgers
from agent_hub.daemon.machines.fleet import Fleet
from agent_hub.daemon.machines.service import Machines
from agent_hub.daemon.machines.view import AllMachinesView
from agent_hub.daemon.notifications.notifier import Notifier
from agent_hub.daemon.presence.intake import EvidenceIntake
from agent_hub.daemon.presence.loop import PresenceLoop
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.store.database import Database
from agent_hub.daemon.trace.service import Traces
from agent_hub.daemon.usage.limits import LimitTracker
from agent_hub.daemon.usage.reports import UsageReports
from agent_hub.daemon.usage.session_costs import SessionCosts
from agent_hub.watchers.adapters import Adapters
from agent_hub.watchers.archive.service import Archive
from agent_hub.watchers.docs.search import DocSearcher
from agent_hub.watchers.formats.coding_os.trace_files import TraceFiles
from agent_hub.watchers.git.merges import Merges
from agent_hub.watchers.git.reviews import Reviews
from agent_hub.watchers.presence_sources import PresenceSources
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.peers import TcpPeerFinder
from agent_hub.watchers.system.processes import ProcessTable
from agent_hub.watchers.system.watcher import FileWatcher
from agent_hub.watchers.tasks.board_watcher import BoardWatcher
from agent_hub.watchers.transcripts.providers import Providers


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HubCore:
    """What every feature is built from: the core and presence."""

    home: Home
    settings: Settings
    db: Database
    clock: Clock
    bus: Bus
    stream: EventStream
    health: Health
    supervisor: Supervisor
    rounds: Rounds
    watcher: FileWatcher
    processes: ProcessTable
    projects: Projects
    adapters: Adapters
    sessions: Sessions
    intake: EvidenceIntake
    notes: SessionNotes
    presence: PresenceLoop
    sources: PresenceSources

    async def catch_up(self) -> None:
        """Bring presence up to date with the disk, before an answer that depends on it."""
        self.watcher.catch_up()
        await self.sources.wait_ready()
        if not self.presence.is_settled():
            await self.supervisor.complete("presence", self.presence.settle())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Hub(HubCore):
    history: History
    archive: Archive
    providers: Providers
    listings: AgentListings
    edits: EditTracker
    bases: BaseStore
    reviews: Reviews
    merges: Merges
    boards: Boards
    board_watcher: BoardWatcher
    ledgers: Ledgers
    traces: Traces
    trace_files: TraceFiles
    inbox: Inbox
    runs: RunStore
    trust: Trust
    run_services: RunServices
    runner: Runner
    launcher: Launcher
    controls: Controls
    notifier: Notifier
    devices: Devices
    usage: UsageReports
    costs: SessionCosts
    limits: LimitTracker
    machines: Machines
    fleet: Fleet
    view: AllMachinesView
    docs: DocSearcher
    git_queue: WorkQueue
    graph_queue: WorkQueue
    ledger_queue: WorkQueue
    caller_queue: WorkQueue
    tcp_peers: TcpPeerFinder
    renderer: Renderer
