"""The archive as the history sees it, and its parts."""

from dataclasses import dataclass

from agent_hub.daemon.archive.model import ArchiveStatus
from agent_hub.daemon.archive.notice import UpgradeNotice
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import Key
from agent_hub.daemon.history.retention_store import SessionKey
from agent_hub.watchers.archive.copier import Copier
from agent_hub.watchers.archive.indexing import ArchiveIndexing
from agent_hub.watchers.archive.migration import SnapshotMigration
from agent_hub.watchers.archive.pruner import ArchivePruner
from agent_hub.watchers.archive.reader import ArchiveReader
from agent_hub.watchers.archive.store import ArchiveStore
from agent_hub.watchers.archive.writer import ArchiveWriter
from agent_hub.watchers.transcripts.snapshots import SnapshotStore


@dataclass(eq=False)
class Archive:
    enabled: bool
    store: ArchiveStore
    copier: Copier
    writer: ArchiveWriter
    reader: ArchiveReader
    indexing: ArchiveIndexing
    pruner: ArchivePruner
    snapshots: SnapshotStore
    migration: SnapshotMigration
    notice: UpgradeNotice
    work: WorkQueue

    def status(self) -> ArchiveStatus:
        pending = self.writer.pending() + self.indexing.pending() + self.pruner.pending()
        return ArchiveStatus(
            enabled=self.enabled,
            pending=pending + (not self.migration.done),
            bytes=self.pruner.size,
            notice=self.notice.text,
        )

    def unindexed(self) -> int:
        return self.indexing.pending()

    async def wait_indexed(self) -> None:
        await self.indexing.wait_idle()

    async def index_now(self, sdk_uuid: str) -> None:
        await self.indexing.index_now(sdk_uuid)

    async def open(self, key: Key) -> tuple[Transcript, bytes]:
        return await self.reader.open(key)

    async def keep(self, session: SessionKey) -> None:
        await self.writer.keep(session)

    def has(self, agent: str, sdk_uuid: str) -> bool:
        return self.store.has((agent, sdk_uuid)) or self.snapshots.has(agent, sdk_uuid)

    def remove(self, agent: str, sdk_uuid: str) -> bool:
        with self.store.lock((agent, sdk_uuid)):
            there = self.has(agent, sdk_uuid)
            self.snapshots.remove(agent, sdk_uuid)
            self.store.remove((agent, sdk_uuid))
        return there

    def removed(self) -> None:
        self.pruner.measure_again()
