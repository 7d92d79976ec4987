"""Builds the history."""

import os
from functools import partial

from agent_hub.api.builders.archive import build_archive, start_archive
from agent_hub.api.hub import HubCore
from agent_hub.daemon import __version__
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.history import words
from agent_hub.daemon.history.admission import Admission
from agent_hub.daemon.history.announcer import TranscriptAnnouncer
from agent_hub.daemon.history.catalog import Catalog
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.listings import AgentListings
from agent_hub.daemon.history.retention import Retention
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.history.search.service import Search
from agent_hub.daemon.history.search.word_index import WordIndex
from agent_hub.daemon.history.service import History
from agent_hub.daemon.history.transcript_flags import TranscriptFlags
from agent_hub.watchers.archive.service import Archive
from agent_hub.watchers.transcripts.containers import Containers
from agent_hub.watchers.transcripts.digest_workers import digest_readers, word_worker
from agent_hub.watchers.transcripts.finder import Finder
from agent_hub.watchers.transcripts.providers import Providers
from agent_hub.watchers.transcripts.snapshots import SnapshotStore


def build_history(
    base: HubCore, life: Lifetime
) -> tuple[History, Providers, AgentListings, Archive]:
    sessions, health, spawn = base.sessions, base.health, base.supervisor.spawn
    clock = base.clock
    finding = WorkQueue("finding transcripts", Limits(seconds=60), health, clock)
    indexing = WorkQueue("indexing transcripts", Limits(seconds=30), health, clock)
    reading = WorkQueue("reading excluded transcripts", Limits(seconds=200), health, clock)
    forgetting = WorkQueue("forgetting", Limits(600, threads_per_key=1), health, clock)
    providers = Providers(base.adapters, health, base.home.root / "snapshots", base.home.archive)
    exclusion, retention_store = Exclusion(base.settings.exclude), RetentionStore(base.db)
    index = Index(base.home.index_db, repr((__version__, words.RULES, exclusion.globs)))
    admission = Admission(sessions.identities, base.projects, retention_store, exclusion)
    readers = digest_readers(providers.digesters, clock)
    searching = WorkQueue("searching", Limits(seconds=60), health, clock)
    word_index = WordIndex(base.home.word_index, index, word_worker(clock), searching, clock)
    indexer = Indexer(
        index, word_index, providers.digesters, readers, admission, indexing, health, clock
    )
    snapshots = SnapshotStore(base.home.root / "snapshots", sessions.identities)
    archive = build_archive(
        base, index, indexer, admission, exclusion, providers, snapshots, retention_store
    )
    containers = Containers(index, base.watcher, finding, health, clock)
    finder = Finder(
        index,
        indexer,
        base.watcher,
        containers,
        finding,
        health,
        clock,
        snapshots.copies,
        archive.indexing,
    )
    announcer = TranscriptAnnouncer(base.bus, sessions, clock)
    flags = TranscriptFlags(index, sessions, base.notes, spawn)
    retention = Retention(
        index, indexer, archive, retention_store, sessions, base.presence, forgetting, clock
    )
    history = History(
        index=index,
        indexer=indexer,
        catalog=Catalog(index, providers.working, sessions, retention_store, clock),
        search=Search(index, word_index),
        retention=retention,
        retention_store=retention_store,
        changes=finder,
        archive=archive,
        sessions=sessions,
        announcer=announcer,
        work=reading,
        clock=clock,
        provider_of=providers.get,
    )

    sessions.on_change(finder.agent_changed)
    sessions.on_turn(finder.expect)
    finder.on_touched(announcer.touched)
    finder.on_changed(announcer.changed)
    finder.on_removed(flags.removed)
    indexer.on_stored(announcer.stored)
    indexer.on_stored(flags.stored)
    index.on_emptied(finder.start_over)
    sessions.identities.on_merge(lambda _, kept: spawn("rename", history.rename(kept)))
    health.show("indexing", lambda: history.progress().model_dump())
    health.show("indexing_output", lambda: history.progress(output=True).model_dump())

    if not os.path.exists(base.home.index_db) and providers.any_used():
        life.first(indexer.expect_backlog)  # its readers load on another core meanwhile
        life.first(word_index.expect_backlog)
    life.step(retention_store.load)
    life.step(
        partial(
            providers.add_sources,
            finder,
            containers,
            snapshots,
            base.home,
            base.projects,
            base.watcher,
        )
    )
    life.step(finder.start_over)
    life.step(flags.start)
    life.loop("history", finder.run)
    life.loop("old history folders", partial(finder.check_unwatched, base.rounds))
    life.loop("history backlog", indexer.run)
    life.loop("word index", word_index.run)
    life.loop("snapshots", retention.run)
    start_archive(base, life, archive, indexer, finder, retention)
    life.loop("index check", history.check_index)
    life.on_stop(providers.close)
    life.on_stop(readers.close)
    life.on_stop(word_index.close)
    listings = AgentListings(index, indexer, providers.working, spawn, clock)
    return history, providers, listings, archive
