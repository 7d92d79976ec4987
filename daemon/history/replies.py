"""Packs the tokens of replies as rows of the index. The child process imports this."""

import hashlib
import zlib

from msgspec import Struct, json, msgpack

from agent_hub.daemon.history.digest import Digest, Usage

# Later times are mistakes, and the calendar could not name their days.
_LAST_SECOND = 2**33
_MAX_NAME_CHARS = 200
_usage = msgpack.Decoder(list[Usage])


class PackedReplies(Struct, array_like=True):
    # A JSON array of the rows of `replies`, without their file.
    rows: bytes
    # The rows of `models` that they name.
    models: list[tuple[int, str, str, str]]


def pack_replies(found: Digest) -> PackedReplies:
    rows: dict[str, list[int]] = {}
    models: dict[tuple[str, str, str], int] = {}
    # Checking the types here keeps an adapter's mistake out of the batch's transaction.
    for usage in _usage.decode(msgpack.encode(found.usage)):
        names = usage.model or found.facts.model or "", usage.provider, usage.service_tier
        model = (names[0][:_MAX_NAME_CHARS], names[1] or "", names[2] or "")
        if model not in models:
            models[model] = zlib.crc32(json.encode(model)) >> 1
        at = usage.ts or found.facts.updated_at or 0
        row = [
            usage.input_tokens,
            usage.output_tokens,
            usage.inline_subagent,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.cache_write_1h_tokens,
            usage.web_searches,
            int(at * 1000) if 0 < at < _LAST_SECOND else 0,
            models[model],
        ]
        if earlier := rows.get(usage.reply_id):
            row = [*map(max, earlier[:-2], row), *earlier[-2:]]
        rows[usage.reply_id] = row
    packed = sorted([_hash(name), *row] for name, row in rows.items())
    return PackedReplies(json.encode(packed), [(key, *model) for model, key in models.items()])


def _hash(reply_id: str) -> int:
    return int.from_bytes(hashlib.blake2b(reply_id.encode(), digest_size=8).digest()) >> 1
