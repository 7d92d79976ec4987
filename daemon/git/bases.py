"""Where each session began in git, and what of its work was shown and merged."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from agent_hub.daemon.store.database import Database


@dataclass(frozen=True, slots=True)
class SessionBase:
    session_id: str
    worktree: str
    # None before the repository's first commit.
    sha: str | None
    # The branch that the work is to be merged into.
    branch: str | None
    started_at: float
    shown_head: str | None = None
    merged_base: str | None = None
    merged_head: str | None = None


class BaseStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def note_worktree(
        self, worktree: str, branch: str, *, sha: str, base_branch: str | None
    ) -> None:
        """Record what a new worktree was cut from. Every session on its branch gets that base."""
        sql = "INSERT OR REPLACE INTO worktree_bases VALUES (?, ?, ?, ?)"
        await self._db.write(sql, (worktree, branch, sha, base_branch))

    async def of_worktree(
        self, worktree: str, branch: str | None
    ) -> tuple[str | None, str | None] | None:
        """Give the commit and the branch that a worktree was cut from, if the hub made it."""
        sql = "SELECT sha, branch FROM worktree_bases WHERE worktree = ? AND own_branch = ?"
        row = await self._db.row(sql, (worktree, branch))
        return (row["sha"], row["branch"]) if row else None

    async def get(self, session_id: str, worktree: str) -> SessionBase | None:
        sql = "SELECT * FROM bases WHERE session_id = ? AND worktree = ?"
        row = await self._db.row(sql, (session_id, worktree))
        return SessionBase(**row) if row else None

    async def add(self, base: SessionBase) -> None:
        """Keep the base that is there already, if there is one."""
        await self._db.write(
            "INSERT OR IGNORE INTO bases (session_id, worktree, sha, branch, started_at) "
            "VALUES (?, ?, ?, ?, ?)",
            (base.session_id, base.worktree, base.sha, base.branch, base.started_at),
        )

    async def note_shown(self, base: SessionBase, head: str | None) -> None:
        sql = "UPDATE bases SET shown_head = ? WHERE session_id = ? AND worktree = ?"
        await self._db.write(sql, (head, base.session_id, base.worktree))

    async def note_merged(self, base: SessionBase, start: str | None, head: str) -> None:
        await self._db.write(
            "UPDATE bases SET merged_base = ?, merged_head = ? "
            "WHERE session_id = ? AND worktree = ?",
            (start, head, base.session_id, base.worktree),
        )

    async def rename(self, former: str, session_id: str) -> None:
        async with self._db.transaction() as tx:
            sql = "UPDATE OR IGNORE bases SET session_id = ? WHERE session_id = ?"
            await tx.execute_fetchall(sql, (session_id, former))
            await tx.execute_fetchall("DELETE FROM bases WHERE session_id = ?", (former,))

    async def forget(self, session_ids: Iterable[str]) -> None:
        sql = "DELETE FROM bases WHERE session_id IN (SELECT value FROM json_each(?))"
        await self._db.write(sql, (json.dumps(list(session_ids)),))
