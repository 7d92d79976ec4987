"""Lists and totals. A list costs the same however large the index is."""

from dataclasses import dataclass
from sqlite3 import Connection, Row

from msgspec import msgpack

from agent_hub.daemon.history.digest import AnsweredRound

_CHAT = """
    id, agent, sdk_uuid, session_id, origin, facts, project, updated_at, listed_title,
    input_tokens, output_tokens, inline_input_tokens, inline_output_tokens,
    CASE WHEN f.subagent > '' THEN '[0, 0, 0, 0]' ELSE
    (SELECT json_array(count(*), total(tool_calls), total(input_tokens), total(output_tokens))
     FROM files s WHERE s.agent = f.agent AND s.sdk_uuid = f.sdk_uuid AND s.subagent > ''
     AND NOT s.excluded) END AS subagents
"""


@dataclass(frozen=True, slots=True)
class ChatFilter:
    agent: str | None = None
    project: str | None = None
    # Part of the title, for a list.
    title: str | None = None

    def where(self) -> tuple[str, dict[str, object]]:
        tests = {
            "agent": "agent = :agent",
            "project": "project = :project",
            "title": "instr(casefold(coalesce(listed_title, title)), casefold(:title))",
        }
        given = {name: value for name in tests if (value := getattr(self, name))}
        return " AND ".join(["true", *(tests[name] for name in given)]), given


@dataclass(frozen=True, slots=True)
class IndexedRound:
    # Rises with each round stored, also across a rebuild.
    seq: int
    agent: str
    sdk_uuid: str
    round: AnsweredRound


def chats(
    db: Connection, only: ChatFilter, after: tuple[float, int] | None, limit: int
) -> tuple[list[Row], int]:
    """Give a page of chats, newest first, and how many there are in all."""
    where, names = only.where()
    counted = (
        "count(*) FROM files WHERE listed AND" if only.title else "total(chats) FROM tallies WHERE"
    )
    total = int(db.execute(f"SELECT {counted} {where}", names).fetchone()[0])
    if after:
        where += " AND (updated_at, id) < (:time, :id)"
        names |= {"time": after[0], "id": after[1]}
    rows = db.execute(
        f"""
        SELECT {_CHAT} FROM files f WHERE listed AND {where}
        ORDER BY updated_at DESC, id DESC LIMIT :limit
        """,
        names | {"limit": limit},
    )
    return rows.fetchall(), total


def session(db: Connection, agent: str, sdk_uuid: str) -> list[Row]:
    """Give the rows of a chat and its subagents. The chat's own comes first, if there is one."""
    return db.execute(
        f"""
        SELECT {_CHAT}, subagent, folder, name, key, revision, inode, size, mtime_ns, state,
            excluded, listed
        FROM files f WHERE agent = ? AND sdk_uuid = ? ORDER BY subagent > '', id
        """,
        (agent, sdk_uuid),
    ).fetchall()


def sample(db: Connection) -> Row | None:
    sql = "SELECT session_id, sdk_uuid FROM files WHERE session_id NOT NULL ORDER BY id DESC"
    row: Row | None = db.execute(f"{sql} LIMIT 1").fetchone()
    return row


def usage(db: Connection, only: ChatFilter) -> Row:
    """Sum the tokens of chats and subagents. A reply that several files hold counts once."""
    where, names = only.where()
    row: Row = db.execute(
        f"""
        SELECT count(*) AS replies, total(input) AS input_tokens, total(output) AS output_tokens,
            (SELECT count(*) FROM files WHERE listed AND {where}) AS chats
        FROM (SELECT max(input) AS input, max(output) AS output FROM replies
              WHERE file IN (SELECT id FROM files WHERE {where}) GROUP BY reply)
        """,
        names,
    ).fetchone()
    return row


def rounds(db: Connection, after: int, limit: int) -> list[IndexedRound]:
    rows = db.execute(
        """
        SELECT seq, agent, sdk_uuid, round FROM rounds CROSS JOIN files ON files.id = file
        WHERE seq > ? ORDER BY seq LIMIT ?
        """,
        (after, limit),
    )
    return [
        IndexedRound(seq, agent, uuid, msgpack.decode(data, type=AnsweredRound))
        for seq, agent, uuid, data in rows
    ]


def unknown_records(db: Connection) -> dict[str, int]:
    sums = "SELECT agent, sum(unknown_records) FROM files WHERE unknown_records GROUP BY agent"
    return dict(db.execute(sums).fetchall())
