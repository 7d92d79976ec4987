"""The id bridge: hub ids, aliases and the agents' own ids. Only this module mints a hub id."""

import json
from collections.abc import Mapping

from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.identity import Identity, is_name, mint
from agent_hub.daemon.store.database import Database, Row, Transaction

_COLUMNS = """
    number, session_id, agent, sdk_uuid,
    (SELECT json_group_array(alias) FROM aliases a WHERE a.session_id = s.session_id) AS aliases
"""
_BY_RANGE = f"""
    SELECT {_COLUMNS} FROM sessions s WHERE session_id IN (
        SELECT session_id FROM sessions WHERE session_id BETWEEN :low AND :high
        UNION ALL SELECT session_id FROM sessions WHERE sdk_uuid BETWEEN :low AND :high
        UNION ALL SELECT session_id FROM aliases WHERE alias BETWEEN :low AND :high
        LIMIT 50
    ) ORDER BY number
"""
_BATCH = 500


class IdentityStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Two sessions turned out to be one: the id that is now an alias, and what it names.
        self.on_merge: Listeners[[str, Identity]] = Listeners()

    async def resolve(self, name: str) -> Identity:
        """Find a session by any of its ids, or by the start of one that only it has."""
        if is_name(name):
            if rows := await self._db.rows(_BY_RANGE, {"low": name, "high": name}):
                return _identity(next((r for r in rows if r["session_id"] == name), rows[0]))
            rows = await self._db.rows(_BY_RANGE, {"low": name, "high": name + "\x7f"})
            if len(rows) > 1:
                some = ", ".join(sorted(row["session_id"] for row in rows[:3]))
                raise Conflict(f"Several sessions have an id that starts with {name}: {some}.")
            if rows:
                return _identity(rows[0])
        raise NotFound(f"No session has the id {one_line(name, 80)}.")

    async def identify(self, subject: Subject, started_at: float) -> Identity:
        """Return the subject's identity, minting, joining or merging ids as needed."""
        agent, uuid = subject.agent, subject.sdk_uuid
        record_id = subject.record_id if subject.record_id != uuid else None
        merged = None
        async with self._db.transaction() as tx:
            own = await _named(tx, agent, uuid)
            recorded = await _named(tx, agent, record_id)
            if recorded and uuid and recorded["sdk_uuid"] not in (None, uuid):
                recorded = record_id = None  # that name stays with the session that had it first
            if own and recorded and own["number"] != recorded["number"]:
                kept, dropped = sorted((own, recorded), key=lambda row: row["number"])
                session_id, merged = kept["session_id"], dropped["session_id"]
                await _merge(tx, agent, merged, session_id)
            elif found := own or recorded:
                session_id = found["session_id"]
            else:
                session_id = record_id or mint(agent, started_at)
                while not await _insert(tx, [(session_id, agent, uuid)]):
                    session_id = mint(agent, started_at)
            if uuid:
                sql = "UPDATE sessions SET sdk_uuid = ? WHERE session_id = ? AND sdk_uuid IS NULL"
                await tx.execute_fetchall(sql, (uuid, session_id))
            if record_id and record_id != session_id:
                sql = "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)"
                await tx.execute_fetchall(sql, (record_id, agent, session_id))
            row = await _named(tx, agent, session_id)
        assert row is not None
        identity = _identity(row)
        if merged:
            self.on_merge.notify(merged, identity)
        return identity

    async def identify_many(self, agent: str, starts: Mapping[str, float]) -> dict[str, str]:
        """Give the hub id for each of an agent's own ids, which map to their sessions' starts."""
        ids: dict[str, str] = {}
        uuids = list(starts)
        for first in range(0, len(uuids), _BATCH):
            missing = uuids[first : first + _BATCH]
            async with self._db.transaction() as tx:
                while True:  # more than twice only if a minted id is taken
                    rows = await tx.execute_fetchall(
                        """
                        SELECT value, session_id FROM json_each(:uuids) CROSS JOIN sessions
                        ON agent = :agent
                        AND (sdk_uuid = value OR session_id = value AND sdk_uuid IS NULL)
                        """,
                        {"agent": agent, "uuids": json.dumps(missing)},
                    )
                    ids.update((row[0], row[1]) for row in rows)
                    if not (missing := [uuid for uuid in missing if uuid not in ids]):
                        break
                    await _insert(tx, [(mint(agent, starts[u]), agent, u) for u in missing])
        return ids


async def _named(tx: Transaction, agent: str, name: str | None) -> Row | None:
    if name is None:
        return None
    rows = await tx.execute_fetchall(_BY_RANGE, {"low": name, "high": name})
    return next((row for row in rows if row["agent"] == agent), None)


async def _insert(tx: Transaction, sessions: list[tuple[str, str, str | None]]) -> bool:
    sql = "INSERT OR IGNORE INTO sessions (session_id, agent, sdk_uuid) VALUES (?, ?, ?)"
    return (await tx.executemany(sql, sessions)).rowcount == len(sessions)


async def _merge(tx: Transaction, agent: str, dropped: str, kept: str) -> None:
    names = {"agent": agent, "dropped": dropped, "kept": kept}
    for sql in (
        "DELETE FROM sessions WHERE session_id = :dropped",
        "DELETE FROM verdicts WHERE session_id = :dropped",
        "UPDATE aliases SET session_id = :kept WHERE session_id = :dropped",
        "INSERT OR REPLACE INTO aliases VALUES (:dropped, :agent, :kept)",
    ):
        await tx.execute_fetchall(sql, names)


def _identity(row: Row) -> Identity:
    aliases = tuple(sorted(json.loads(row["aliases"])))
    return Identity(row["session_id"], row["agent"], row["sdk_uuid"], aliases)
