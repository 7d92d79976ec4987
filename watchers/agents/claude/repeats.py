"""Which records of a transcript were written a second time, as at a compaction or a resume.

A repeat has the uuid and the timestamp of its original. A bookmark can't hold every uuid, so it
holds checksums of the last few, and the latest timestamp of all the others. A record that matches
no checksum and is later than that timestamp is new, which settles nearly every record. For the
rest, the file's uuids are read once in a step.
"""

import zlib

from msgspec import Struct, field

from agent_hub.watchers.agents.claude.rewinds import Stretch
from agent_hub.watchers.agents.claude.skim import skim
from agent_hub.watchers.formats.fields import string
from agent_hub.watchers.formats.jsonl import Json, lines_after, open_regular

# Between this many checksums and twice as many are kept.
_RECENT = 16
# Repeats past this many runs are still counted once, but pages show them.
_MAX_STRETCHES = 2000


class Repeats(Struct, omit_defaults=True):
    """The part of a bookmark that knows of repeated records."""

    stretches: list[Stretch] = field(default_factory=list)
    # The last stretch ends at the last message, so the next repeat extends it.
    extending: bool = False
    recent: list[int] = field(default_factory=list)
    # The latest timestamp before `recent`, before its second half, and of all.
    before_recent: str = ""
    before_half: str = ""
    latest: str = ""


class RepeatFinder:
    """Is given each record of one step of reading, in order."""

    def __init__(self, path: str, repeats: Repeats) -> None:
        self._path, self._repeats = path, repeats
        self._uuids: set[str | None] | None = None

    def is_repeat(self, record: Json, start: int, end: int) -> bool:
        known, uuid = self._repeats, record.get("uuid")
        if type(uuid) is not str:
            known.extending = known.extending and "message" not in record
            return False
        checksum, written = zlib.crc32(uuid.encode()), string(record.get("timestamp")) or ""
        possible = checksum in known.recent or "" < written <= known.before_recent
        if possible and uuid in self._uuids_before(start):
            if known.extending:
                known.stretches[-1] = known.stretches[-1][0], end
            elif len(known.stretches) < _MAX_STRETCHES:
                known.stretches.append((start, end))
                known.extending = True
            return True
        if self._uuids is not None:
            self._uuids.add(uuid)
        known.extending, known.latest = False, max(known.latest, written)
        known.recent.append(checksum)
        if len(known.recent) % _RECENT == 0:
            del known.recent[:-_RECENT]
            known.before_recent, known.before_half = known.before_half, known.latest
        return False

    def _uuids_before(self, offset: int) -> set[str | None]:
        if self._uuids is None:
            with open_regular(self._path) as file:
                found = (skim(line) for _, line in lines_after(file, 0, offset))
                self._uuids = {string(record.get("uuid")) for record in found if record}
        return self._uuids
