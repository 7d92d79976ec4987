"""Which parts of a transcript the user went back from.

A transcript is a tree written in time order: each record names its parent. After a rewind nothing
is erased; the next prompt just names an older parent. So what was abandoned is one stretch of the
file, from the first turn after that parent up to the new prompt. Keeping those stretches lets any
page be read without walking the whole tree.

Parallel tool results, retries and hook records branch too, but none of them opens a turn, so none
is taken for a rewind.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import BinaryIO

from agent_hub.watchers.agents.claude import records
from agent_hub.watchers.formats.jsonl import Json, decode, find_before, lines_after

# The start and the end of a stretch of the file, in bytes.
Stretch = tuple[int, int]


def opens_turn(record: Json) -> bool:
    """Tell whether this is a prompt, a command or a notification, and not a tool's result."""
    if record.get("type") != "user" or record.get("isCompactSummary"):
        return False
    return not any(block.get("type") == "tool_result" for block in records.blocks(record))


def within(stretches: Sequence[Stretch], offset: int) -> bool:
    """Tell whether an offset lies in one of these stretches, which are in order and apart."""
    after = bisect_right(stretches, offset, key=lambda stretch: stretch[0])
    return after > 0 and offset < stretches[after - 1][1]


def line_of(file: BinaryIO, uuid: str, before: int, repeats: list[Stretch]) -> Stretch | None:
    """Find the last line with this uuid that is not among the `repeats`."""
    while found := find_before(file, uuid, 0, before, lambda record: record.get("uuid") == uuid):
        if not within(repeats, before := found[0]):
            return found[:2]
    return None


def end_of(file: BinaryIO, uuid: str, before: int) -> int | None:
    """Give the end of the last line with this uuid. Released adapters may call this."""
    line = line_of(file, uuid, before, [])
    return line[1] if line else None


def turn_parent_end(file: BinaryIO, uuid: str, child: int, repeats: list[Stretch]) -> int | None:
    """Give the end of the line that holds a turn's parent, or None if the file lacks it.

    Of a parent that was written twice the later line counts, which hides the least. The first
    counts only if the turn that the user went back from was written twice as well.
    """
    if (last := line_of(file, uuid, child, [])) is None:
        return None
    if within(repeats, last[0]):
        left = abandoned(file, last[1], child)
        if left and within(repeats, left[0]):
            return (line_of(file, uuid, last[0], repeats) or last)[1]
    return last[1]


def abandoned(
    file: BinaryIO, parent_end: int, child_start: int, repeats: Sequence[Stretch] = ()
) -> Stretch | None:
    """Give what lies between a turn and its parent, if that holds a turn of its own."""
    cut = None
    for offset, line in lines_after(file, parent_end, child_start):
        record = None if within(repeats, offset) else decode(line)
        if record is None or record.get("isSidechain"):
            continue
        if record.get("subtype") == "compact_boundary":
            return None  # a turn's parent may be a message that the compaction preserved
        if cut is None and opens_turn(record):
            cut = offset
        if cut is not None and (record.get("type") == "assistant" or records.is_prompt(record)):
            return cut, child_start
    return None


def still_abandoned(rewinds: list[Stretch]) -> list[Stretch]:
    """Drop the rewinds that were themselves rewound, as when a user returns to an old branch."""
    kept: list[Stretch] = []
    for start, end in reversed(rewinds):
        if not kept or end < kept[-1][0]:
            kept.append((start, end))
    return kept[::-1]
