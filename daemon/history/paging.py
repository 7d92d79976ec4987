"""Paging for a provider that gets a whole conversation at once. Cursors are message uuids."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import Message, Page, Window

# The `after` cursor of a conversation without messages.
_START = "^"


def page_of(messages: Sequence[Message], window: Window) -> Page:
    messages = [message for message in messages if window.rewound or not message.rewound]
    places = {_START: -1} | {message.uuid: place for place, message in enumerate(messages)}
    cursor = window.before or window.after
    reset = cursor is not None and cursor not in places
    if window.around is not None:
        if window.around not in places:
            raise no_such_message(window.around)
        start = max(places[window.around] - window.limit // 2, 0)
        stop = start + window.limit
    elif window.before is not None and not reset:
        stop = max(places[window.before], 0)
        start = max(stop - window.limit, 0)
    elif window.after is not None and not reset:
        start = places[window.after] + 1
        stop = start + window.limit
    else:
        start = 0 if window.oldest else max(len(messages) - window.limit, 0)
        stop = start + window.limit
    stop = min(stop, len(messages))
    return Page(
        messages=messages[start:stop],
        before=messages[start].uuid if 0 < start < len(messages) else None,
        after=messages[stop - 1].uuid if stop else _START,
        has_newer=stop < len(messages),
        reset=reset,
    )


def page_of_edited(messages: Sequence[Message], window: Window) -> Page:
    """Do what `page_of` does, for an agent that edits messages after it has written them.

    An `after` cursor also holds a checksum of the messages up to it. If one of those has changed,
    the cursor is void, and the client loads the chat again.
    """
    checksums, checksum = {_START: "0"}, 0
    for message in messages:
        checksum = zlib.crc32(message.model_dump_json().encode(), checksum)
        checksums[message.uuid] = f"{checksum:x}"
    reset = False
    if window.after is not None:
        uuid, _, seen = window.after.rpartition("~")
        reset = checksums.get(uuid) != seen
        window = replace(window, after=None if reset else uuid)
    page = page_of(messages, window)
    page.after = f"{page.after}~{checksums[page.after or _START]}"
    page.reset |= reset
    return page


def no_such_message(uuid: str) -> NotFound:
    return NotFound(f"This chat has no message {one_line(uuid, 80)}.")
