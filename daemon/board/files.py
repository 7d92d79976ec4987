"""Keeps a project's cards in step with its task files, in both directions.

A file and its history can't commit together. So a write goes in three steps: the intent is stored
with the hash of the new content, the file is renamed into place, and the intent becomes history.
Whatever stops it in between, the hash says afterwards whether the file was written.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable, Mapping

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.cards import Cards
from agent_hub.daemon.board.changes import TaskUpdate
from agent_hub.daemon.board.model import Task
from agent_hub.daemon.board.ports import TaskFile, TaskFolder
from agent_hub.daemon.board.release import Claim
from agent_hub.daemon.board.store import Intent, TaskStore
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound, Unavailable

# Files are read this many at a time, which bounds both the memory and the wait of the event loop.
_BATCH = 50
log = logging.getLogger(__name__)


class TaskFiles:
    """Hold `lock` for every call."""

    def __init__(
        self, folder: TaskFolder, store: TaskStore, cards: Cards, keep: Callable[[str], None]
    ) -> None:
        """`keep` is told of each session that a task comes to refer to."""
        self.folder, self.store, self.cards, self._keep = folder, store, cards, keep
        self.lock = asyncio.Lock()
        # Every id that this board has had.
        self.known_ids: set[str] = set()
        # The database may hold an intent; and that intent, if its file is known to be written.
        self._intent_open = True
        self._unconcluded: Intent | None = None

    async def load(self) -> None:
        self.known_ids = set(await self.store.task_ids())
        self.cards.claims = await self.store.claims()
        self.cards.origins = await self.store.origins()
        self.cards.entries = await self.store.entries()
        with contextlib.suppress(Unavailable):  # the board can be read on a full disk
            await self._settle()

    async def absorb(self, names: Iterable[str]) -> None:
        """Read files that may have changed."""
        ordered = sorted(names)
        for start in range(0, len(ordered), _BATCH):
            await self._absorb(ordered[start : start + _BATCH])
        if ordered and (new := self.cards.ids() - self.known_ids):
            self.known_ids |= new
            with contextlib.suppress(Unavailable):  # the board can be read on a full disk
                await self.store.add_ids(new)

    async def catch_up(self, *, quick: bool = False) -> None:
        """Take in the files that changed, without waiting for the watcher."""
        await self.absorb(await asyncio.to_thread(self.folder.changed, quick=quick))

    async def read(self, task_id: str) -> tuple[Task, TaskFile]:
        """Return a task as it is on disk right now."""
        for attempt in range(2):
            if attempt:
                await self.catch_up()
            if task := self._find(task_id):
                name = self.cards.name_of(task)
                file = (await self._absorb([name]))[name]
                if file and (task := self._find(task_id)) and self.cards.name_of(task) == name:
                    return task, file
        raise NotFound(f"There is no task {task_id[:80]} in {self.folder.relative}.")

    async def open(self, task_id: str) -> tuple[Task, TaskFile]:
        """Read a task that is about to be changed."""
        await self._settle()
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
        await self._settle()
        name = base.name if base else ids.file_name(task_id, str(change.fields["title"]))
        draft = await asyncio.to_thread(self.folder.draft, name, base, change.fields, change.body)
        intent = Intent(
            name=name,
            version=draft.version,
            task_id=task_id,
            events=change.events,
            claim=change.claim,
        )
        self._intent_open = True
        await self.store.intend(intent)
        try:
            await asyncio.to_thread(self.folder.write, draft, base)
        except HubError:
            await self._conclude(None)
            raise
        await self._conclude(intent)
        self._note(intent)
        self.cards.take({name: draft})
        self.cards.show([task_id])

    async def set_claims(self, claims: Mapping[str, Claim]) -> None:
        """Change claims alone. On a full disk they hold for as long as the daemon runs."""
        self.cards.claims.update(claims)
        self.cards.show(claims)
        with contextlib.suppress(Unavailable):
            await self._settle()
            await self.store.set_claims(claims)

    def _find(self, task_id: str) -> Task | None:
        tasks = self.cards.tasks
        return tasks.get(task_id) or tasks.get(ids.canonical(task_id).upper())

    async def _absorb(self, names: list[str]) -> dict[str, TaskFile | None]:
        files = await asyncio.to_thread(lambda: {name: self.folder.read(name) for name in names})
        if events := self.cards.hand_edits(files):
            try:
                await self.store.record(events)
            except Unavailable as error:  # the files are the truth, with or without a history
                log.warning("An edit by hand is missing from history: %s", error)
        for task_id, event in events:
            self.cards.note(task_id, event)
        self.cards.take(files)
        return files

    async def _conclude(self, written: Intent | None) -> None:
        """If this fails, the intent stays in the database for `_settle`, so nothing is lost."""
        with contextlib.suppress(Unavailable):
            await self.store.conclude(written)
            self._intent_open = False
            return
        self._unconcluded = written

    async def _settle(self) -> None:
        """Finish a write that a crash or a full disk interrupted."""
        if not self._intent_open:
            return
        if intent := await self.store.intent():
            file = await asyncio.to_thread(self.folder.recover, intent.name)
            written = intent == self._unconcluded or bool(file and file.version == intent.version)
            if written:
                self._note(intent)
                self.cards.show([intent.task_id])
            await self.store.conclude(intent if written else None)
        self._intent_open, self._unconcluded = False, None

    def _note(self, intent: Intent) -> None:
        self.known_ids.add(intent.task_id)
        if intent.claim:
            self.cards.claims[intent.task_id] = intent.claim
        else:
            self.cards.claims.pop(intent.task_id, None)
        for event in intent.events:
            self.cards.note(intent.task_id, event)
            if event.agent_session:
                self._keep(event.agent_session)
