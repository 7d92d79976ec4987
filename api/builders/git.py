"""Builds the tracking of edits, and review."""

from agent_hub.api.hub import HubCore
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.git.bases import BaseStore
from agent_hub.daemon.git.edits import GIT_LIMITS, EditTracker
from agent_hub.daemon.git.line_counts import LineCounter
from agent_hub.daemon.git.store import GitStore
from agent_hub.daemon.history.service import History
from agent_hub.watchers.git.checkouts import GitCheckouts
from agent_hub.watchers.git.merges import MERGE_LIMITS, Merges
from agent_hub.watchers.git.reviews import REVIEW_LIMITS, Reviews


def build_git(base: HubCore, life: Lifetime, history: History) -> EditTracker:
    edits = EditTracker(
        sessions=base.sessions,
        notes=base.notes,
        store=GitStore(base.db),
        checkouts=GitCheckouts(base.watcher),
        queue=WorkQueue("git", GIT_LIMITS, base.health, base.clock),
        clock=base.clock,
        health=base.health,
    )
    history.on_forget(lambda gone: edits.store.forget(each.session_id for each in gone))
    life.step(edits.start)
    life.loop("collisions", edits.run)
    return edits


def build_review(
    base: HubCore, life: Lifetime, history: History, edits: EditTracker, boards: Boards
) -> tuple[Reviews, Merges]:
    bases, spawn = BaseStore(base.db), base.supervisor.spawn
    reviews = Reviews(
        sessions=base.sessions,
        notes=base.notes,
        history=history,
        edits=edits,
        bases=bases,
        projects=base.projects,
        tasks_dir=base.settings.tasks_dir,
        queue=WorkQueue("changes", REVIEW_LIMITS, base.health, base.clock),
        clock=base.clock,
    )
    merge_queue = WorkQueue("merges", MERGE_LIMITS, base.health, base.clock)
    base.sessions.identities.on_merge(
        lambda former, kept: spawn("rename", bases.rename(former, kept.session_id))
    )
    history.on_forget(lambda gone: bases.forget(each.session_id for each in gone))
    life.step(LineCounter(base.sessions, reviews.count_lines, spawn, base.clock).start)
    return reviews, Merges(reviews, boards, merge_queue)
