"""The ledgers in `hub.db`. Only this module gives out entry ids."""

from collections.abc import Awaitable, Callable, Iterable
from sqlite3 import Row
from typing import NamedTuple

from agent_hub.daemon.history import digest
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.model import Entry, Round
from agent_hub.daemon.store.database import Database, Transaction

_OWN = "agent = ? AND sdk_uuid = ?"
# One ledger's answers to one question. CROSS JOIN makes SQLite start at the question's index.
_ANSWERS_TO = f"""
    ledger_entries CROSS JOIN ledger_rounds USING (round)
    WHERE session = ? AND question = ? AND {_OWN}
"""
_Fetch = Callable[..., Awaitable[Iterable[Row]]]


class LedgerOwner(NamedTuple):
    """The session that a ledger belongs to."""

    agent: str
    sdk_uuid: str


class LedgerStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def append(
        self, rounds: Iterable[tuple[LedgerOwner, digest.AnsweredRound]]
    ) -> list[tuple[LedgerOwner, list[Entry]]]:
        """Store the rounds not seen before, all or none, and return their entries."""
        async with self._db.transaction() as tx:
            added = [(owner, await _append(tx, owner, round)) for owner, round in rounds]
        return [(owner, entries) for owner, entries in added if entries]

    async def has(self, owner: LedgerOwner, round: digest.AnsweredRound) -> bool:
        return await _is_stored(self._db.rows, owner, round)

    async def read(self, owner: LedgerOwner) -> tuple[list[Entry], list[Round]]:
        rows = await self._db.rows(
            f"""
            SELECT * FROM ledger_rounds JOIN ledger_entries USING (round)
            WHERE {_OWN} ORDER BY ledger_entries.rowid
            """,
            owner,
        )
        rounds = {r["round"]: Round(ids=[], ts=r["ts"], uuid=r["uuid"] or None) for r in rows}
        for row in rows:
            rounds[row["round"]].ids.append(row["id"])
        return [Entry.model_validate(dict(row)) for row in rows], list(rounds.values())

    async def annotate(self, owner: LedgerOwner, entries: list[Entry]) -> None:
        async with self._db.transaction() as tx:
            await tx.executemany(
                f"""
                UPDATE ledger_entries SET section = ?, parent = ?
                WHERE id = ? AND round IN (SELECT round FROM ledger_rounds WHERE {_OWN})
                """,
                [(entry.section, entry.parent, entry.id, *owner) for entry in entries],
            )

    async def amend(self, owner: LedgerOwner, old: Entry, answer: str, now: float) -> Entry:
        """Store a new answer as a round of its own, which no message holds."""
        async with self._db.transaction() as tx:
            id = rules.entry_id(await _next_number(tx, owner))
            entry = old.model_copy(update={"id": id, "answer": answer, "supersedes": old.id})
            [(topic,)] = await tx.execute_fetchall(
                f"SELECT topic FROM {_ANSWERS_TO} AND id = ?",
                (owner.sdk_uuid, old.question, *owner, old.id),
            )
            await _insert(tx, owner, (f"amendment {id}", "", now), [(entry, topic)])
        return entry

    async def dismiss(self, owner: LedgerOwner, cited: str) -> None:
        sql = "INSERT OR IGNORE INTO ledger_dismissals VALUES (?, ?, ?)"
        await self._db.write(sql, (*owner, cited))

    async def dismissed(self, owner: LedgerOwner) -> list[str]:
        rows = await self._db.rows(f"SELECT cited FROM ledger_dismissals WHERE {_OWN}", owner)
        return [row["cited"] for row in rows]

    async def owners(self) -> list[LedgerOwner]:
        rows = await self._db.rows("SELECT DISTINCT agent, sdk_uuid FROM ledger_rounds")
        return [LedgerOwner(*row) for row in rows]

    async def delete(self, owners: list[LedgerOwner]) -> None:
        async with self._db.transaction() as tx:
            for table in ("ledger_rounds", "ledger_dismissals"):
                await tx.executemany(f"DELETE FROM {table} WHERE {_OWN}", owners)


def _given(round: digest.AnsweredRound) -> list[digest.Answered]:
    return [answered for answered in round.answers if answered.answer.strip()]


async def _words(fetch: _Fetch, owner: LedgerOwner, call_id: str) -> list[tuple[str, ...]]:
    rows = await fetch(
        f"""
        SELECT question, answer FROM ledger_rounds CROSS JOIN ledger_entries USING (round)
        WHERE {_OWN} AND call_id = ? ORDER BY ledger_entries.rowid
        """,
        (*owner, call_id),
    )
    return [tuple(row) for row in rows]


async def _is_stored(fetch: _Fetch, owner: LedgerOwner, round: digest.AnsweredRound) -> bool:
    """Tell whether a round has nothing new.

    Some gateways use a call's id again in a later turn. A round with other words is another one,
    and is stored under that id with a number after it.
    """
    words = [(answered.question, answered.answer) for answered in _given(round)]
    stored = await _words(fetch, owner, round.call_id)
    if not words or stored == words:
        return True
    if not stored:
        return False
    question, answer = words[0]
    alike = await fetch(
        f"SELECT call_id FROM {_ANSWERS_TO} AND answer = ? AND instr(call_id, ?) = 1",
        (owner.sdk_uuid, question, *owner, answer, f"{round.call_id} "),
    )
    return words in [await _words(fetch, owner, call_id) for (call_id,) in alike]


async def _append(tx: Transaction, owner: LedgerOwner, round: digest.AnsweredRound) -> list[Entry]:
    if await _is_stored(tx.execute_fetchall, owner, round):
        return []
    first = await _next_number(tx, owner)
    reused = await _words(tx.execute_fetchall, owner, round.call_id)
    added: list[tuple[Entry, str | None]] = []
    for number, answered in enumerate(_given(round), first):
        topic = rules.section_of(answered.header)
        entry = Entry(
            id=rules.entry_id(number),
            section=topic,
            question=answered.question,
            answer=answered.answer,
        )
        old = await _last_answer(tx, owner, answered.question, topic)
        if old and all(other.supersedes != old["id"] for other, _ in added):
            entry.section, entry.parent, entry.supersedes = old["section"], old["parent"], old["id"]
        added.append((entry, topic))
    call_id = f"{round.call_id} {first}" if reused else round.call_id
    await _insert(tx, owner, (call_id, round.uuid, round.ts), added)
    return [entry for entry, _ in added]


async def _last_answer(
    tx: Transaction, owner: LedgerOwner, question: str, topic: str
) -> Row | None:
    """Find what a new answer replaces. The same words under another header ask something else."""
    rows = await tx.execute_fetchall(
        f"""
        SELECT id, section, parent FROM {_ANSWERS_TO} AND coalesce(topic = ?, TRUE)
        ORDER BY ledger_entries.rowid DESC LIMIT 1
        """,
        (owner.sdk_uuid, question, *owner, topic),
    )
    return next(iter(rows), None)


async def _next_number(tx: Transaction, owner: LedgerOwner) -> int:
    [(last,)] = await tx.execute_fetchall(
        f"""
        SELECT max(CAST(substr(id, 2) AS INTEGER)) FROM ledger_entries
        WHERE round = (SELECT max(round) FROM ledger_rounds WHERE {_OWN})
        """,
        owner,
    )
    return int(last or 0) + 1


async def _insert(
    tx: Transaction,
    owner: LedgerOwner,
    round: tuple[str, str, float | None],
    entries: list[tuple[Entry, str | None]],
) -> None:
    """Store a round (its call's id, message and time), and its entries with their topics."""
    [(key,)] = await tx.execute_fetchall(
        """
        INSERT INTO ledger_rounds (agent, sdk_uuid, call_id, uuid, ts)
        VALUES (?, ?, ?, ?, ?) RETURNING round
        """,
        (*owner, *round),
    )
    await tx.executemany(
        """
        INSERT INTO ledger_entries
            (round, session, topic, id, section, question, answer, parent, supersedes)
        VALUES (:round, :session, :topic, :id, :section, :question, :answer, :parent, :supersedes)
        """,
        [dict(entry, round=key, session=owner.sdk_uuid, topic=topic) for entry, topic in entries],
    )
