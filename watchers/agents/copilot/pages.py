"""Reads one page of a session's events, at a cost that does not depend on the file's size.

A cursor is the offset of a line, with a checksum of the bytes before it. A rewind cuts the file
short, which makes the later cursors void.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

from agent_hub.watchers.agents.copilot.events import SessionEvent
from agent_hub.watchers.agents.copilot.messages import MessageMaker, says_something, uuid_of
from agent_hub.watchers.formats.jsonl import decode, lines_after, lines_before, open_regular
from agent_hub.watchers.sdk import Message, Page, Transcript, Window, no_such_message

_MAX_PAGE_BYTES = 8 * 1024 * 1024
# A call's permission and answers are looked for this far before the page.
_LINES_OF_CONTEXT = 50
_CHECKED_BYTES = 256


class _PageReader:
    def __init__(self, file: BinaryIO, transcript: Transcript, end: int) -> None:
        self._file, self._transcript, self._end = file, transcript, end

    def page(self, window: Window) -> Page:
        cursor = window.before or window.after
        offset = self._offset_of(cursor) if cursor else None
        if window.around is not None:
            start = self._back_from(self._find(window.around), window.limit // 2)
            page = self._forward(start, self._end, window.limit)
        elif window.after and offset is not None:
            page = self._forward(offset, self._end, window.limit)
        elif offset is None and window.oldest:
            page = self._forward(0, self._end, window.limit)
        else:
            stop = self._end if offset is None else offset
            page = self._forward(self._back_from(stop, window.limit), stop, window.limit)
        page.reset = cursor is not None and offset is None
        return page

    def _forward(self, start: int, stop: int, limit: int) -> Page:
        maker, size = MessageMaker(), 0
        messages: list[Message] = []
        context = islice(lines_before(self._file, 0, start), _LINES_OF_CONTEXT)
        for _, _, event in _events(context):
            maker.note(event)
        for offset, length, event in _events(lines_after(self._file, start, stop)):
            maker.note(event)
            if self._is_message(event):
                if len(messages) >= limit or size > 2 * _MAX_PAGE_BYTES:
                    stop = offset
                    break
                messages.append(maker.message(event, self._uuid(event, offset)))
                size += length
        return Page(
            messages=messages,
            before=self._cursor(start) if self._back_from(start, 1) < start else None,
            after=self._cursor(stop),
            has_newer=any(self._messages(lines_after(self._file, stop, self._end))),
        )

    def _back_from(self, stop: int, limit: int) -> int:
        """Give the offset from which `limit` messages, or a page's bytes, lie before `stop`."""
        start, size = stop, 0
        for offset, length, _ in islice(self._messages(lines_before(self._file, 0, stop)), limit):
            size += length
            if size > _MAX_PAGE_BYTES and start < stop:
                break
            start = offset
        return start

    def _find(self, uuid: str) -> int:
        for offset, _, event in self._messages(lines_before(self._file, 0, self._end)):
            if self._uuid(event, offset) == uuid:
                return offset
        raise no_such_message(uuid)

    def _messages(
        self, lines: Iterable[tuple[int, bytes]]
    ) -> Iterator[tuple[int, int, SessionEvent]]:
        return (each for each in _events(lines) if self._is_message(each[2]))

    def _is_message(self, event: SessionEvent) -> bool:
        return bool(event.subagent) == bool(self._transcript.subagent) and says_something(event)

    def _uuid(self, event: SessionEvent, offset: int) -> str:
        return uuid_of(event, f"{self._transcript.sdk_uuid}-{offset}")

    def _cursor(self, offset: int) -> str:
        size = min(offset, _CHECKED_BYTES)
        return f"{offset}-{zlib.crc32(os.pread(self._file.fileno(), size, offset - size)):x}"

    def _offset_of(self, cursor: str) -> int | None:
        digits = cursor.partition("-")[0]
        if not (digits.isdecimal() and len(digits) < 20) or int(digits) > self._end:
            return None
        return int(digits) if self._cursor(int(digits)) == cursor else None


def _events(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, int, SessionEvent]]:
    for offset, line in lines:
        if record := decode(line):
            yield offset, len(line), SessionEvent.of(record)


def read_page(transcript: Transcript, window: Window) -> Page:
    with open_regular(transcript.path) as file:
        end = os.fstat(file.fileno()).st_size
        start, last = next(lines_before(file, 0, end), (0, b""))
        # The last line may still be half written.
        return _PageReader(file, transcript, end if last.endswith(b"\n") else start).page(window)
