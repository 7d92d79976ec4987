"""A page of a Claude Code transcript, at a cost that depends on the page and not on the file.

A cursor is a line's offset, and a mark of the file's generation: a rewind or a rewrite voids it.
"""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.history.chat import (
    Message,
    Notice,
    NoticeKind,
    Page,
    ToolCall,
    ToolCategory,
    ToolResult,
    Window,
)
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.paging import no_such_message
from agent_hub.watchers.agents.claude import outcomes, records, rewinds
from agent_hub.watchers.agents.claude.digest import INLINE_SUBAGENT, Bookmark, bookmark
from agent_hub.watchers.agents.claude.messages import to_message
from agent_hub.watchers.formats.fields import epoch
from agent_hub.watchers.formats.jsonl import (
    Json,
    decode,
    find_before,
    lines_after,
    lines_before,
    open_regular,
)

# A page ends early once its records come to this much, but holds at least one message.
MAX_PAGE_BYTES = 8 * 1024 * 1024
# How far before a tool's result its `call-started` record is looked for.
_APPROVAL_BYTES = 1024 * 1024
_CURSOR = re.compile(r"([0-9]{1,15})-([0-9a-f]{1,8})")
_OFFSET_UUID = re.compile(records.OFFSET_UUID + "([0-9]{1,15})")
_REWIND_UUID = "rewind-"


class _Found(NamedTuple):
    start: int
    end: int
    message: Message


def read_page(transcript: Transcript, state: bytes, window: Window) -> Page:
    with open_regular(transcript.path) as file:
        return _TranscriptPager(file, transcript.subagent, bookmark(state), window).page()


class _TranscriptPager:
    def __init__(self, file: BinaryIO, subagent: str, mark: Bookmark, window: Window) -> None:
        self._file, self._subagent, self._window = file, subagent, window
        self._has_inline = mark.facts.inline_subagent is not None
        self._end = mark.tail.offset
        self._abandoned = rewinds.still_abandoned(mark.rewinds)
        self._repeats = mark.repeats.stretches
        self._with_rewound = window.rewound
        generation = (mark.tail.inode, mark.resets, len(mark.rewinds))
        self._generation = f"{zlib.crc32(repr(generation).encode()):x}"

    def page(self) -> Page:
        window, limit = self._window, self._window.limit
        cursor = window.before or window.after
        at = self._offset(cursor) if cursor else None
        if window.around is not None:
            at = self._locate(window.around)
            found = self._older(at, limit // 2)
            found += self._newer(at, limit - len(found))
        elif at is None:
            at = 0 if window.oldest else self._end
            found = self._newer(at, limit) if window.oldest else self._older(at, limit)
        else:
            found = self._older(at, limit) if window.before else self._newer(at, limit)
        start, end = (found[0].start, found[-1].end) if found else (at, at)
        has_newer = bool(self._newer(end, 1))
        return Page(
            messages=list(self._with_rewind_notices(found)),
            before=self._cursor(start) if self._older(start, 1) else None,
            after=self._cursor(end if has_newer else self._end),
            has_newer=has_newer,
            reset=bool(cursor and self._offset(cursor) is None),
        )

    def _cursor(self, offset: int) -> str:
        return f"{offset}-{self._generation}"

    def _offset(self, cursor: str) -> int | None:
        """Give a cursor's place, or None if it is void."""
        if not (match := _CURSOR.fullmatch(cursor)):
            raise Invalid("That cursor is not valid here. Use `before` or `after` from a page.")
        offset = int(match[1])
        return offset if match[2] == self._generation and offset <= self._end else None

    def _locate(self, uuid: str) -> int:
        uuid = uuid.removeprefix(_REWIND_UUID)
        if (match := _OFFSET_UUID.fullmatch(uuid)) and int(match[1]) < self._end:
            offset = int(match[1])
        elif found := rewinds.line_of(self._file, uuid, self._end, self._repeats):
            offset = found[0]
        else:
            raise no_such_message(uuid)
        self._with_rewound |= self._is_abandoned(offset)  # a search finds those too
        return offset

    def _is_abandoned(self, offset: int) -> bool:
        return rewinds.within(self._abandoned, offset)

    def _stretches(self, start: int, stop: int) -> list[rewinds.Stretch]:
        """List the parts of the file to read between two offsets."""
        hidden = self._repeats + ([] if self._with_rewound else self._abandoned)
        parts = []
        for low, high in [*sorted(hidden), (stop, stop)]:
            if start < min(low, stop):
                parts.append((start, min(low, stop)))
            start = max(start, high)
        return parts

    def _newer(self, start: int, limit: int) -> list[_Found]:
        parts = self._stretches(start, self._end)
        return self._take(
            (line for part in parts for line in lines_after(self._file, *part)), limit
        )

    def _older(self, stop: int, limit: int) -> list[_Found]:
        parts = reversed(self._stretches(0, stop))
        lines = (line for part in parts for line in lines_before(self._file, *part))
        return self._take(lines, limit)[::-1]

    def _take(self, lines: Iterator[tuple[int, bytes]], limit: int) -> list[_Found]:
        found: list[_Found] = []
        size = 0
        for offset, line in lines if limit > 0 else ():
            record = decode(line)
            if not record or not self._belongs(record):
                continue
            if message := to_message(record, offset, whole=self._window.whole):
                self._complete(message, record, offset)
                found.append(_Found(offset, offset + len(line), message))
                size += len(line)
                if len(found) == limit or size >= MAX_PAGE_BYTES:
                    break
        return found

    def _belongs(self, record: Json) -> bool:
        if self._subagent and self._subagent != INLINE_SUBAGENT:
            return True
        return bool(record.get("isSidechain")) == bool(self._subagent)

    def _complete(self, message: Message, record: Json, offset: int) -> None:
        """Add what only other lines of the file tell."""
        message.rewound = self._with_rewound and self._is_abandoned(offset)
        for block in message.blocks:
            if isinstance(block, ToolResult) and outcomes.may_have_waited(record):
                block.approved_at = self._started_at(block.tool_use_id, offset)
            elif isinstance(block, ToolCall) and block.category is ToolCategory.SUBAGENT:
                block.subagent = INLINE_SUBAGENT if self._has_inline else None

    def _started_at(self, call_id: str, before: int) -> float | None:
        found = find_before(
            self._file,
            call_id,
            max(before - _APPROVAL_BYTES, 0),
            before,
            lambda r: r.get("type") == "call-started" and r.get("toolUseId") == call_id,
        )
        return epoch(found[2].get("timestamp")) if found else None

    def _with_rewind_notices(self, found: list[_Found]) -> Iterator[Message]:
        resumed = {end for _, end in self._abandoned}
        for start, _, message in found:
            if start in resumed:
                notice = Notice(kind=NoticeKind.REWIND, text="The conversation was rewound")
                uuid = _REWIND_UUID + message.uuid
                yield Message(uuid=uuid, role="system", ts=message.ts, blocks=[notice])
            yield message
