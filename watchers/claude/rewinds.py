"""Which parts of a transcript the user went back from.

A transcript is a tree written in time order: each record names its parent. After a rewind nothing
is erased; the next prompt just names an older parent. So what was abandoned is one stretch of the
file, from the first turn after that parent up to the new prompt. Keeping those stretches lets any
page be read without walking the whole tree.

Parallel tool results, retries and hook records branch too, but none of them opens a turn, so none
is taken for a rewind.
"""

from typing import BinaryIO

from agent_hub.watchers.claude import records
from agent_hub.watchers.jsonl import Json, decode, find_before, lines_after

# The start and the end of a stretch of the file, in bytes.
Stretch = tuple[int, int]


def opens_turn(record: Json) -> bool:
    """Tell whether this is a prompt, a command or a notification, and not a tool's result."""
    if record.get("type") != "user" or record.get("isCompactSummary"):
        return False
    return not any(block.get("type") == "tool_result" for block in records.blocks(record))


def end_of(file: BinaryIO, uuid: str, before: int) -> int | None:
    found = find_before(file, uuid, 0, before, lambda record: record.get("uuid") == uuid)
    return found[1] if found else None


def abandoned(file: BinaryIO, parent_end: int, child_start: int) -> Stretch | None:
    """Give what lies between a turn and its parent, if that holds a turn of its own."""
    cut = None
    for offset, line in lines_after(file, parent_end, child_start):
        record = decode(line)
        if record is None or record.get("isSidechain"):
            continue
        if record.get("subtype") == "compact_boundary":
            return None  # a turn may hang on a message that the compaction preserved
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
