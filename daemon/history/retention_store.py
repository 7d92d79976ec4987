"""What `hub.db` holds for the history: which sessions to keep a copy of, and which to forget."""

import json
from collections.abc import Iterable

from agent_hub.daemon.store.database import Database

# An agent, and its own id of a session.
SessionKey = tuple[str, str]


class RetentionStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Every id of each session that is kept.
        self.kept: set[str] = set()
        self._forgotten: set[SessionKey] = set()

    async def load(self) -> None:
        self.kept |= await referred_sessions(self._db)
        rows = await self._db.rows("SELECT agent, sdk_uuid FROM forgotten_sessions")
        self._forgotten = {(agent, uuid) for agent, uuid in rows}

    async def unfinished(self) -> list[SessionKey]:
        """Give the sessions whose forgetting was cut short."""
        rows = await self._db.rows("SELECT agent, sdk_uuid FROM forgotten_sessions WHERE NOT done")
        return [(agent, uuid) for agent, uuid in rows]

    async def keep(self, names: Iterable[str]) -> None:
        if new := set(names) - self.kept:
            sql = "INSERT OR IGNORE INTO kept_sessions SELECT value FROM json_each(?)"
            await self._db.write(sql, (json.dumps(list(new)),))
            self.kept |= new

    def is_forgotten(self, agent: str, sdk_uuid: str) -> bool:
        return (agent, sdk_uuid) in self._forgotten

    async def forget(self, sessions: list[SessionKey], *, done: bool) -> None:
        async with self._db.transaction() as tx:
            sql = "INSERT OR REPLACE INTO forgotten_sessions VALUES (?, ?, ?)"
            await tx.executemany(sql, [(*session, done) for session in sessions])
        self._forgotten.update(sessions)
        if done:  # the log holds old copies of the pages from which their words were deleted
            await self._db.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    async def note_projects(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Take a project, an agent and its id of a session, for each session."""
        if rows := list(rows):
            async with self._db.transaction() as tx:
                await tx.executemany(
                    "INSERT OR IGNORE INTO session_projects VALUES (?, ?, ?)", rows
                )

    async def of_project(self, project: str) -> list[SessionKey]:
        """List the sessions that were ever indexed, or seen live, in a project."""
        rows = await self._db.rows(
            """
            SELECT agent, sdk_uuid FROM session_projects WHERE project = :project
            UNION SELECT agent, coalesce(sdk_uuid, session_id) FROM verdicts
                JOIN sessions USING (session_id)
                WHERE json_extract(agent_json, '$.project') = :project
            """,
            {"project": project},
        )
        return [(agent, uuid) for agent, uuid in rows]

    async def reported_windows(self, session_ids: list[str]) -> dict[str, tuple[str | None, int]]:
        """Give the model and the context window that these sessions last reported while live."""
        rows = await self._db.rows(
            """
            SELECT session_id, json_extract(agent_json, '$.model'),
                json_extract(agent_json, '$.context_window')
            FROM json_each(?) CROSS JOIN verdicts ON session_id = value
            WHERE json_extract(agent_json, '$.context_source') = 'reported'
            """,
            (json.dumps(session_ids),),
        )
        return {session_id: (model, tokens) for session_id, model, tokens in rows}


async def referred_sessions(db: Database) -> set[str]:
    """Give the ids of the sessions that tasks refer to.

    A task's history counts too, as the daemon may have stopped before `keep` was called.
    """
    rows = await db.rows(
        "SELECT session_id FROM task_events WHERE session_id IS NOT NULL"
        " UNION SELECT * FROM kept_sessions"
    )
    return {name for (name,) in rows}
