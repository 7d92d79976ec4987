"""Following a thread's rollout: each new line's item, and whether it is the thread's own.

When the user goes back to an earlier prompt, Codex 0.167 leaves the rollout as it is and goes on
in a new one, `rollout-<time>-<thread id>_<another id>.jsonl`. That file is read after the others.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, field

from agent_hub.watchers.agents.codex.rollout import (
    RolloutHead,
    head_of,
    home_of,
    item_of,
    plain_name,
    rollouts_of,
    thread_of,
)
from agent_hub.watchers.formats.compressed import is_compressed, open_content, read_lines
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.formats.jsonl import Tail, decode


class RolloutPosition(Struct):
    """A position in a rollout. It can be stored, and does not grow with the file."""

    tail: Tail = field(default_factory=Tail)
    # The thread's earlier files that are still to be read. None until they were looked for.
    earlier: list[tuple[str, Tail]] | None = None
    head: RolloutHead | None = None
    turn: str | None = None
    broken_lines: int = 0
    # The last reading ran out of its budget.
    more: bool = False

    def items(
        self,
        path: Path | str,
        on_reset: Callable[[], object] = lambda: None,
        budget: int | None = None,
    ) -> Iterator[Json]:
        """Yield the new items, each with its `turn` and `copied`. Raises OSError."""

        def reset() -> None:
            self.head, self.turn, self.broken_lines = None, None, 0
            on_reset()

        if self.earlier is None:
            self.earlier = [(str(file), Tail()) for file in _earlier(Path(path))]
        while self.earlier:
            with contextlib.suppress(OSError):
                yield from self._read(*self.earlier[0], reset, budget)
            if self.more:
                return
            del self.earlier[0]
            yield {"type": "rollback", "id": "rollback", "ts": None, "turn": None, "copied": False}
        yield from self._read(str(path), self.tail, reset, budget)

    def _read(
        self, path: str, tail: Tail, reset: Callable[[], None], budget: int | None
    ) -> Iterator[Json]:
        self.more = False
        read = read_lines if is_compressed(path) else Tail.read
        for offset, line in read(tail, path, reset, budget=budget):
            record = decode(line)
            if record is None:
                self.broken_lines += 1
            elif self.head is None and (head := head_of(record)):
                self.head = head
            elif item := item_of(record, offset):
                if item["type"] == "turnStart":
                    self.turn = item["turn"]
                copied = self.head is not None and self.head.copied(record, self.turn)
                yield item | {"turn": self.turn, "copied": copied}
        self.more = budget is not None and has_line(path, tail.offset)


def has_line(path: Path | str, offset: int = 0) -> bool:
    """Tell whether a whole line lies past the offset. Half a one is no reason to read again."""
    if not is_compressed(path) and os.stat(path).st_size <= offset:
        return False
    with open_content(path) as file:
        file.seek(offset)
        return any(b"\n" in chunk for chunk in iter(lambda: file.read(64 * 1024), b""))


def _earlier(path: Path) -> list[Path]:
    thread = thread_of(name := plain_name(path))
    if thread is None or f"{thread}_" not in path.name:
        return []
    home = home_of(path)
    return [file for file in rollouts_of(home, thread) if plain_name(file) < name] if home else []
