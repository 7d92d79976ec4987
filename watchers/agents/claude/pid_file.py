"""Claude Code's `sessions/<pid>.json`, as 2.1.358 writes it.

The file is undocumented, so a status that is missing or new says nothing, and presence falls back
on hooks and the transcript.
"""

import re
from pathlib import Path

from agent_hub.watchers.formats.report_file import ReportFile
from agent_hub.watchers.sdk import Doing, Invalid, Process, Status, WaitingFor, one_line

_DOING = {"busy": Doing.WORKING, "waiting": Doing.WAITING, "idle": Doing.IDLE, "shell": Doing.IDLE}
_WAITING_FOR = {
    "permission prompt": WaitingFor.PERMISSION,
    "input needed": WaitingFor.QUESTION,
    "dialog open": WaitingFor.DIALOG,
}
# `linux:<machine id>:pid:[4026531836]`. Every host's first pid namespace has that same number.
_DOMAIN = re.compile(r"(?:\b([0-9a-f]{32}):)?(pid:\[\d+\])$")


def read_pid_file(path: Path) -> tuple[str, Status]:
    """Return the session's own id and its status. Raises OSError, or HubError for a bad file."""
    file = ReportFile(path)
    pid, uuid = file.pid("pid"), file.name("sessionId")
    if pid is None or uuid is None:
        raise Invalid("it lacks `pid` or `sessionId`")
    started_at = file.stamp("startedAt", unit=0.001)
    changed_at = file.stamp("statusUpdatedAt", unit=0.001) or file.modified_at
    domain = _DOMAIN.search(file.hint("pidDomain"))
    machine, namespace = domain.groups() if domain else (None, None)
    # Without a name from the user, Claude Code makes one from the folder's, which says nothing.
    title = None if file.hint("nameSource") == "derived" else one_line(file.hint("name"))
    return uuid, Status(
        process=Process(
            pid,
            start=file.hint("procStart") or None,
            ran_at=max(started_at or 0.0, changed_at),
            pid_ns=namespace,
            machine=machine,
        ),
        at=changed_at,
        doing=_DOING.get(file.hint("status")),
        waiting_for=_WAITING_FOR.get(file.hint("waitingFor")),
        background_shell=file.hint("status") == "shell",
        cwd=file.folder("cwd"),
        title=title or None,
        started_at=started_at,
        job=one_line(file.hint("jobId")) or None if file.hint("kind") == "bg" else None,
    )
