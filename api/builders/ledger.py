"""Builds the ledgers."""

from agent_hub.api.hub import HubCore
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.history.service import History
from agent_hub.daemon.ledger.service import Ledgers
from agent_hub.daemon.ledger.store import LedgerOwner, LedgerStore


def build_ledger(base: HubCore, life: Lifetime, history: History) -> Ledgers:
    ledgers = Ledgers(LedgerStore(base.db), history, base.sessions.identities, base.bus)
    history.on_rounds(ledgers.wake)
    history.on_forget(
        lambda gone: ledgers.forget([LedgerOwner(agent, sdk_uuid) for agent, sdk_uuid, _ in gone])
    )
    life.loop("ledger", ledgers.run)
    return ledgers
