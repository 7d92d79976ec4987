"""The starts under way. Each step is stored before it is taken, so that a restart can undo it."""

from agent_hub.daemon.board.model import TaskStatus
from agent_hub.daemon.board.release import Claim
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.store.database import Database


class NewWorktree(Model):
    project: str
    path: str
    branch: str
    # The commit that it starts from, and the branch that was checked out there.
    sha: str
    base_branch: str | None
    # What the set-up command changed, by path, with a stamp of each file. That is nobody's work.
    setup_files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)


class UnclaimedTask(Model):
    """A task as it was before a start claimed it."""

    id: str
    version: str
    status: TaskStatus
    started: str | None
    agent_session: str | None
    claim: Claim | None


class StartAttempt(Model):
    id: str
    project: str
    folder: str
    agent: str
    prompted: bool = False
    session_id: str | None = None
    sdk_uuid: str | None = None
    task: UnclaimedTask | None = None
    worktree: NewWorktree | None = None


class AttemptStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(self, attempt: StartAttempt) -> None:
        sql = "INSERT OR REPLACE INTO start_attempts VALUES (?, ?)"
        await self._db.write(sql, (attempt.id, attempt.model_dump_json()))

    async def delete(self, attempt: StartAttempt) -> None:
        await self._db.write("DELETE FROM start_attempts WHERE id = ?", (attempt.id,))

    async def all(self) -> list[StartAttempt]:
        rows = await self._db.rows("SELECT data FROM start_attempts")
        return [StartAttempt.model_validate_json(row["data"]) for row in rows]
