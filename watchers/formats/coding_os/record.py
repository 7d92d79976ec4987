"""A presence record, `sessions/<id>.json`. Every key is optional."""

import re
from pathlib import Path

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Process, Record, Subject
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.formats.report_file import ReportFile

_STAMPS = ("started_at", "last_prompt_at", "last_tool_at", "last_stop_at", "ended_at")
_AGENT_IN_ID = re.compile(r"ses-([a-z][a-z0-9_]*)-")
_WAITING_FOR = {reason.value: reason for reason in WaitingFor}


def read_record(path: Path, agent: str | None, project: str | None) -> tuple[Subject, Record]:
    """`agent` and `project` are what its folder says. Raises OSError, or HubError if it is bad."""
    file = ReportFile(path)
    stamps = {key: file.stamp(key) for key in _STAMPS}
    pid, session_id = file.pid("pid"), file.name("session_id")
    if not (pid or session_id or any(stamps.values())):
        raise Invalid("it has no `session_id`, no `pid` and no time, so it is no presence record")
    session_id = session_id or path.stem
    if not is_name(session_id):
        raise Invalid("it has no `session_id`, and its name can't be one")
    in_id = _AGENT_IN_ID.match(session_id)
    uuid = file.text("sdk_uuid")  # coding-os once wrote a path here
    subject = Subject(
        (file.name("agent") or agent or (in_id[1] if in_id else "unknown")).lower(),
        uuid if is_name(uuid) else None,
        session_id,
    )
    at = max(filter(None, (*stamps.values(), file.stamp("event_at"))), default=file.modified_at)
    start, namespace = file.hint("proc_start") or None, file.text("pid_ns")
    return subject, Record(
        at=at,
        process=Process(pid, start, at, file.text("host"), namespace) if pid else None,
        started_at=stamps["started_at"],
        last_prompt_at=stamps["last_prompt_at"],
        last_tool_at=stamps["last_tool_at"],
        last_stop_at=stamps["last_stop_at"],
        ended_at=stamps["ended_at"],
        waiting_for=_WAITING_FOR.get(file.hint("waiting_for").lower()),
        error=one_line(file.hint("error")) or None,
        activity=one_line(file.hint("activity")) or None,
        replaces=file.hint("source") == "clear",
        cwd=file.folder("cwd") or project,
        model=one_line(file.text("model") or "") or None,
        used_tokens=file.count("used_tokens"),
        context_window=file.count("context_window") or None,
        background_tasks=file.count("background_tasks") or 0,
    )
