"""Folding a growing JSONL file into a state, without holding up the event loop."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Generic, Protocol, TypeVar

from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.formats.jsonl import LongLineAhead, Tail, decode, open_regular
from agent_hub.watchers.formats.long_line import LongLine

# About a millisecond of parsing.
SLICE_BYTES = 192 * 1024
# Each open is a file event too, and wakes the watcher's thread. So a busy file stays open a while.
OPEN_SECONDS = 10.0


class Fold(Protocol):
    def feed(self, record: Json) -> None: ...


F = TypeVar("F", bound=Fold)


class Follower(Generic[F]):
    """Reads a long file's end at once, so that its state shows, and all of it in slices.

    Of a very long line, the state gets only the start of each string.
    """

    def __init__(
        self, path: Path, begin: Callable[[bool], F], on_state: Callable[[F | None], None]
    ) -> None:
        """`begin(from_start)` makes an empty state. `on_state` gets None if the file is gone."""
        self._path, self._begin, self._on_state = path, begin, on_state
        self._whole: tuple[Tail, F] | None = None
        self._end: tuple[Tail, F] | None = None
        self._long_line: LongLine | None = None
        self._next_slice: asyncio.Handle | None = None
        self._held: tuple[BinaryIO, int, asyncio.TimerHandle] | None = None

    @property
    def is_behind(self) -> bool:
        return self._next_slice is not None

    def read(self, _: object = None) -> None:
        """Take in what is new. It fits a watcher's callback."""
        if not self._take_append():
            self._step(changed=True)

    def close(self) -> None:
        self._close_file()
        if self._next_slice:
            self._next_slice.cancel()
            self._next_slice = None

    def _take_append(self) -> bool:
        """Read from the open file, if all was read before and only a few lines have come."""
        if self._whole is None or self._next_slice or self._long_line:
            return False
        (tail, state), lines = self._whole, None
        with contextlib.suppress(OSError):
            file, inode, _ = self._held or self._keep_open()
            status = os.stat(self._path)
            lines = tail.read_append(file.fileno(), status) if status.st_ino == inode else None
        if lines is None:
            return False
        for record in filter(None, map(decode, lines)):
            state.feed(record)
        self._on_state(state)
        return True

    def _keep_open(self) -> tuple[BinaryIO, int, asyncio.TimerHandle]:
        file = open_regular(self._path, buffer=0)
        timer = asyncio.get_running_loop().call_later(OPEN_SECONDS, self._close_file)
        self._held = (file, os.fstat(file.fileno()).st_ino, timer)
        return self._held

    def _close_file(self) -> None:
        if self._held:
            (file, _, timer), self._held = self._held, None
            timer.cancel()
            file.close()

    def _step(self, changed: bool = False) -> None:
        self.close()
        try:
            if self._whole is None:
                self._whole = (Tail(), self._begin(True))
                if self._path.stat().st_size > SLICE_BYTES:
                    self._end = (Tail.near_end(self._path, SLICE_BYTES), self._begin(False))
            if self._end and changed:
                self._end = self._read_end(self._end)
                self._on_state(self._end[1])
                behind = True
            else:
                state, before = self._whole[1], self._whole[0].offset
                self._whole, at_long_line = self._advance(self._whole, SLICE_BYTES)
                was_reset = self._whole[1] is not state
                if was_reset or not at_long_line:
                    self._long_line = None
                # A slice that was used up may have more behind it; so may one after a reset.
                behind = was_reset or self._whole[0].offset >= before + SLICE_BYTES
                if at_long_line:
                    behind |= self._read_long_line(*self._whole)
        except OSError:
            self._whole = self._end = self._long_line = None
            self._on_state(None)
            return
        if behind:
            self._next_slice = asyncio.get_running_loop().call_soon(self._step)
        else:
            self._end = None
            self._on_state(self._whole[1])

    def _read_end(self, reading: tuple[Tail, F]) -> tuple[Tail, F]:
        """Read all that is new at the end. A long line there is left to the slices."""
        (tail, state), at_long_line = self._advance(reading, None)
        return Tail.near_end(self._path, SLICE_BYTES) if at_long_line else tail, state

    def _read_long_line(self, tail: Tail, state: F) -> bool:
        """Read the next piece of the line at the tail, and tell whether there was one."""
        line = self._long_line = self._long_line or LongLine(tail.offset)
        with open_regular(self._path, buffer=0) as file:
            advanced = line.advance(file.fileno())
            if line.is_complete:
                self._long_line = None
                tail.move_to(file, line.offset)
                if record := decode(bytes(line.shortened)):
                    state.feed(record)
        return advanced

    def _advance(self, reading: tuple[Tail, F], budget: int | None) -> tuple[tuple[Tail, F], bool]:
        """Feed the next lines to the state, and tell whether a long line stopped that."""
        tail, state = reading

        def start_over() -> None:
            nonlocal state
            state = self._begin(True)

        try:
            for _, line in tail.read(self._path, start_over, budget=budget, stop_at_long=True):
                if record := decode(line):
                    state.feed(record)
        except LongLineAhead:
            return (tail, state), True
        return (tail, state), False
