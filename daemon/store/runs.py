"""How the hub's latest run of each session went, and the role and model to resume it with."""

import json

from agent_hub.daemon.runs import Role, Run
from agent_hub.daemon.runtime import RunState
from agent_hub.daemon.store.database import Database


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, session_id: str) -> tuple[Run | None, Role | None]:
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

    async def forget(self, session_ids: list[str]) -> None:
        await self._db.write(
            "DELETE FROM runs WHERE session_id IN (SELECT value FROM json_each(?))",
            (json.dumps(session_ids),),
        )

    async def cut_short(self, error: str) -> list[str]:
        """Close the runs that an earlier daemon left open, and name their sessions."""
        rows = await self._db.write(
            "UPDATE runs SET state = ?, error = ? WHERE state = ? RETURNING session_id",
            (RunState.CUT_SHORT, error, RunState.RUNNING),
        )
        return [row["session_id"] for row in rows]
