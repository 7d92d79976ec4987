"""Asking another hub. A read is tried once. An action is repeated, under one key, until it is known
what became of it or the machine has stayed away too long."""

import asyncio
import contextlib
import hashlib
import json
import secrets
from dataclasses import replace

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, deadline, wait_for_event
from agent_hub.daemon.core.errors import Forbidden, Unavailable
from agent_hub.daemon.machines.action_log import KEY_SECONDS
from agent_hub.daemon.machines.link import LinkDown, LinkReply, LinkRequest, NotSent, ReplyLost
from agent_hub.daemon.machines.model import Origin
from agent_hub.daemon.machines.remote import RemoteHub
from agent_hub.daemon.store.database import Database

READ_SECONDS = 120.0
# A start may set up a worktree, and a merge may run the project's hooks.
_ACTION_SECONDS = 1800.0
# The other hub does not begin an action that reaches it later than this.
BEGIN_SECONDS = 10.0
# How long a lost reply is waited for. By then the request can no longer begin.
_RETURN_SECONDS = BEGIN_SECONDS + 2
_ATTEMPTS, _PAUSE_SECONDS = 5, 0.5


def require(remote: RemoteHub, needed: Access) -> None:
    if not remote.facts.reachable:
        remote.retry_now()
        raise NotSent(
            f"The machine {remote.name} does not answer, so nothing was sent. "
            f"{remote.facts.problem}"
        )
    if obstacle := remote.mirror.machine_state.obstacle(needed):
        raise Forbidden(obstacle)


async def read(
    remote: RemoteHub, request: LinkRequest, origin: Origin, seconds: float = READ_SECONDS
) -> LinkReply:
    require(remote, Access.READ)
    try:
        return await _exchange(remote, request, origin, seconds)
    except LinkDown as error:
        raise Unavailable(f"The machine {remote.name} did not answer. {error}") from None


class RemoteActions:
    """An action's key is stored until its reply has come, so a repeat by hand finds it too."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._under_way: set[str] = set()

    async def act(
        self, remote: RemoteHub, request: LinkRequest, origin: Origin, needed: Access
    ) -> LinkReply:
        require(remote, needed)
        if origin.key:
            return await self._repeat(remote, request, origin, maybe_sent=False)
        what = (
            f"{remote.name} {request!r} {origin.role} {origin.sender and origin.sender.session_id}"
        )
        key, is_repeat = await self._key_for(hashlib.sha256(what.encode()).hexdigest())
        try:
            keyed = origin.model_copy(update={"key": key})
            reply = await self._repeat(remote, request, keyed, maybe_sent=is_repeat)
        except NotSent:
            await self._settle(key)
            raise
        else:
            await self._settle(key)
        finally:
            self._under_way.discard(key)
        return reply

    async def _repeat(
        self, remote: RemoteHub, request: LinkRequest, origin: Origin, *, maybe_sent: bool
    ) -> LinkReply:
        for _ in range(_ATTEMPTS):
            if (offset := remote.offset.seconds) is not None:
                begin_by = self._clock.now() - offset + BEGIN_SECONDS
                origin = origin.model_copy(update={"begin_by": begin_by})
            try:
                return await _exchange(remote, request, origin, _ACTION_SECONDS)
            except NotSent as error:
                if not maybe_sent:
                    raise NotSent(f"Nothing was sent to {remote.name}. {error}") from None
            except ReplyLost:
                maybe_sent = True
            await self._clock.sleep(_PAUSE_SECONDS)
            remote.retry_now()
            is_back = await wait_for_event(self._clock, remote.answering, _RETURN_SECONDS)
            # The hub that is back may be an older one, which would ignore the key.
            if not (is_back and remote.facts.access.allows(Access.REPLY)):
                break
        raise ReplyLost(
            f"The machine {remote.name} stopped answering, so it is not known whether this was "
            "done. If you repeat it within a day, it acts only once."
        )

    async def _key_for(self, digest: str) -> tuple[str, bool]:
        now = self._clock.now()
        async with self._db.transaction() as transaction:
            await transaction.execute(
                "DELETE FROM sent_actions WHERE sent_at < ? "
                "AND key NOT IN (SELECT value FROM json_each(?))",
                (now - KEY_SECONDS, json.dumps(list(self._under_way))),
            )
            rows = await transaction.execute_fetchall(
                "SELECT key FROM sent_actions WHERE digest = ?", (digest,)
            )
            earlier = next((key for (key,) in rows if key not in self._under_way), None)
            key = earlier or secrets.token_urlsafe(16)
            await transaction.execute(
                "INSERT OR REPLACE INTO sent_actions VALUES (?, ?, ?)", (key, digest, now)
            )
        self._under_way.add(key)
        return key, earlier is not None

    async def _settle(self, key: str) -> None:
        # The action's outcome is known, and a full disk must not hide it.
        with contextlib.suppress(Unavailable):
            await self._db.write("DELETE FROM sent_actions WHERE key = ?", (key,))


async def _exchange(
    remote: RemoteHub, request: LinkRequest, origin: Origin, seconds: float
) -> LinkReply:
    """Send a request once, and wait for its reply only while the machine answers."""
    if not remote.facts.reachable:
        raise NotSent(remote.facts.problem)
    sent = replace(request, origin=json.dumps(origin.model_dump(exclude_defaults=True)))
    reply = asyncio.create_task(remote.link.request(sent))
    silence = asyncio.create_task(remote.silent.wait())
    try:
        async with deadline(remote.clock, seconds):
            await asyncio.wait([reply, silence], return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise ReplyLost(remote.facts.problem or "")
        return reply.result()
    except TimeoutError:
        raise ReplyLost(f"It took over {seconds:.0f} s.") from None
    finally:
        reply.cancel()
        silence.cancel()
        await asyncio.gather(reply, silence, return_exceptions=True)
