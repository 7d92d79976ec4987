"""Which watched folders are due to be compared with the disk.

They take turns, and each sweep does a fixed amount of work, so more of them cost no more CPU.
The tables here have one value for most folders, and one for the `bulk` ones.
"""

import time

from agent_hub.daemon.core.rotation import Rotation
from agent_hub.watchers.system.watch import Watch

# How many files one sweep compares. A folder counts as several, as it has to be listed.
SWEEP_FILES = {False: 250, True: 125}
_FOLDER_COST = {False: 5, True: 30}
# Without file events, all folders are compared this often.
POLL_SECONDS = {False: 0.25, True: 1.0}


def _cost(watch: Watch) -> int:
    return _FOLDER_COST[watch.bulk] + len(watch.known)


class Sweeps:
    def __init__(self) -> None:
        self._rotations = {bulk: Rotation(files, _cost) for bulk, files in SWEEP_FILES.items()}
        self._polled_at = dict.fromkeys(SWEEP_FILES, time.monotonic())
        self._asked = False

    def add(self, watch: Watch) -> None:
        self._rotations[watch.bulk].add(watch)

    def discard(self, watch: Watch) -> None:
        self._rotations[watch.bulk].discard(watch)

    def small_watches(self) -> list[Watch]:
        return list(self._rotations[False])

    def ask(self) -> None:
        self._asked = True

    def due(self, *, everything: bool, polls: bool) -> list[Watch]:
        now, due = time.monotonic(), list[Watch]()
        asked, self._asked = self._asked, False
        for bulk, rotation in self._rotations.items():
            if everything or (polls and now - self._polled_at[bulk] >= POLL_SECONDS[bulk]):
                self._polled_at[bulk] = now
                due += rotation
            elif asked and not polls:
                due += rotation.next_round()
        return due
