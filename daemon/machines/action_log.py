"""Doing an action once, however often the request with its key arrives.

The key is committed before the action begins. So a hub that is killed in mid-action knows
afterwards that it may have acted, and says so instead of acting again.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Conflict, Invalid, Unavailable
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import duration
from agent_hub.daemon.machines.link import LinkReply
from agent_hub.daemon.store.database import Database

KEY_SECONDS = 86_400.0
# For this long a repeat gets the first reply. Later it may be meant anew, so it is refused with the
# reason. A reply may also quote a chat, which the user may want forgotten.
REPLY_SECONDS = 300.0


class ActionLog:
    def __init__(self, db: Database, clock: Clock, supervisor: Supervisor) -> None:
        self._db, self._clock, self._supervisor = db, clock, supervisor
        self._under_way: dict[str, asyncio.Event] = {}
        self._timer: Timer | None = None

    async def once(
        self,
        key: str,
        digest: str,
        begin_by: float | None,
        action: Callable[[], Awaitable[LinkReply]],
    ) -> LinkReply:
        """Act, or give the reply that the key had. `digest` stands for what is asked."""
        while first := self._under_way.get(key):
            await first.wait()
        done = self._under_way[key] = asyncio.Event()
        try:
            return await self._earlier(key, digest) or await self._act(
                key, digest, begin_by, action
            )
        finally:
            del self._under_way[key]
            done.set()

    async def sweep(self) -> None:
        """Drop what is too old, and come back while any reply is left."""
        self._timer, now = None, self._clock.now()
        if not await self._db.row("SELECT 1 FROM done_actions"):
            return
        async with self._db.transaction() as transaction:
            await transaction.execute("DELETE FROM done_actions WHERE at < ?", (now - KEY_SECONDS,))
            await transaction.execute(
                "UPDATE done_actions SET reply = NULL WHERE at < ? AND reply NOT NULL",
                (now - REPLY_SECONDS,),
            )
        if await self._db.row("SELECT 1 FROM done_actions WHERE reply NOT NULL"):
            self.sweep_later()

    def sweep_later(self) -> None:
        self._timer = self._timer or self._clock.call_later(
            REPLY_SECONDS, lambda: self._supervisor.spawn("dropping old replies", self.sweep())
        )

    async def _earlier(self, key: str, digest: str) -> LinkReply | None:
        row = await self._db.row("SELECT * FROM done_actions WHERE key = ?", (key,))
        if row is None:
            return None
        if row["digest"] != digest:
            raise Invalid("This key was used for another request. Give each action its own.")
        if row["status"] is None:
            raise Conflict(
                "The hub was stopped while it did this, so it may be done, or partly. It was not "
                "done again. Look at the session before you repeat it."
            )
        age = self._clock.now() - row["at"]
        if row["reply"] is None or age > REPLY_SECONDS:
            outcome = "was done" if row["status"] == 200 else "failed"
            raise Conflict(
                f"The same request {outcome} {duration(age)} ago, so nothing was done now. "
                "If you do mean it again, send it once more."
            )
        return LinkReply(row["status"], row["reply"])

    async def _act(
        self,
        key: str,
        digest: str,
        begin_by: float | None,
        action: Callable[[], Awaitable[LinkReply]],
    ) -> LinkReply:
        now = self._clock.now()
        if begin_by is not None and now > begin_by:
            raise Unavailable("The request reached its machine too late, so nothing was done.")
        await self._db.write(
            "INSERT INTO done_actions (key, digest, at) VALUES (?, ?, ?)", (key, digest, now)
        )
        self.sweep_later()
        reply = await action()
        # The action is done, and a full disk must not hide that.
        with contextlib.suppress(Unavailable):
            await self._db.write(
                "UPDATE done_actions SET status = ?, reply = ?, at = ? WHERE key = ?",
                (reply.status, reply.body, self._clock.now(), key),
            )
        self.sweep_later()
        return reply
