"""The ledgers in `hub.db`. Only this module gives out entry ids."""

from collections.abc import Awaitable, Callable, Iterable
from sqlite3 import Row
from typing import NamedTuple

from agent_hub.daemon import digest
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.model import Entry, Round
from agent_hub.daemon.store.database import Database, Transaction

_OWN = "agent = ? AND sdk_uuid = ?"


class Owner(NamedTuple):
    """The session that a ledger belongs to."""

    agent: str
    sdk_uuid: str


class LedgerStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def append(
        self, rounds: Iterable[tuple[Owner, digest.Round]]
    ) -> list[tuple[Owner, list[Entry]]]:
        """Store the rounds not seen before, all or none, and return their entries."""
        async with self._db.transaction() as tx:
            added = [(owner, await _append(tx, owner, round)) for owner, round in rounds]
        return [(owner, entries) for owner, entries in added if entries]

    async def has(self, owner: Owner, round: digest.Round) -> bool:
        return await _new_key(self._db.rows, owner, round) is None

    async def read(self, owner: Owner) -> tuple[list[Entry], list[Round]]:
        rows = await self._db.rows(
            f"""
            SELECT * FROM ledger_rounds JOIN ledger_entries USING (round)
            WHERE {_OWN} ORDER BY ledger_entries.rowid
            """,
            owner,
        )
        rounds = {row["round"]: Round(ids=[], ts=row["ts"], uuid=row["uuid"]) for row in rows}
        for row in rows:
            rounds[row["round"]].ids.append(row["id"])
        return [Entry.model_validate(dict(row)) for row in rows], list(rounds.values())

    async def annotate(self, owner: Owner, entries: list[Entry]) -> None:
        async with self._db.transaction() as tx:
            await tx.executemany(
                f"""
                UPDATE ledger_entries SET section = ?, parent = ?
                WHERE id = ? AND round IN (SELECT round FROM ledger_rounds WHERE {_OWN})
                """,
                [(entry.section, entry.parent, entry.id, *owner) for entry in entries],
            )

    async def dismiss(self, owner: Owner, cited: str) -> None:
        sql = "INSERT OR IGNORE INTO ledger_dismissals VALUES (?, ?, ?)"
        await self._db.write(sql, (*owner, cited))

    async def dismissed(self, owner: Owner) -> list[str]:
        rows = await self._db.rows(f"SELECT cited FROM ledger_dismissals WHERE {_OWN}", owner)
        return [row["cited"] for row in rows]

    async def owners(self) -> list[Owner]:
        rows = await self._db.rows("SELECT DISTINCT agent, sdk_uuid FROM ledger_rounds")
        return [Owner(*row) for row in rows]

    async def delete(self, owners: list[Owner]) -> None:
        async with self._db.transaction() as tx:
            for table in ("ledger_rounds", "ledger_dismissals"):
                await tx.executemany(f"DELETE FROM {table} WHERE {_OWN}", owners)


def _given(round: digest.Round) -> list[digest.Answered]:
    return [answered for answered in round.answers if answered.answer.strip()]


async def _new_key(
    fetch: Callable[..., Awaitable[Iterable[Row]]], owner: Owner, round: digest.Round
) -> str | None:
    """Give the `call_id` to store a round under, or None if there is nothing to store.

    Some gateways use a call's id again in a later turn. A round with other words is another one.
    """
    words = [(answered.question, answered.answer) for answered in _given(round)]
    sql = f"""
        SELECT question, answer FROM ledger_rounds LEFT JOIN ledger_entries USING (round)
        WHERE {_OWN} AND call_id = ? ORDER BY ledger_entries.rowid
    """
    key, uses = round.call_id, 1
    while words:
        stored = [tuple(row) for row in await fetch(sql, (*owner, key))]
        if stored == words:
            break
        if not stored:
            return key
        uses += 1
        key = f"{round.call_id} {uses}"
    return None


async def _append(tx: Transaction, owner: Owner, round: digest.Round) -> list[Entry]:
    call_id = await _new_key(tx.execute_fetchall, owner, round)
    if call_id is None:
        return []
    [(key,)] = await tx.execute_fetchall(
        """
        INSERT INTO ledger_rounds (agent, sdk_uuid, call_id, uuid, ts)
        VALUES (?, ?, ?, ?, ?) RETURNING round
        """,
        (*owner, call_id, round.uuid, round.ts),
    )
    [(count,)] = await tx.execute_fetchall(
        f"SELECT count(*) FROM ledger_rounds JOIN ledger_entries USING (round) WHERE {_OWN}", owner
    )
    entries = [
        Entry(
            id=rules.entry_id(number),
            section=rules.section_of(answered.header),
            question=answered.question,
            answer=answered.answer,
        )
        for number, answered in enumerate(_given(round), count + 1)
    ]
    await tx.executemany(
        "INSERT INTO ledger_entries (round, id, section, question, answer) VALUES (?, ?, ?, ?, ?)",
        [(key, entry.id, entry.section, entry.question, entry.answer) for entry in entries],
    )
    return entries
