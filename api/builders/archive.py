"""Builds the archive."""

from collections.abc import Awaitable, Callable
from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.archive.notice import UpgradeNotice
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.packing import FoundFile
from agent_hub.daemon.history.retention import Retention
from agent_hub.daemon.history.retention_store import RetentionStore, SessionKey
from agent_hub.watchers.archive.copier import Copier
from agent_hub.watchers.archive.indexing import ArchiveIndexing
from agent_hub.watchers.archive.migration import SnapshotMigration
from agent_hub.watchers.archive.pruner import ArchivePruner
from agent_hub.watchers.archive.reader import ArchiveReader
from agent_hub.watchers.archive.service import Archive
from agent_hub.watchers.archive.store import ArchiveStore
from agent_hub.watchers.archive.writer import ArchiveWriter
from agent_hub.watchers.transcripts.finder import Finder
from agent_hub.watchers.transcripts.providers import Providers
from agent_hub.watchers.transcripts.snapshots import SnapshotStore


def build_archive(
    base: HubCore,
    index: Index,
    indexer: Indexer,
    admission: Admission,
    exclusion: Exclusion,
    providers: Providers,
    snapshots: SnapshotStore,
    retention_store: RetentionStore,
) -> Archive:
    health, clock, settings = base.health, base.clock, base.settings.archive
    writing = WorkQueue("archiving", Limits(600, threads_per_key=1), health, clock)
    reading = WorkQueue("reading the archive", Limits(180), health, clock)
    store = ArchiveStore(base.home.archive, base.home.cache_dir / "unpacked")

    def is_kept(session: SessionKey) -> bool:
        return session[1] in retention_store.kept

    def wants(file: FoundFile) -> bool:
        return (settings.enabled or is_kept(file.key[:2])) and admission.wants(file)

    copier = Copier(store, providers.working, admission.wants, clock)
    pruner = ArchivePruner(store, settings, exclusion, is_kept, index, indexer, writing, clock)
    forgotten, spawn = retention_store.is_forgotten, base.supervisor.spawn
    return Archive(
        enabled=settings.enabled,
        store=store,
        copier=copier,
        writer=ArchiveWriter(
            copier, pruner, wants, exclusion, index, indexer, writing, health, clock
        ),
        reader=ArchiveReader(store, providers.digesters, forgotten, reading, health, clock, spawn),
        indexing=ArchiveIndexing(
            store, index, indexer, admission, exclusion, providers, reading, health
        ),
        pruner=pruner,
        snapshots=snapshots,
        migration=SnapshotMigration(snapshots, store, copier, retention_store, writing),
        notice=UpgradeNotice(base.db, store.root, enabled=settings.enabled),
        work=reading,
    )


def start_archive(
    base: HubCore,
    life: Lifetime,
    archive: Archive,
    indexer: Indexer,
    finder: Finder,
    retention: Retention,
) -> None:
    writer, migration = archive.writer, archive.migration

    async def after_migration(loop: Callable[[], Awaitable[None]]) -> None:
        """An original then continues its snapshot's copy, and does not get a second one."""
        await migration.tried.wait()
        await loop()

    async def prune() -> None:
        await retention.settled.wait()
        await archive.pruner.run()

    finder.on_found(writer.found)
    indexer.on_stored(writer.stored)
    indexer.on_stored(archive.indexing.stored)
    base.health.show("archive", lambda: archive.status().model_dump())

    life.first(archive.reader.wipe_all)
    life.step(archive.notice.load)
    life.loop("snapshot migration", partial(migration.run, finder.drop_missing))
    life.loop("archived chats", archive.indexing.run)
    life.loop("archive sweep", partial(after_migration, writer.sweep))
    life.loop("archive", partial(after_migration, writer.run_fresh))
    life.loop("archive backlog", partial(after_migration, writer.run_backlog))
    life.loop("archive limits", partial(after_migration, prune))
    life.on_stop(writer.flush)
    life.on_stop(archive.reader.wipe_all)
