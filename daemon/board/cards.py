"""A project's tasks in memory: each file's frontmatter, joined to its owner's state."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from agent_hub.daemon.board import ageing, history, ids, release, rules
from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board.model import Task, TaskEvent, TaskFault
from agent_hub.daemon.board.ports import TaskFile
from agent_hub.daemon.board.release import Claim
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.model import Priced
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.presence.agent import Agent

_FIELDS = set(Task.model_fields)
_COMPUTED = {"project", "path", "version", "error", "owner", "origin_session", "overdue"}
_FRONTMATTER = _FIELDS - _COMPUTED - set(Priced.model_fields)
# Few values that thousands of tasks repeat.
_REPETITIVE = {
    "swimlane",
    "kind",
    "epic",
    "priority",
    "appetite",
    "created",
    "started",
    "completed",
}


@dataclass(slots=True)
class _Card:
    task: Task
    # A hash of the last body that could be read. None if the file was never readable.
    body: int | None
    read_first: tuple[str, ...] = ()
    shas: tuple[str, ...] = ()


class Cards:
    def __init__(
        self,
        project: str,
        folder: str,
        agent_of: Callable[[str], Agent | None],
        now: Callable[[], float],
    ) -> None:
        self._now = now
        self._project, self._folder, self._agent_of = project, folder, agent_of
        self._cards: dict[str, _Card] = {}
        # The files that give each id, and the ids under which they were last shown.
        self._files: dict[str, tuple[str, ...]] = {}
        self._duplicates: dict[str, list[str]] = {}
        self.tasks: dict[str, Task] = {}
        self._ordered: list[Task] | None = None
        self._json: dict[str, bytes] = {}
        self._ordered_json: list[bytes] | None = None
        # For each task that has an owner, the owner's id as the file spells it.
        self.holders: dict[str, str] = {}
        self.claims: dict[str, Claim] = {}
        self.origins: dict[str, str] = {}
        self.release_at: dict[str, float] = {}
        self.entries: dict[str, ageing.Entry] = {}
        self._costs: dict[str, dict[str, object]] = {}
        self._limits: ageing.Limits = {}
        # No task becomes overdue before this time.
        self._next_overdue = math.inf
        # A task before and after, None where there is none.
        self.on_change: Listeners[[Task | None, Task | None]] = Listeners()

    def names(self) -> set[str]:
        return set(self._cards)

    def ids(self) -> set[str]:
        """List the ids that the files give. A second file with the same id adds none."""
        return set(self._files)

    def ordered(self) -> list[Task]:
        if self._ordered is None:
            self._ordered = sorted(self.tasks.values(), key=rules.order)
        return self._ordered

    def json(self) -> list[bytes]:
        """Give `ordered` as JSON. Serialising is most of a list's cost, so each task's is kept."""
        if self._ordered_json is None:
            for key in self.tasks.keys() - self._json.keys():
                self._json[key] = self.tasks[key].model_dump_json().encode()
            self._ordered_json = [self._json[task.id] for task in self.ordered()]
        return list(self._ordered_json)

    def name_of(self, task: Task) -> str:
        """Return a task's file name. `path` won't do, as a name need not be UTF-8."""
        names = self._files.get(task.id) or self._cards
        return next(name for name in names if self._cards[name].task.path == task.path)

    def links(self, task_id: str) -> tuple[list[str], list[str]]:
        card = self._cards[self.name_of(self.tasks[task_id])]
        return list(card.read_first), list(card.shas)

    def hand_edits(self, files: Mapping[str, TaskFile | None]) -> list[tuple[str, TaskEvent]]:
        """Tell how these files differ from what the hub last saw."""
        events, now = [], self._now()
        for name, file in files.items():
            card = self._cards.get(name)
            if not file or file.fault or not card or card.body is None:
                continue
            old = card.task
            if file.version == old.version or file.fields["id"] != old.id:
                continue
            new = self._task(file)
            found = history.edits(
                history.THE_FILE,
                now,
                old.model_dump(include=_FRONTMATTER),
                new.model_dump(include=_FRONTMATTER),
            )
            if hash(file.body) != card.body:
                found.append(history.event("edit", history.THE_FILE, now, field="body"))
            if new.status is not old.status:
                moved = history.event(
                    "status", history.THE_FILE, now, from_=old.status, to=new.status
                )
                found.append(moved)
            events += [(old.id, event) for event in found]
        return events

    def note(self, task_id: str, event: TaskEvent) -> None:
        """Take from a new line of history what a card shows. Call `show` or `take` afterwards."""
        if event.type == "created" and event.agent_session:
            self.origins[task_id] = event.agent_session
        if event.to:
            self.entries[task_id] = (event.to, event.at)

    def set_costs(self, costs: dict[str, dict[str, object]]) -> None:
        """Take the fields of `Priced` for each task that has a cost."""
        before, self._costs = self._costs, costs
        self.show([key for key in before | costs if before.get(key) != costs.get(key)])

    def age(self, limits: ageing.Limits) -> None:
        """Mark the tasks that have been in their column for longer than its limit."""
        if limits != self._limits or self._now() >= self._next_overdue:
            self._limits, self._next_overdue = limits, math.inf
            self.show(list(self._files))

    def take(self, files: Mapping[str, TaskFile | None]) -> None:
        """Replace what is known of these files. None means that one is gone."""
        touched = []
        for name, file in files.items():
            old = self._cards.get(name)
            if old and file and old.task.version == file.version:
                continue
            if old:
                del self._cards[name]
                self._files[old.task.id] = tuple(n for n in self._files[old.task.id] if n != name)
                touched.append(old.task.id)
            if file:
                card = self._cards[name] = self._card(file, old)
                self._files[card.task.id] = (*self._files.get(card.task.id, ()), name)
                touched.append(card.task.id)
        self.show(dict.fromkeys(touched))

    def show(self, task_ids: Iterable[str]) -> None:
        """Compute these tasks again, and announce those that changed."""
        for task_id in task_ids:
            names = sorted(self._files.get(task_id, ()), key=lambda n: self._precedence(n, task_id))
            shown: dict[str, Task | None] = dict.fromkeys(
                [task_id, *self._duplicates.pop(task_id, ())]
            )
            self.holders.pop(task_id, None)
            if names:
                shown[task_id] = self._with_state(self._cards[names[0]].task)
            else:
                self._files.pop(task_id, None)
            for name in names[1:]:
                duplicate = self._duplicate(name, names[0])
                shown[duplicate.id] = duplicate
                self._duplicates.setdefault(task_id, []).append(duplicate.id)
            for key, task in shown.items():
                before = self.tasks.get(key)
                if task:
                    self.tasks[key] = task
                elif before:
                    del self.tasks[key]
                if task is not before:
                    self._ordered = self._ordered_json = None
                if task != before:
                    self._json.pop(key, None)
                    self.on_change.notify(before, task)

    def _card(self, file: TaskFile, old: _Card | None) -> _Card:
        if file.fault is None:
            paths, shas = markdown.read_first(file.body), markdown.shas(file.body)
            return _Card(self._task(file), hash(file.body), tuple(paths), tuple(shas))
        if old is None:
            return _Card(self._task(file), None)
        # While a file is broken, its card stays in its column and with its owner.
        kept = old.task.model_copy(update={"error": file.fault, "version": file.version})
        return _Card(kept, old.body)

    def _task(self, file: TaskFile) -> Task:
        path = scrub(f"{self._folder}/{file.name}")
        fields = {k: sys.intern(v) if k in _REPETITIVE else v for k, v in file.fields.items()}
        task = Task(
            **fields, project=self._project, path=path, version=file.version, error=file.fault
        )
        # Pydantic's own set of the given fields takes 2 KB a task, so all tasks share one.
        return Task.model_construct(_FIELDS, **vars(task))

    def _with_state(self, task: Task) -> Task:
        if task.origin_session != (origin := self.origins.get(task.id)):
            task = task.model_copy(update={"origin_session": origin})
        if cost := self._costs.get(task.id):
            task = task.model_copy(update=cost)
        if overdue := self._overdue(task):
            task = task.model_copy(update={"overdue": overdue})
        claim = self.claims.get(task.id)
        name = release.holder(task, claim)
        if name is None:
            return task
        self.holders[task.id] = name
        agent, due = self._agent_of(name), self.release_at.get(task.id)
        return task.model_copy(update={"owner": release.owner(name, task, agent, claim, due)})

    def _overdue(self, task: Task) -> str | None:
        due = ageing.due(task, self.entries.get(task.id), self._limits)
        if due is None:
            return None
        if due > self._now():
            self._next_overdue = min(self._next_overdue, due)
            return None
        return f"It has been {ageing.describe(task.status, self._limits)}."

    def _precedence(self, name: str, task_id: str) -> tuple[bool, bool, str]:
        return ids.leading(name) != task_id, self._cards[name].task.error is not None, name

    def _duplicate(self, name: str, first: str) -> Task:
        """Show a second file with the same id, as after a merge, under its file name."""
        task = self._cards[name].task
        why = f"the id {task.id} belongs to {scrub(first)}; give this file another"
        fault = task.error or TaskFault(message=why)
        return task.model_copy(update={"id": scrub(name), "error": fault, "origin_session": None})
