"""The last verdict on each session, so that a restart announces no old death again."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from agent_hub.daemon.agent import Agent
from agent_hub.daemon.evidence import Process
from agent_hub.daemon.store.database import Database, Row


@dataclass(frozen=True, slots=True)
class Witness:
    """The source that spoke for a live session, and the process that it named."""

    source: str
    kind: Literal["status", "shared", "record"]
    process: Process | None


@dataclass(frozen=True, slots=True)
class Stored:
    agent: Agent
    judged_at: float
    seen_at: float
    witness: Witness | None


class Verdicts:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, session_id: str) -> Stored | None:
        row = await self._db.row("SELECT * FROM verdicts WHERE session_id = ?", (session_id,))
        return _stored(row) if row else None

    async def current(self, finished_after: float) -> list[Stored]:
        """List the sessions that were live at the last run, or finished after that time."""
        sql = "SELECT * FROM verdicts WHERE live = 1 OR live = 0 AND judged_at > ?"
        return [_stored(row) for row in await self._db.rows(sql, (finished_after,))]

    async def save(self, verdicts: Iterable[Stored]) -> None:
        rows = [
            (
                stored.agent.session_id,
                stored.agent.lifecycle.live,
                stored.judged_at,
                stored.seen_at,
                stored.agent.model_dump_json(exclude_defaults=True),
                json.dumps(asdict(stored.witness)) if stored.witness else None,
            )
            for stored in verdicts
        ]
        if rows:
            async with self._db.transaction() as tx:
                sql = "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?)"
                await tx.executemany(sql, rows)

    async def delete(self, session_id: str) -> None:
        await self._db.write("DELETE FROM verdicts WHERE session_id = ?", (session_id,))


def _stored(row: Row) -> Stored:
    witness = None
    if row["witness_json"]:
        fields = json.loads(row["witness_json"])
        process = Process(**fields["process"]) if fields["process"] else None
        witness = Witness(fields["source"], fields["kind"], process)
    agent = Agent.model_validate_json(row["agent_json"])
    return Stored(agent, row["judged_at"], row["seen_at"], witness)
