"""Which session edited which file, and which made which commit."""

import json
from collections.abc import Iterable

from agent_hub.daemon.git.collisions import FileEdit
from agent_hub.daemon.store.database import Database

_EDITS = "SELECT session_id, project, worktree, path, at FROM edits"
_AMONG = "session_id IN (SELECT value FROM json_each(?))"


class GitStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add_edits(self, edits: Iterable[FileEdit]) -> None:
        async with self._db.transaction() as tx:
            await tx.executemany(
                """
                INSERT INTO edits (session_id, project, worktree, path, at) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET at = excluded.at WHERE excluded.at > at
                """,
                [(e.session_id, e.project, e.worktree, e.path, e.at) for e in edits],
            )

    async def edits_by(self, session_ids: Iterable[str]) -> list[FileEdit]:
        return await self._edits(f"{_EDITS} WHERE {_AMONG}", json.dumps(list(session_ids)))

    async def contested(self, session_ids: Iterable[str]) -> list[FileEdit]:
        """List these sessions' edits to files that more than one of them edited."""
        sql = f"""
            WITH theirs AS ({_EDITS} WHERE {_AMONG})
            SELECT * FROM theirs WHERE (worktree, path) IN (
                SELECT worktree, path FROM theirs GROUP BY 1, 2 HAVING count(*) > 1
            )
        """
        return await self._edits(sql, json.dumps(list(session_ids)))

    async def edits_in(self, project: str, limit: int) -> list[FileEdit]:
        sql = f"{_EDITS} WHERE project = ? ORDER BY at DESC LIMIT ?"
        return await self._edits(sql, project, limit)

    async def add_committer(self, project: str, sha: str, session_id: str) -> None:
        sql = "INSERT OR IGNORE INTO committers VALUES (?, ?, ?)"
        await self._db.write(sql, (project, sha, session_id))

    async def committers(self, project: str) -> dict[str, str]:
        sql = "SELECT sha, session_id FROM committers WHERE project = ?"
        return {row[0]: row[1] for row in await self._db.rows(sql, (project,))}

    async def rename(self, former: str, session_id: str) -> None:
        async with self._db.transaction() as tx:
            for table in ("edits", "committers"):
                sql = f"UPDATE OR REPLACE {table} SET session_id = ? WHERE session_id = ?"
                await tx.execute_fetchall(sql, (session_id, former))

    async def forget(self, session_ids: Iterable[str]) -> None:
        among = (json.dumps(list(session_ids)),)
        async with self._db.transaction() as tx:
            for table in ("edits", "committers"):
                await tx.execute_fetchall(f"DELETE FROM {table} WHERE {_AMONG}", among)

    async def _edits(self, sql: str, *parameters: object) -> list[FileEdit]:
        return [FileEdit(*row) for row in await self._db.rows(sql, parameters)]
