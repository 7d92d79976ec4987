"""Qwen Code's `sessions/<pid>.json`. It also holds a secret, so only these keys are taken."""

from pathlib import Path

from agent_hub.watchers.formats.report_file import ReportFile
from agent_hub.watchers.sdk import Invalid, Process, Status


def read_pid_file(path: Path) -> tuple[str, Status]:
    """Return the session's own id and its status. Raises OSError, or HubError for a bad file."""
    file = ReportFile(path)
    pid, uuid = file.pid("pid"), file.name("sessionId")
    if pid is None or uuid is None:
        raise Invalid("it lacks `pid` or `sessionId`")
    started_at, namespace = file.stamp("startedAt", unit=0.001), file.hint("pidNs")
    return uuid, Status(
        process=Process(
            pid,
            start=file.hint("procStart").rpartition(":")[2] or None,  # `<boot id>:<ticks>`
            ran_at=file.modified_at,
            pid_ns=f"pid:[{namespace}]" if namespace else None,
        ),
        at=file.modified_at,
        # A process that serves many sessions writes `<pid>-<slot>.json` for each.
        shared=path.stem != str(pid),
        cwd=file.folder("cwd"),
        started_at=started_at,
    )
