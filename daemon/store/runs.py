"""How the hub's latest run of each session went, and the role and model to resume it with."""

import contextlib
import json

from agent_hub.daemon.errors import Unavailable
from agent_hub.daemon.runs import Role, Run
from agent_hub.daemon.runtime import RunState
from agent_hub.daemon.store.database import Database

_AMONG = "session_id IN (SELECT value FROM json_each(?))"


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Ended runs that the database has not taken yet, and so still calls running.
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
            VALUES (:session_id, :purpose, :state, :error, :role, :model, :task, :cwd, :role_file)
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
        await self._db.write(f"DELETE FROM runs WHERE {_AMONG}", (json.dumps(session_ids),))

    async def cut_short(self, error: str) -> None:
        # Asked first, so that a start with nothing to do needs no room on the disk.
        if await self._db.row("SELECT 1 FROM runs WHERE state = ?", (RunState.RUNNING,)):
            await self._db.write(
                "UPDATE runs SET state = ?, error = ? WHERE state = ?",
                (RunState.CUT_SHORT, error, RunState.RUNNING),
            )
