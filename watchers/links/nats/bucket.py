"""The key-value bucket of presence.

A member has the key `<name>.hello`, with all its agents, and one key for each agent that has
changed since. A new hello outdates those keys. Nothing is deleted but the hello of a member that
leaves: every value expires, and a live member writes its hello again in time.
"""

import asyncio
import contextlib
from dataclasses import dataclass

from nats.aio.client import Client
from nats.errors import NoRespondersError
from nats.js import JetStreamContext, api, errors
from nats.js.kv import KeyValue

from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.nats import subjects

DEFAULT_EXPIRY_SECONDS = 600
_MAX_BYTES = 256 * 1024 * 1024
_READS_AT_ONCE = 200
_PREFIX = f"$KV.{subjects.BUCKET}."


def bucket_config(expiry_seconds: float = DEFAULT_EXPIRY_SECONDS) -> api.StreamConfig:
    """`create_key_value` would allow roll-ups, by which one write can erase every other key."""
    return api.StreamConfig(
        name=subjects.STREAM,
        subjects=[f"{_PREFIX}>"],
        storage=api.StorageType.MEMORY,
        max_msgs_per_subject=1,
        max_age=expiry_seconds,
        max_bytes=_MAX_BYTES,
        discard=api.DiscardPolicy.OLD,
        allow_direct=True,
        allow_rollup_hdrs=False,
        deny_delete=True,
        deny_purge=True,
        # Members follow these subjects. A consumer could be aimed at any subject, so they get none.
        republish=api.RePublish(src=f"{_PREFIX}>", dest="hub.presence.>"),
    )


@dataclass(frozen=True)
class Bucket:
    stream: JetStreamContext
    values: KeyValue
    expiry_seconds: float

    @classmethod
    async def open(cls, client: Client) -> "Bucket":
        """Find the bucket, or make it on a server that lets members do so."""
        stream = client.jetstream()
        try:
            try:
                info = await stream.stream_info(subjects.STREAM)
            except errors.NotFoundError:
                info = await stream.add_stream(bucket_config())
        except (errors.ServiceUnavailableError, NoRespondersError):
            raise LinkDown("The NATS server has no JetStream. Start it with `-js`.") from None
        if not (info.config.republish and info.config.max_age):
            raise LinkDown(f"The NATS server's bucket {subjects.BUCKET} is not a fleet's.")
        return cls(stream, await stream.key_value(subjects.BUCKET), info.config.max_age)

    async def get(self, key: str) -> KeyValue.Entry | None:
        with contextlib.suppress(errors.KeyNotFoundError, errors.InvalidKeyError):
            return await self.values.get(key)
        return None

    async def read_all(self) -> list[tuple[str, bytes]]:
        """Give every key with its value, oldest first. A deleted key has an empty one."""
        info = await self.stream.stream_info(subjects.STREAM, subjects_filter=subjects.stored("*"))
        keys = [subject.removeprefix(_PREFIX) for subject in info.state.subjects or ()]
        found: list[tuple[int, str, bytes]] = []
        for start in range(0, len(keys), _READS_AT_ONCE):
            some = keys[start : start + _READS_AT_ONCE]
            for key, entry in zip(some, await asyncio.gather(*map(self.get, some)), strict=True):
                found.append(
                    (entry.revision or 0, key, entry.value or b"") if entry else (0, key, b"")
                )
        return [(key, value) for _, key, value in sorted(found)]
