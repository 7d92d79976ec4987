import sqlite3

import pytest

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.store.database import open_database


async def test_a_later_version_is_applied_whole_or_not_at_all(tmp_path):
    path = tmp_path / "hub.db"
    (tmp_path / "001_a.sql").write_text("CREATE TABLE notes (text);")
    async with open_database(path, tmp_path) as db:
        await db.write("INSERT INTO notes VALUES ('kept')")

    second = tmp_path / "002_a.sql"
    second.write_text("ALTER TABLE notes ADD size; NONSENSE;")
    with pytest.raises(Unavailable):
        async with open_database(path, tmp_path):
            pass
    second.write_text("ALTER TABLE notes ADD size; UPDATE notes SET size = length(text);")
    for _ in range(2):
        async with open_database(path, tmp_path) as db:
            assert tuple(await db.row("SELECT * FROM notes")) == ("kept", 4)


async def test_a_transaction_is_unseen_until_it_commits_and_undone_if_it_fails(tmp_path):
    (tmp_path / "001_a.sql").write_text("CREATE TABLE notes (text UNIQUE);")
    async with open_database(tmp_path / "hub.db", tmp_path) as db:
        with pytest.raises(sqlite3.IntegrityError):
            async with db.transaction() as tx:
                await tx.execute("INSERT INTO notes VALUES ('a')")
                assert await db.rows("SELECT * FROM notes") == []
                await tx.execute("INSERT INTO notes VALUES ('a')")
        assert await db.rows("SELECT * FROM notes") == []
