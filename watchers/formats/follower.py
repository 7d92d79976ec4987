"""Folding a growing JSONL file into a state, without holding up the event loop."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Generic, Protocol, TypeVar

from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.formats.jsonl import Tail, decode, open_regular

# About a millisecond of parsing.
SLICE_BYTES = 192 * 1024
# Each open is a file event too, and wakes the watcher's thread. So a busy file stays open a while.
OPEN_SECONDS = 10.0


class Fold(Protocol):
    def feed(self, record: Json) -> None: ...


F = TypeVar("F", bound=Fold)


class Follower(Generic[F]):
    """Reads a long file's end at once, so that its state shows, and all of it in slices."""

    def __init__(
        self, path: Path, begin: Callable[[bool], F], on_state: Callable[[F | None], None]
    ) -> None:
        """`begin(from_start)` makes an empty state. `on_state` gets None if the file is gone."""
        self._path, self._begin, self._on_state = path, begin, on_state
        self._whole: tuple[Tail, F] | None = None
        self._end: tuple[Tail, F] | None = None
        self._next_slice: asyncio.Handle | None = None
        self._held: tuple[BinaryIO, int, asyncio.TimerHandle] | None = None

    def read(self, _: object = None) -> None:
        """Take in what is new. It fits a watcher's callback."""
        if not self._take_append():
            self._step(changed=True)

    def close(self) -> None:
        self._let_go()
        if self._next_slice:
            self._next_slice.cancel()
            self._next_slice = None

    def _take_append(self) -> bool:
        """Take the short way, if all was read before and only a few lines have come."""
        if self._whole is None or self._next_slice:
            return False
        (tail, state), lines = self._whole, None
        with contextlib.suppress(OSError):
            file, inode, _ = self._held or self._hold()
            status = os.stat(self._path)
            lines = tail.read_append(file.fileno(), status) if status.st_ino == inode else None
        if lines is None:
            return False
        for record in filter(None, map(decode, lines)):
            state.feed(record)
        self._on_state(state)
        return True

    def _hold(self) -> tuple[BinaryIO, int, asyncio.TimerHandle]:
        file = open_regular(self._path, buffer=0)
        timer = asyncio.get_running_loop().call_later(OPEN_SECONDS, self._let_go)
        self._held = (file, os.fstat(file.fileno()).st_ino, timer)
        return self._held

    def _let_go(self) -> None:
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
                self._end = self._advance(self._end, None)
                self._on_state(self._end[1])
                behind = True
            else:
                state, before = self._whole[1], self._whole[0].offset
                self._whole = self._advance(self._whole, SLICE_BYTES)
                # A slice that was used up may have more behind it; so may one after a reset.
                behind = (
                    self._whole[0].offset >= before + SLICE_BYTES or self._whole[1] is not state
                )
        except OSError:
            self._whole = self._end = None
            self._on_state(None)
            return
        if behind:
            self._next_slice = asyncio.get_running_loop().call_soon(self._step)
        else:
            self._end = None
            self._on_state(self._whole[1])

    def _advance(self, reading: tuple[Tail, F], budget: int | None) -> tuple[Tail, F]:
        tail, state = reading

        def start_over() -> None:
            nonlocal state
            state = self._begin(True)

        for _, line in tail.read(self._path, start_over, budget=budget):
            if record := decode(line):
                state.feed(record)
        return tail, state
