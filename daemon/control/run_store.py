"""How the hub's latest run of each session went, and the role and model to resume it with."""

import contextlib
import json

from agent_hub.daemon.control.runs import AuthorRun, PartialReply, Role, Run
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.store.database import Database

_AMONG = "session_id IN (SELECT value FROM json_each(?))"


class RunStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Runs whose end could not be written yet. The database still has them as running.
        self._unstored: dict[str, tuple[Run, Role | None]] = {}

    async def get(self, session_id: str) -> tuple[Run | None, Role | None]:
        if session_id in self._unstored:
            return self._unstored[session_id]
        row = await self._db.row("SELECT * FROM runs WHERE session_id = ?", (session_id,))
        if row is None:
            return None, None
        role = Role.model_validate_json(row["role_file"]) if row["role_file"] else None
        return Run.model_validate(dict(row)), role

    async def save(self, run: Run, role: Role | None) -> None:
        await self._db.write(
            """
            INSERT OR REPLACE INTO runs
            VALUES (:session_id, :purpose, :state, :error, :role, :model, :task, :cwd, :role_file,
                    :ended_at)
            """,
            run.model_dump(mode="json") | {"role_file": role and role.model_dump_json()},
        )
        self._unstored.pop(run.session_id, None)

    async def conclude(self, run: Run, role: Role | None) -> None:
        """Save a run's end. On a full disk it is kept in memory, until a later `flush`."""
        self._unstored[run.session_id] = run.model_copy(update={"text": "", "seq": 0}), role
        await self.flush()

    async def flush(self) -> None:
        with contextlib.suppress(Unavailable):
            while self._unstored:
                await self.save(*next(iter(self._unstored.values())))

    async def of(self, session_ids: list[str]) -> list[Run]:
        rows = await self._db.rows(f"SELECT * FROM runs WHERE {_AMONG}", (json.dumps(session_ids),))
        return [Run.model_validate(dict(row)) for row in rows]

    async def forget(self, session_ids: list[str]) -> None:
        for session_id in session_ids:
            self._unstored.pop(session_id, None)
        async with self._db.transaction() as transaction:
            for table in ("runs", "partial_replies", "author_requests"):
                await transaction.execute_fetchall(
                    f"DELETE FROM {table} WHERE {_AMONG}", (json.dumps(session_ids),)
                )

    async def partial_replies(self, session_id: str) -> list[PartialReply]:
        rows = await self._db.rows(
            "SELECT * FROM partial_replies WHERE session_id = ? ORDER BY started_at", (session_id,)
        )
        return [PartialReply.model_validate(dict(row)) for row in rows]

    async def save_partial_reply(self, session_id: str, started_at: float, text: str) -> None:
        """Store a passage, or delete it if `text` is empty."""
        key = (session_id, started_at)
        if text:
            await self._db.write("REPLACE INTO partial_replies VALUES (?, ?, ?)", (*key, text))
        else:
            await self._db.write(
                "DELETE FROM partial_replies WHERE session_id = ? AND started_at = ?", key
            )

    async def add_author(self, session_id: str, project: str, prompt: str, at: float) -> None:
        await self._db.write(
            "INSERT INTO author_requests VALUES (?, ?, ?, ?)",
            (session_id, project, prompt, at),
        )

    async def authors(self, project: str) -> list[AuthorRun]:
        """List a project's task authors that are running or went wrong, newest first."""
        await self.flush()
        rows = await self._db.rows(
            "SELECT * FROM author_requests JOIN runs USING (session_id) "
            "WHERE project = ? AND state NOT IN (?, ?) ORDER BY started_at DESC",
            (project, RunState.FINISHED, RunState.CANCELLED),
        )
        return [AuthorRun.model_validate(dict(row)) for row in rows]

    async def dismiss_author(self, session_id: str) -> None:
        await self._db.write("DELETE FROM author_requests WHERE session_id = ?", (session_id,))

    async def cut_short(self, error: str, at: float) -> None:
        # Read first, so that a start with nothing to change works on a full disk.
        if await self._db.row("SELECT 1 FROM runs WHERE state = ?", (RunState.RUNNING,)):
            await self._db.write(
                "UPDATE runs SET state = ?, error = ?, ended_at = ? WHERE state = ?",
                (RunState.CUT_SHORT, error, at, RunState.RUNNING),
            )
