"""A session as the JSON that `opencode import` takes."""

import json
import os
from collections.abc import Iterator

from agent_hub.watchers.agents.opencode.database import StoredSession


def importable(session: StoredSession, session_id: str) -> Iterator[bytes]:
    fields = session.fields
    updated = fields.get("time_created")
    yield b'{"messages": ['
    for number, record in enumerate(session.records()):
        owner = {"sessionID": session_id, "messageID": record.position[1]}
        message = {
            "info": record.data | {"id": record.position[1], "sessionID": session_id},
            "parts": [part | {"id": name, **owner} for name, part in record.parts.items()],
        }
        updated = int(record.written_at * 1000)
        yield (b",\n" if number else b"\n") + json.dumps(message).encode()
    info = {
        "id": session_id,
        "slug": fields.get("slug") or session_id,
        "projectID": fields.get("project_id") or "global",
        "parentID": fields.get("parent_id"),
        "directory": fields.get("directory") or os.sep,
        "title": fields.get("title") or "",
        "version": fields.get("version") or "",
        "revert": fields.get("revert"),
        "time": {"created": fields.get("time_created"), "updated": updated},
    }
    known = {name: value for name, value in info.items() if value is not None}
    yield b'\n], "info": %s}\n' % json.dumps(known).encode()
