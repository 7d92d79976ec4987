"""What `hub.db` says about which traces must stay."""

from agent_hub.daemon.store.database import Database


async def referred_sessions(db: Database) -> set[str]:
    """Give the ids in any task's history, and those of the sessions that get a snapshot."""
    rows = await db.rows(
        "SELECT session_id FROM task_events WHERE session_id IS NOT NULL"
        " UNION SELECT * FROM kept_sessions"
    )
    return {name for (name,) in rows}
