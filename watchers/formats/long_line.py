"""Reads a very long line of JSON a piece at a time, and keeps only the start of each string."""

import os
import re

from agent_hub.watchers.formats.jsonl import MAX_LINE_BYTES

KEPT_STRING_BYTES = 64 * 1024
_PIECE_BYTES = 128 * 1024
_PARTIAL_ESCAPE = re.compile(rb"\\u[0-9a-fA-F]{0,3}$")


class LongLine:
    def __init__(self, start: int) -> None:
        self.start = self.offset = start
        # The line so far, which is valid JSON at its end if the original is.
        self.shortened = bytearray()
        self.is_complete = False
        # The start of the string that is being read, or None between strings.
        self._string: bytearray | None = None

    def advance(self, descriptor: int) -> bool:
        """Take the next piece, and tell whether there was one."""
        piece, newline, _ = os.pread(descriptor, _PIECE_BYTES, self.offset).partition(b"\n")
        # With these two escapes masked, every quote that is left starts or ends a string.
        masked = piece.replace(b"\\\\", b"..").replace(b'\\"', b"..")
        if not newline:
            masked = masked.removesuffix(b"\\")  # the next piece has the rest of that escape
        position = 0
        for number, length in enumerate(map(len, masked.split(b'"'))):
            if number:
                self._take_quote()
            if self._string is None:
                self.shortened += piece[position : position + length]
            elif len(self._string) <= KEPT_STRING_BYTES:
                self._string += piece[position : position + length]
            position += length + 1
        self.offset += len(masked) + len(newline)
        self.is_complete = bool(newline)
        if self.offset - self.start > MAX_LINE_BYTES:
            self.shortened.clear()  # every reader passes over such a line
        return bool(masked or newline)

    def _take_quote(self) -> None:
        if self._string is None:
            self._string = bytearray()
            return
        text, self._string = bytes(self._string), None
        if len(text) > KEPT_STRING_BYTES:
            text = _PARTIAL_ESCAPE.sub(b"\\\\", text[:KEPT_STRING_BYTES]).rstrip(b"\\")
        self.shortened += b'"%b"' % text
