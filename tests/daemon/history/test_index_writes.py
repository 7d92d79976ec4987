import contextlib
import sqlite3

import pysqlite3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.history.digest import Digest, Facts, Passage, Transcript
from agent_hub.daemon.history.index import writes
from agent_hub.daemon.history.index.connections import SCHEMA
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile, ReadJob, pack


def store(db, number, words):
    """Store a session whose words end in its number: FTS5 stores no start that they share."""
    text = " ".join(f"{number}x{n}xof{number}secret" for n in range(words))
    file = FoundFile(
        "a", Transcript(f"/{number}", str(number)), CopyOrigin.AGENT, FileStamp(1, 1, 1)
    )
    job = ReadJob(file, None, anew=True, unread=1)
    packed = pack(lambda *_: Digest(b"", Facts(), [Passage("m", "prompt", None, text)]), job)
    writes.store(db, [writes.IndexEntry(job, packed, first=number)])


def held(db, number):
    blocks = db.execute("SELECT block FROM words_data UNION ALL SELECT term FROM words_idx")
    return any(f"of{number}secret".encode() in (block or b"") for (block,) in blocks)


# Store a session of so many words, erase, remove or rewrite the nth, or merge for n steps.
STEP = st.one_of(
    st.tuples(st.just("store"), st.sampled_from([1, 300, 2000])),
    st.tuples(st.sampled_from(["erase", "merge", "remove", "rewrite"]), st.integers(0, 5)),
)


@pytest.mark.parametrize("sqlite", [sqlite3, pysqlite3], ids=["this Python's", "recent"])
@given(st.lists(STEP, min_size=10, max_size=30))
def test_no_word_of_an_erased_session_stays_whatever_came_before(sqlite, steps):
    assert pysqlite3.sqlite_version_info >= (3, 45)
    with contextlib.closing(sqlite.connect(":memory:")) as db, pytest.MonkeyPatch.context() as mp:
        mp.setattr(writes, "_MERGE_PAGES", 2)
        db.row_factory = sqlite.Row
        db.executescript(SCHEMA.read_text())
        kept, removed = [], []
        for number, (step, count) in enumerate(steps, 1):
            with db:
                if step == "store":
                    store(db, number, count)
                    kept.append(number)
                elif step == "merge":
                    all(writes.merge(db, begin=not done) for done in range(count))
                elif kept and step in ("remove", "rewrite"):
                    removed.append(gone := kept.pop(count % len(kept)))
                    writes.remove(db, [("a", str(gone), "")])
                    if step == "rewrite":
                        store(db, gone, 1)
                        kept.append(removed.pop())
                elif kept:
                    assert held(db, erased := kept.pop(count % len(kept)))
                    assert writes.erase(db, [("a", str(erased))]) == 1
                    assert not held(db, erased)
        for number in removed:
            writes.erase(db, [("a", str(number))])
            assert not held(db, number)
        for number in kept:
            found = db.execute("SELECT rowid FROM words(?)", (f"{number}x0xof{number}secret",))
            assert [rowid for (rowid,) in found] == [number]
