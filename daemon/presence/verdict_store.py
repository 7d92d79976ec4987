"""The last verdict on each session, so that a restart announces no old death again."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.evidence import Process
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.store.database import Database, Row

LATER_SECONDS = 2.0
# A session that was merged into another meanwhile has no row any more, and gets no verdict.
_SAVE = """
    INSERT OR REPLACE INTO verdicts
    SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7 FROM sessions WHERE session_id = ?1
"""


@dataclass(frozen=True, slots=True)
class StoredSource:
    """The source that spoke for a live session, and the process that it named."""

    source: str
    kind: Literal["status", "shared", "record"]
    process: Process | None


@dataclass(frozen=True, slots=True)
class StoredVerdict:
    agent: Agent
    judged_at: float
    seen_at: float
    witness: StoredSource | None
    # Only a clean stop stores them, as they would make each write many times larger.
    marks: Sequence[Mark] = ()


class VerdictStore:
    def __init__(self, db: Database, health: Health, clock: Clock) -> None:
        self._db, self._health, self._clock = db, health, clock
        self._unsaved: dict[str, StoredVerdict] = {}
        self._noted = asyncio.Event()

    async def get(self, session_id: str) -> StoredVerdict | None:
        if session_id in self._unsaved:
            return self._unsaved[session_id]
        row = await self._db.row("SELECT * FROM verdicts WHERE session_id = ?", (session_id,))
        return _stored(row) if row else None

    async def current(self, finished_after: float) -> list[StoredVerdict]:
        """List the sessions that were live at the last run, or finished after that time."""
        sql = "SELECT * FROM verdicts WHERE live = 1 OR live = 0 AND judged_at > ?"
        return [_stored(row) for row in await self._db.rows(sql, (finished_after,))]

    def note(self, stored: StoredVerdict) -> None:
        """Have a verdict written by the next `flush`, which comes within `LATER_SECONDS`."""
        self._unsaved[stored.agent.session_id] = stored
        self._noted.set()

    async def flush(self) -> None:
        """Write what was noted. If the disk is full that shows in health, and it is tried again."""
        batch = dict(self._unsaved)
        if not batch:
            return
        rows = list(map(_row, batch.values()))
        try:
            async with self._db.transaction() as tx:
                await tx.executemany(_SAVE, rows)
        except Unavailable as error:
            self._health.problem("hub.db", str(error))
            self._noted.set()
        else:
            self._health.problem("hub.db", None)
            self._unsaved = {id: s for id, s in self._unsaved.items() if s is not batch.get(id)}

    async def run(self) -> None:
        while True:
            await self._noted.wait()
            await self._clock.sleep(LATER_SECONDS)
            self._noted.clear()
            await self.flush()

    async def delete(self, session_id: str) -> None:
        self._unsaved.pop(session_id, None)
        await self._db.write("DELETE FROM verdicts WHERE session_id = ?", (session_id,))


def _row(stored: StoredVerdict) -> tuple[object, ...]:
    return (
        stored.agent.session_id,
        stored.agent.lifecycle.live,
        stored.judged_at,
        stored.seen_at,
        stored.agent.model_dump_json(exclude_defaults=True),
        json.dumps(asdict(stored.witness)) if stored.witness else None,
        json.dumps(stored.marks),
    )


def _stored(row: Row) -> StoredVerdict:
    witness = None
    if row["witness_json"]:
        fields = json.loads(row["witness_json"])
        process = Process(**fields["process"]) if fields["process"] else None
        witness = StoredSource(fields["source"], fields["kind"], process)
    marks = [(since, Lifecycle(name)) for since, name in json.loads(row["marks_json"])]
    agent = Agent.model_validate_json(row["agent_json"])
    return StoredVerdict(agent, row["judged_at"], row["seen_at"], witness, marks)
