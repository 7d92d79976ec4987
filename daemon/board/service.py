"""One project's board: the operations that HTTP, the CLI and MCP share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board import changes, history, ids, release, rules
from agent_hub.daemon.board.changes import TaskUpdate
from agent_hub.daemon.board.files import TaskFiles
from agent_hub.daemon.board.missing import MissingTasks
from agent_hub.daemon.board.model import (
    Claimed,
    LastWords,
    Logged,
    Task,
    TaskDetail,
    TaskEvent,
    TaskHistory,
    TaskList,
    TaskStatus,
)
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.ports import TaskFile
from agent_hub.daemon.board.requests import NewTask, TaskEdit, TaskMove
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.core.actor import Caller
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.text import one_line


class ProjectBoard:
    def __init__(
        self, project: str, files: TaskFiles, owners: Owners, missing: MissingTasks, clock: Clock
    ) -> None:
        self.project, self.files, self.cards = project, files, files.cards
        self._owners, self._missing, self._clock = owners, missing, clock

    # Reading

    def tasks(self) -> list[Task]:
        """List the tasks by priority, and then by id."""
        return list(self.cards.ordered())

    def held_by(self, session_id: str) -> list[Task]:
        """List a session's tasks: those in progress first, and of them the newest."""
        held = (self.cards.tasks[task_id] for task_id in reversed(self.cards.holders))
        own = (task for task in held if task.owner and task.owner.session_id == session_id)
        return sorted(own, key=lambda task: task.status is not TaskStatus.IN_PROGRESS)

    def active_task(self, session_id: str) -> Task | None:
        return next(iter(self.held_by(session_id)), None)

    def created_by(self, session_id: str) -> list[Task]:
        return [task for task in self.cards.tasks.values() if task.origin_session == session_id]

    async def listing(self, *, quick: bool) -> bytes:
        """Give the TaskList, as JSON. `quick` leaves edits in place to the watcher."""
        policy, problem = Policy(), None
        try:
            async with self.files.lock:
                await self._catch_up(quick=quick)
            policy = await self.policy()
        except HubError as error:
            problem = str(error)
        frame = TaskList(
            project=self.project,
            folder=self.files.folder.relative,
            tasks=[],
            columns=policy.columns(),
            choices=policy.choices(),
            problem=problem,
            notice=await self._missing.notice(self.files.known_ids - self.cards.tasks.keys()),
        ).model_dump_json(exclude={"tasks"})
        parts = self.cards.json() or [b""]  # joined once: it can be a megabyte
        parts[0] = b'{"tasks":[' + parts[0]
        parts[-1] += b"]," + frame[1:].encode()
        return b",".join(parts)

    async def policy(self) -> Policy:
        """Read the board's config, and bring the marks of overdue tasks in line with it."""
        policy = await self.files.policy()
        self.cards.age(policy.overdue_after)
        return policy

    async def detail(self, task_id: str) -> TaskDetail:
        task, file, events = await self._read(task_id)
        named = [name for e in events for name in (e.previous_owner, e.agent_session)]
        named.append(task.owner.session_id if task.owner else None)
        return TaskDetail(
            **dict(task),
            body=file.body,
            description=markdown.description(file.body, task.title),
            extra=dict(file.extra),
            work_log=markdown.work_log(file.body),
            commits=history.commits(events),
            sessions=list(dict.fromkeys(filter(None, named))),
            last_owner=history.last_owner(task, events),
            waiting_on=rules.waiting_on(task, self.cards.tasks),
            gaps=await self._gaps(task, file.body),
            no_origin_reason=history.no_origin_reason(events),
            last_words=await self._last_words(task, events),
        )

    async def history(self, task_id: str, limit: int, include_commits: bool) -> TaskHistory:
        task, _, events = await self._read(task_id)
        return history.summarise(task.id, events, limit, include_commits)

    async def events(self) -> dict[str, list[TaskEvent]]:
        """Return all that the hub recorded of the project's tasks."""
        return await self.files.store.events()

    def links(self, task_id: str) -> tuple[list[str], list[str]]:
        """Return the paths under Read First, and the commits that the work log names."""
        return self.cards.links(task_id)

    # Writing

    async def create(self, new: NewTask, caller: Caller) -> TaskDetail:
        async with self.files.lock:
            policy, tasks = await self.policy(), self.cards.tasks
            await self._catch_up()
            # A deleted task's id is not given out again, or the new task would inherit its history.
            taken = [*tasks, *self.files.known_ids]
            taken += await self.files.ids_in_subfolders()
            taken += filter(None, map(ids.leading, self.cards.names()))
            task_id = ids.next_id(taken, policy.namespace)
            change = changes.create(task_id, new, caller, policy, tasks, self._clock.now())
            task = self._as_new(change)
            rules.check_entry(rules.Move(task, change.body, new.status, caller, policy, tasks))
            await self.files.write(task_id, None, change)
        return await self.detail(task_id)

    async def edit(self, task_id: str, asked: TaskEdit, caller: Caller) -> TaskDetail:
        async with self.changing(task_id) as (task, change):
            if asked.version not in (None, task.version):
                raise Conflict(
                    f"{task.id} has changed since version {one_line(asked.version or '', 40)} "
                    "was read, so nothing was saved. Read it again, and redo the edit."
                )
            changes.edit(task, change, asked, caller, await self.policy(), self.cards.tasks)
        return await self.detail(task.id)

    async def move(self, asked: TaskMove, caller: Caller) -> TaskDetail:
        async with self.changing(asked.task_id) as (task, change):
            rules.check_unchanged(task, asked.version, asked.seen_owner)
            await self._move(task, change, asked, caller)
        return await self.detail(task.id)

    async def claim_next(self, swimlane: str | None, caller: Caller) -> Claimed:
        async with self.files.lock:
            policy, tasks = await self.policy(), self.cards.tasks
            await self._catch_up()
            if full := rules.over_limit(TaskStatus.IN_PROGRESS, caller, policy, tasks):
                raise Conflict(full)
            reason = "No task is labelled `ready` with all its dependencies complete."
            for offered in rules.candidates(tasks, swimlane):
                asked = TaskMove(task_id=offered.id, to=TaskStatus.IN_PROGRESS, reason="claim_next")
                try:
                    async with self._changing(offered.id) as (task, change):
                        if not rules.on_offer(task):  # the file changed a moment ago
                            continue
                        await self._move(task, change, asked, caller)
                except Conflict as refusal:
                    reason = f"No ready task can be taken. {refusal}"
                else:
                    break
            else:
                return Claimed(task=None, reason=reason)
        return Claimed(task=await self.detail(task.id), reason=None)

    async def log(self, task_id: str, text: str, caller: Caller) -> Logged:
        async with self.changing(task_id) as (task, change):
            whole = history.event("worklog", caller, change.at, text=one_line(text, len(text) + 1))
            line = change.note(caller, markdown.cut(text), whole)
        return Logged(task_id=task.id, line_appended=line)

    async def log_commit(
        self,
        task_id: str,
        caller: Caller,
        *,
        sha: str,
        subject: str,
        files: list[str],
        amends: str | None = None,
    ) -> bool:
        """Note a commit, with every file's name. False means that it was there already."""
        async with self.changing(task_id) as (_, change):
            if any(markdown.same_commit(sha, logged) for logged in markdown.shas(change.body)):
                return False
            event = history.event(
                "commit", caller, change.at, sha=sha, subject=subject, files=files
            )
            change.note(caller, markdown.commit_text(sha, files, amends), event)
        return True

    async def release(
        self,
        task_id: str,
        caller: Caller,
        *,
        version: str | None = None,
        seen_owner: str | None = None,
    ) -> TaskDetail:
        """Release a task now, without waiting for the grace period."""
        async with self.changing(task_id) as (task, change):
            rules.check_unchanged(task, version, seen_owner)
            owner = task.owner
            if owner is None:
                raise Conflict(f"{task.id} has no owner to release it from.")
            if not owner.releasable:
                state = f"Its owner {owner.session_id} is {owner.lifecycle}."
                raise Conflict(f"{task.id} can't be released. {owner.note or state}")
            if owner.orphaned and caller.is_agent:
                raise Conflict(f"{task.id} waits for a person. {owner.note}")
            changes.release(task, change, caller, f"its owner {release.departure(owner.lifecycle)}")
        return await self.detail(task.id)

    @asynccontextmanager
    async def changing(self, task_id: str) -> AsyncIterator[tuple[Task, TaskUpdate]]:
        """Give a task as it is on disk, and write the update if the block adds events to it."""
        async with self.files.lock, self._changing(task_id) as opened:
            yield opened

    @asynccontextmanager
    async def _changing(self, task_id: str) -> AsyncIterator[tuple[Task, TaskUpdate]]:
        task, file = await self.files.open(task_id)
        await self._owners.learn(self.cards)
        change = TaskUpdate(file.body, self.cards.claims.get(task.id), self._clock.now())
        yield self.cards.tasks[task.id], change
        if change.events:
            await self.files.write(task.id, file, change)

    async def _catch_up(self, *, quick: bool = False) -> None:
        await self.files.catch_up(quick=quick)
        await self._owners.learn(self.cards)

    async def _move(self, task: Task, change: TaskUpdate, asked: TaskMove, caller: Caller) -> None:
        own = task.owner is not None and task.owner.session_id == caller.session_id
        # Asking for in_progress is how an agent claims a task, even one that is there already.
        claiming = asked.to is TaskStatus.IN_PROGRESS and not own and not caller.is_person
        if asked.to is task.status and not (claiming and (task.owner or caller.is_agent)):
            return
        if not asked.force:
            claim = change.claim
            rules.check(
                rules.Move(
                    task,
                    change.body,
                    asked.to,
                    caller,
                    await self.policy(),
                    self.cards.tasks,
                    held_by_stranger=bool(claim and not claim.session_id and claim.covers(task)),
                    bypass_wip=asked.bypass_wip,
                )
            )
        forced = asked.force or asked.bypass_wip
        changes.move(task, change, asked.to, caller, reason=asked.reason, forced=forced)

    async def _gaps(self, task: Task, body: str) -> list[str]:
        try:
            gated = (await self.policy()).gated
        except HubError:  # a task can be read under a broken config
            return []
        return rules.body_gaps(task.kind, body, TaskStatus.IN_PROGRESS) if gated else []

    def _as_new(self, change: TaskUpdate) -> Task:
        fields = change.fields | {"status": TaskStatus.ICEBOX}
        return Task.model_validate(fields | {"project": self.project, "path": "", "version": ""})

    async def _read(self, task_id: str) -> tuple[Task, TaskFile, list[TaskEvent]]:
        async with self.files.lock:
            task, file = await self.files.read(task_id)
            await self._owners.learn(self.cards)
            stored = await self.files.store.events_of(task.id)
            await self._owners.name_models(event.executor for event in stored if event.executor)
            return self.cards.tasks[task.id], file, history.complete(task, file.body, stored)

    async def _last_words(self, task: Task, events: list[TaskEvent]) -> LastWords | None:
        """Read a departed owner's last reply. It is not stored, so `forget` removes it too."""
        moved = next((e for e in reversed(events) if e.type == "status"), None)
        if task.owner and not task.owner.lifecycle.live:
            session_id = task.owner.session_id
        elif not task.owner and moved and moved.previous_owner and moved.to is TaskStatus.ICEBOX:
            session_id = moved.previous_owner
        else:
            return None
        try:
            text = (await self._owners.agent_of(session_id)).last_reply
        except HubError:
            text = None
        return LastWords(session_id=session_id, text=text)
