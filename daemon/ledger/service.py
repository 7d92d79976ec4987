"""Keeping every session's ledger in step with the answers that the history index finds."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history import digest
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.model import Amendment, Annotation, Entry, LedgerEvent, SessionLedger
from agent_hub.daemon.ledger.store import LedgerOwner, LedgerStore
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.identity_store import IdentityStore

_BATCH = 50


class FoundRound(Protocol):
    @property
    def seq(self) -> int: ...
    @property
    def agent(self) -> str: ...
    @property
    def sdk_uuid(self) -> str: ...
    @property
    def round(self) -> digest.AnsweredRound: ...


class Answers(Protocol):
    """Where answered questions come from. It may give a round any number of times."""

    async def rounds(self, after: int, limit: int) -> Sequence[FoundRound]: ...

    def is_forgotten(self, agent: str, sdk_uuid: str) -> bool: ...


class Ledgers:
    """The index and `hub.db` can't commit together, so no position is stored: each run of the
    daemon goes through all rounds once, and the store passes over those that it has.
    """

    def __init__(
        self, store: LedgerStore, answers: Answers, identities: IdentityStore, bus: Bus
    ) -> None:
        self._store, self._answers = store, answers
        self._identities, self._bus = identities, bus
        self._seen = 0
        self._news = asyncio.Event()
        # Held for every change, so that a round on its way in can't outlast a `forget`.
        self._changing = asyncio.Lock()

    def wake(self) -> None:
        self._news.set()

    async def run(self) -> None:
        # A daemon may have been killed in the middle of a `forget`.
        owners = await self._store.owners()
        await self.forget([owner for owner in owners if self._answers.is_forgotten(*owner)])
        while True:
            self._news.clear()
            await self.take_rounds()
            await self._news.wait()

    async def take_rounds(self) -> None:
        """Store and announce every round that the index has."""
        while True:
            async with self._changing:
                found = await self._answers.rounds(self._seen, _BATCH)
                if not found:
                    return
                await self._append(found)
                self._seen = found[-1].seq

    async def _append(self, found: Sequence[FoundRound]) -> None:
        rounds = [(LedgerOwner(each.agent, each.sdk_uuid), each.round) for each in found]
        new = [(o, r) for o, r in rounds if not await self._store.has(o, r)]
        ids: dict[LedgerOwner, str] = {}
        for owner, round in new:
            if owner not in ids:
                starts = {owner.sdk_uuid: round.ts or 0.0}
                named = await self._identities.identify_many(owner.agent, starts)
                ids[owner] = named[owner.sdk_uuid]
        for owner, entries in await self._store.append(new) if new else ():
            event = LedgerEvent(session_id=ids[owner], change="round", entries=entries)
            self._bus.publish(event)

    async def get(self, identity: Identity) -> SessionLedger:
        entries, rounds = await self._store.read(_owner(identity))
        dismissed = await self._store.dismissed(_owner(identity))
        return SessionLedger(
            session_id=identity.session_id, entries=entries, rounds=rounds, dismissed=dismissed
        )

    async def annotate(self, identity: Identity, notes: Sequence[Annotation]) -> list[Entry]:
        """Name sections and parents, all or none. Return those entries as they are now."""
        async with self._changing:
            entries, _ = await self._store.read(_owner(identity))
            for note in notes:
                entries = rules.annotated(entries, note)
            named = {note.id for note in notes}
            changed = [entry for entry in entries if entry.id in named]
            await self._store.annotate(_owner(identity), changed)
        event = LedgerEvent(session_id=identity.session_id, change="annotated", entries=changed)
        self._bus.publish(event)
        return changed

    async def amend(self, identity: Identity, amendment: Amendment, now: float) -> Entry:
        """Append the user's new answer to an entry's question, and return the new entry."""
        async with self._changing:
            entries, _ = await self._store.read(_owner(identity))
            old = rules.amended(entries, amendment)
            entry = await self._store.amend(_owner(identity), old, amendment.answer, now)
        event = LedgerEvent(session_id=identity.session_id, change="round", entries=[entry])
        self._bus.publish(event)
        return entry

    async def dismiss(self, identity: Identity, cited: str) -> None:
        async with self._changing:
            entries, _ = await self._store.read(_owner(identity))
            if not any(cited in rules.citations(entry.answer) for entry in entries):
                raise Invalid(f"No answer in this ledger cites {one_line(cited, 80)}.")
            await self._store.dismiss(_owner(identity), cited)
        event = LedgerEvent(session_id=identity.session_id, change="dismissed", entries=[])
        self._bus.publish(event)

    async def forget(self, owners: list[LedgerOwner]) -> None:
        if owners:
            async with self._changing:
                await self._store.delete(owners)


def _owner(identity: Identity) -> LedgerOwner:
    return LedgerOwner(identity.agent, identity.sdk_uuid or identity.session_id)
