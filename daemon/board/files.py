"""Keeps a project's cards in step with its task files, in both directions.

A file and its history can't commit together. So a write goes in three steps: the intent is stored
with the hash of the new content, the file is renamed into place, and the intent becomes history.
Whatever stops it in between, the hash says afterwards whether the file was written.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeVar

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.cards import Cards
from agent_hub.daemon.board.changes import TaskUpdate
from agent_hub.daemon.board.model import Task
from agent_hub.daemon.board.ports import TaskFile, TaskFolder
from agent_hub.daemon.board.release import Claim
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.board.store import TaskStore, WriteIntent
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound, Overdue, Unavailable
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.core.work_queue import Limits, WorkQueue

# Files are read this many at a time, which bounds both the memory and the wait of the event loop.
_BATCH = 50
# One thread for each project keeps its calls in order, even after one of them passed its deadline.
FILE_LIMITS = Limits(seconds=20, threads_per_key=1, refuse_while_overdue=True)
T = TypeVar("T")
log = logging.getLogger(__name__)


class TaskFiles:
    """Hold `lock` for every call but `policy`."""

    def __init__(
        self,
        folder: TaskFolder,
        store: TaskStore,
        cards: Cards,
        keep: Callable[[str], None],
        queue: WorkQueue,
    ) -> None:
        """`keep` is told of each session that a task comes to refer to."""
        self.folder, self.store, self.cards, self._keep = folder, store, cards, keep
        self._queue, self.lock = queue, asyncio.Lock()
        # After a call that failed, the folder may count changes as seen that reached no card.
        self._unread: set[str] = set()
        self._listing_failed = False
        # Every id that this board has had.
        self.known_ids: set[str] = set()
        # Whether the database may still hold an intent.
        self._intent_open = True
        # That intent, if its file is known to be written.
        self._written_intent: WriteIntent | None = None
        self._write_overdue = False

    async def load(self) -> None:
        self.known_ids = set(await self.store.task_ids())
        self.cards.claims = await self.store.claims()
        self.cards.origins = await self.store.origins()
        self.cards.entries = await self.store.entries()
        with contextlib.suppress(Unavailable):  # the board can be read on a full disk
            await self._recover_write()

    async def read_files(self, names: Iterable[str]) -> None:
        """Read files that may have changed."""
        ordered = sorted(names)
        self._unread.update(ordered)
        for start in range(0, len(ordered), _BATCH):
            await self._read_batch(ordered[start : start + _BATCH])
        if ordered and (new := self.cards.ids() - self.known_ids):
            self.known_ids |= new
            with contextlib.suppress(Unavailable):  # the board can be read on a full disk
                await self.store.add_ids(new)

    async def catch_up(self, *, quick: bool = False) -> None:
        """Take in the files that changed, without waiting for the watcher."""
        list_changed = partial(self.folder.changed, quick=quick and not self._listing_failed)
        self._listing_failed = True
        changed = await self._on_disk("Listing", "", list_changed)
        self._listing_failed = False
        await self.read_files(self._unread.union(changed))

    async def policy(self) -> Policy:
        project = self.store.project
        return await self._queue.run(
            project, f"Reading the board config of {project}", self.folder.policy
        )

    async def ids_in_subfolders(self) -> set[str]:
        return await self._on_disk("Listing", "", self.folder.ids_in_subfolders)

    async def read(self, task_id: str) -> tuple[Task, TaskFile]:
        """Return a task as it is on disk right now."""
        for attempt in range(2):
            if attempt:
                await self.catch_up()
            if task := self._find(task_id):
                name = self.cards.name_of(task)
                file = (await self._read_batch([name]))[name]
                if file and (task := self._find(task_id)) and self.cards.name_of(task) == name:
                    return task, file
        raise NotFound(f"There is no task {task_id[:80]} in {self.folder.relative}.")

    async def open(self, task_id: str) -> tuple[Task, TaskFile]:
        """Read a task that is about to be changed."""
        await self._recover_write()
        task, file = await self.read(task_id)
        if task.error:
            line = f", line {task.error.line}" if task.error.line else ""
            raise Conflict(
                f"{task.path}{line}: {task.error.message}. The hub changes no file that it "
                "can't read: mend it by hand."
            )
        return task, file

    async def write(self, task_id: str, base: TaskFile | None, change: TaskUpdate) -> None:
        """Write a task, new if there is no `base`, with its history and its claim from now on."""
        await self._recover_write()
        name = base.name if base else ids.file_name(task_id, str(change.fields["title"]))
        make_draft = partial(self.folder.draft, name, base, change.fields, change.body)
        draft = await self._on_disk("Changing", name, make_draft)
        intent = WriteIntent(
            name=name,
            version=draft.version,
            task_id=task_id,
            events=change.events,
            claim=change.claim,
        )
        self._intent_open = True
        await self.store.intend(intent)
        try:
            await self._on_disk("Writing", name, partial(self.folder.write, draft, base))
        except Overdue as error:
            # The intent stays, and `_recover_write` finds out later whether the file was written.
            self._write_overdue = True
            raise Overdue(f"{error} It may still be written, so look before you retry.") from None
        except HubError:
            await self._finish_intent(None)
            raise
        await self._finish_intent(intent)
        self._apply_intent(intent)
        self.cards.take({name: draft})
        self.cards.show([task_id])

    async def set_claims(self, claims: Mapping[str, Claim]) -> None:
        """Change claims alone. On a full disk they hold for as long as the daemon runs."""
        self.cards.claims.update(claims)
        self.cards.show(claims)
        with contextlib.suppress(Unavailable):
            await self._recover_write()
            await self.store.set_claims(claims)

    def _find(self, task_id: str) -> Task | None:
        tasks = self.cards.tasks
        return tasks.get(task_id) or tasks.get(ids.canonical(task_id).upper())

    async def _read_batch(self, names: list[str]) -> dict[str, TaskFile | None]:
        self._unread.update(names)
        # A write that finished after its deadline must not be taken for an edit by hand.
        if self._write_overdue:
            await self._recover_write()
        files = await self._on_disk(
            "Reading",
            names[0] if len(names) == 1 else "",
            lambda: {name: self.folder.read(name) for name in names},
        )
        if events := self.cards.hand_edits(files):
            try:
                await self.store.record(events)
            except Unavailable as error:  # the files are the truth, with or without a history
                log.warning("An edit by hand is missing from history: %s", error)
        for task_id, event in events:
            self.cards.note(task_id, event)
        self.cards.take(files)
        self._unread.difference_update(names)
        return files

    async def _on_disk(self, verb: str, name: str, call: Callable[[], T]) -> T:
        """`name` is the file that an error names, or "" for the whole folder."""
        project = self.store.project
        what = scrub(f"{verb} {project}/{self.folder.relative}/{name}")
        return await self._queue.run(project, what, call)

    async def _finish_intent(self, written: WriteIntent | None) -> None:
        """If this fails, the intent stays in the database for `_recover_write`."""
        with contextlib.suppress(Unavailable):
            await self.store.conclude(written)
            self._intent_open = False
            return
        self._written_intent = written

    async def _recover_write(self) -> None:
        """Finish a write that a crash, a full disk or a deadline interrupted."""
        if not self._intent_open:
            return
        if intent := await self.store.intent():
            file = await self._on_disk(
                "Reading", intent.name, partial(self.folder.recover, intent.name)
            )
            written = intent == self._written_intent or bool(
                file and file.version == intent.version
            )
            if written:
                self._apply_intent(intent)
                if self._write_overdue:
                    self.cards.take({intent.name: file})
                self.cards.show([intent.task_id])
            await self.store.conclude(intent if written else None)
        self._intent_open, self._written_intent, self._write_overdue = False, None, False

    def _apply_intent(self, intent: WriteIntent) -> None:
        self.known_ids.add(intent.task_id)
        if intent.claim:
            self.cards.claims[intent.task_id] = intent.claim
        else:
            self.cards.claims.pop(intent.task_id, None)
        for event in intent.events:
            self.cards.note(intent.task_id, event)
            if event.agent_session:
                self._keep(event.agent_session)
