"""A project's task history, its claims, and the intent of the write that is under way."""

from collections.abc import Iterable, Mapping

from agent_hub.daemon.board.model import TaskEvent, TaskStatus
from agent_hub.daemon.board.release import Claim
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.store.database import Database, Transaction


class WriteIntent(Model):
    """What history must say once the file `name` has the content whose hash is `version`."""

    name: str
    version: str
    task_id: str
    events: list[TaskEvent]
    claim: Claim | None


class TaskStore:
    def __init__(self, db: Database, project: str) -> None:
        self._db, self.project = db, project

    async def intend(self, intent: WriteIntent) -> None:
        await self._db.write(
            "INSERT INTO task_intents VALUES (?, ?)", (self.project, intent.model_dump_json())
        )

    async def intent(self) -> WriteIntent | None:
        row = await self._db.row("SELECT data FROM task_intents WHERE project = ?", [self.project])
        return WriteIntent.model_validate_json(row["data"]) if row else None

    async def conclude(self, written: WriteIntent | None) -> None:
        """Drop the intent, and if its file was written, make it history in the same step."""
        async with self._db.transaction() as transaction:
            await transaction.execute_fetchall(
                "DELETE FROM task_intents WHERE project = ?", [self.project]
            )
            if written:
                await self._record(transaction, ((written.task_id, e) for e in written.events))
                await self._set_claim(transaction, written.task_id, written.claim)

    async def record(self, events: Iterable[tuple[str, TaskEvent]]) -> None:
        async with self._db.transaction() as transaction:
            await self._record(transaction, events)

    async def set_claims(self, claims: Mapping[str, Claim]) -> None:
        async with self._db.transaction() as transaction:
            for task_id, claim in claims.items():
                await self._set_claim(transaction, task_id, claim)

    async def claims(self) -> dict[str, Claim]:
        rows = await self._db.rows(
            "SELECT task_id, data FROM task_claims WHERE project = ?", [self.project]
        )
        return {task_id: Claim.model_validate_json(data) for task_id, data in rows}

    async def origins(self) -> dict[str, str]:
        """Map each task that a session created to that session."""
        rows = await self._db.rows(
            "SELECT task_id, session_id FROM task_events"
            " WHERE project = ? AND type = 'created' AND session_id IS NOT NULL",
            [self.project],
        )
        return {row["task_id"]: row["session_id"] for row in rows}

    async def entries(self) -> dict[str, tuple[TaskStatus, float]]:
        """Map each task to the status that it last entered, and the time."""
        rows = await self._db.rows(
            "SELECT task_id, json_extract(data, '$.to'), json_extract(data, '$.at'), max(id)"
            " FROM task_events WHERE project = ? AND type IN ('created', 'status')"
            " GROUP BY task_id",
            [self.project],
        )
        return {task_id: (TaskStatus(status), at) for task_id, status, at, _ in rows}

    async def task_ids(self) -> list[str]:
        """List the ids that the board has had, those of deleted tasks too."""
        rows = await self._db.rows(
            "SELECT task_id FROM task_events WHERE project = ?"
            " UNION SELECT task_id FROM task_ids WHERE project = ?",
            [self.project, self.project],
        )
        return [task_id for (task_id,) in rows]

    async def add_ids(self, task_ids: Iterable[str]) -> None:
        async with self._db.transaction() as transaction:
            await transaction.executemany(
                "INSERT OR IGNORE INTO task_ids VALUES (?, ?)",
                [(self.project, task_id) for task_id in task_ids],
            )

    async def events_of(self, task_id: str) -> list[TaskEvent]:
        rows = await self._db.rows(
            "SELECT data FROM task_events WHERE project = ? AND task_id = ? ORDER BY id",
            (self.project, task_id),
        )
        return [TaskEvent.model_validate_json(data) for (data,) in rows]

    async def events(self) -> dict[str, list[TaskEvent]]:
        rows = await self._db.rows(
            "SELECT task_id, data FROM task_events WHERE project = ? ORDER BY id", [self.project]
        )
        events: dict[str, list[TaskEvent]] = {}
        for task_id, data in rows:
            events.setdefault(task_id, []).append(TaskEvent.model_validate_json(data))
        return events

    async def _record(
        self, transaction: Transaction, events: Iterable[tuple[str, TaskEvent]]
    ) -> None:
        await transaction.executemany(
            "INSERT INTO task_events VALUES (NULL, ?, ?, ?, ?, ?)",
            [
                (
                    self.project,
                    task_id,
                    event.type,
                    event.agent_session,
                    event.model_dump_json(exclude_defaults=True),
                )
                for task_id, event in events
            ],
        )

    async def _set_claim(self, transaction: Transaction, task_id: str, claim: Claim | None) -> None:
        if claim is None:
            await transaction.execute_fetchall(
                "DELETE FROM task_claims WHERE project = ? AND task_id = ?",
                (self.project, task_id),
            )
        else:
            await transaction.execute_fetchall(
                "INSERT OR REPLACE INTO task_claims VALUES (?, ?, ?)",
                (self.project, task_id, claim.model_dump_json()),
            )
