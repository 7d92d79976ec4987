"""Finds agents' reports of their limits: in transcripts, and in the hub's `limits/` folder."""

import contextlib
import os
from pathlib import Path
from sqlite3 import Connection

from msgspec import DecodeError, Struct, json, msgpack

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.daemon.history.digest import Facts, LimitReading
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.usage.limits import LimitTracker
from agent_hub.watchers.adapters import Adapters
from agent_hub.watchers.system.files import read_bytes

_MAX_FILE_BYTES = 16 * 1024
# A report that is older than the longest usual window says nothing of the present.
_KEEP_SECONDS = 8 * 86_400


class _LimitFile(Struct):
    agent: str
    account: str
    limits: list[LimitReading]


class LimitSources:
    def __init__(self, tracker: LimitTracker, adapters: Adapters, clock: Clock) -> None:
        self._tracker, self._adapters, self._clock = tracker, adapters, clock

    def file_changed(self, path: Path) -> None:
        with contextlib.suppress(OSError, HubError, DecodeError, UnicodeDecodeError):
            if path.suffix != ".json":
                return
            found = json.decode(read_bytes(path, _MAX_FILE_BYTES), type=_LimitFile)
            if all(each.resets_at <= self._clock.now() for each in found.limits):
                path.unlink()
            self._tracker.report(found.agent, found.account, found.limits)

    def stored(self, entry: IndexEntry) -> None:
        if entry.packed:
            file = entry.job.file
            self._report(file.agent, file.transcript.path, entry.packed.digest.facts)

    async def read_index(self, index: Index) -> None:
        """Take the reports in the transcripts that an earlier run has indexed."""
        with contextlib.suppress(Unavailable):
            for found in await index.read(_recent_facts, self._clock.now() - _KEEP_SECONDS):
                self._report(*found)

    def _report(self, agent: str, transcript: str, facts: Facts) -> None:
        if facts.limits and (adapter := self._adapters.by_id.get(agent)):
            holding = (home for home in adapter.homes if Path(transcript).is_relative_to(home))
            if account := max(map(str, holding), key=len, default=None):
                self._tracker.report(agent, account, facts.limits)


def _recent_facts(db: Connection, since: float) -> list[tuple[str, str, Facts]]:
    sql = "SELECT agent, folder, facts FROM files WHERE listed AND updated_at > ?"
    rows = db.execute(sql, (since,))
    found = ((a, os.fsdecode(f), msgpack.decode(facts, type=Facts)) for a, f, facts in rows)
    return [each for each in found if each[2].limits]
