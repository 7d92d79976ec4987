"""What the file watcher needs of the OS's file events."""

import sys
from typing import Protocol

# Each change is a kind, numbered as in watchfiles, and a real path.
Changes = set[tuple[int, str]]
MODIFIED, CAME_OR_WENT = 2, 3
# How long events are gathered: while someone waits for them, and else.
FAST_STEP_MS, SLOW_STEP_MS = 8, 250

INOTIFY = sys.platform == "linux"
# macOS's FSEvents differs from inotify in two ways. It reports a write only when the file is
# closed. And the library starts its stream again for each folder that is added, so the time to set
# up grows with the square of their number; but one folder's stream covers its whole tree.
FSEVENTS = sys.platform == "darwin"


class EventSource(Protocol):
    def update(self, added: set[str], removed: set[str]) -> None:
        """Watch these real paths, anew if they are watched already, and let those go.

        It raises OSError if the OS has no watches left.
        """

    def pace(self) -> None:
        """Apply a change of the interval over which events are gathered."""

    def deliver_now(self) -> bool:
        """Hand on the events that have come, and tell whether that is sure to be all of them."""

    def close(self) -> None: ...
