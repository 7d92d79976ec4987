"""Taking answers into a ledger: `python -m tests.bench.ledger`."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from agent_hub.daemon.history.digest import Answered, AnsweredRound
from agent_hub.daemon.ledger.store import LedgerOwner, LedgerStore
from agent_hub.daemon.store.database import open_database
from tests.bench.measure import report

OWNER = LedgerOwner("claude", "one-session")
BATCH = 50
# The call's id and the question of the nth round.
SHAPES = {
    "new questions": lambda n: (f"call-{n}", f"Question {n}?"),
    "one question asked again": lambda n: (f"call-{n}", "Which one?"),
    "one call id used again": lambda n: ("call-0", f"Question {n}?"),
}


async def intake_seconds(count, shape):
    rounds = [
        AnsweredRound(
            call_id=id, uuid="m", ts=1.0, answers=[Answered(question=q, header="H", answer="Yes")]
        )
        for id, q in map(shape, range(count))
    ]
    with tempfile.TemporaryDirectory() as folder:
        async with open_database(Path(folder) / "hub.db") as db:
            store, start = LedgerStore(db), time.process_time()
            for at in range(0, count, BATCH):
                batch = rounds[at : at + BATCH]
                await store.append([(OWNER, r) for r in batch if not await store.has(OWNER, r)])
            seconds = time.process_time() - start
            assert len((await store.read(OWNER))[0]) == count
    return seconds


def main():
    met = []
    for name, shape in SHAPES.items():
        few, many = (asyncio.run(intake_seconds(count, shape)) for count in (500, 5000))
        report(f"CPU for 500 entries, {name}", few, "s")
        report(f"CPU for 5,000 entries, {name}", many, "s")
        met.append(report("Ten times the entries cost", many / few, "times", 12))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
