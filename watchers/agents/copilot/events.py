"""The records of a session's `events.jsonl`. It imports no pydantic, as the digest uses it.

A subagent's records lie in its session's file, marked with an `agentId`.
"""

from pathlib import Path
from typing import NamedTuple

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import is_path, one_line
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, string
from agent_hub.watchers.system.files import read_text

STATE_FOLDER, EVENTS_FILE, WORKSPACE_FILE = "session-state", "events.jsonl", "workspace.yaml"
# The id under which a chat lists all its subagents' messages.
SUBAGENTS = "subagents"
_MAX_WORKSPACE_BYTES = 256 * 1024

# The kinds that the package's `schemas/session-events.schema.json` says are written to the file.
_KINDS = {
    "assistant": "fusion_phase_completed fusion_phase_failed message reasoning turn_end turn_start",
    "external_tool": "completed requested",
    "hook": "end start",
    "human_response": "recorded",
    "mcp": "oauth_recovery_completed",
    "permission": """assentDetected carriedForward completed contextualAuthorization requested
        messageAuthorization messageAuthorizationDegraded messageAuthorizationRead""",
    "session": """auto_mode_resolved autopilot_objective_changed binary_asset canvas.recorded
        canvas.removed compaction_complete compaction_start completion_receipt context_changed
        context_cleared error fusion_change_checkpoint fusion_commit_started fusion_completed
        fusion_handoff fusion_resolved fusion_route_failed handoff info mode_changed
        mode_notice_delivered model_change model_deselected permission_recovery permissions_changed
        plan_changed remote_steerable_changed request_body_compression_disabled resume
        schedule_cancelled schedule_created schedule_rearmed session_limits_changed shutdown start
        task_complete truncation usage_checkpoint usage_record warning workspace_file_changed""",
    "skill": "context_delivered context_delivered_ref invoked invoked_ref",
    "subagent": "completed configured deselected failed selected started",
    "system": "message notification",
    "tool": "execution_complete execution_start user_requested",
    "tool_search": "activated",
    "user": "message",
}
_KNOWN = {"abort", *(f"{group}.{kind}" for group in _KINDS for kind in _KINDS[group].split())}


class SessionEvent(NamedTuple):
    kind: str
    data: Json
    id: str | None
    at: float | None
    subagent: str | None

    @classmethod
    def of(cls, record: Json) -> "SessionEvent":
        data = mapping(record.get("data"))
        return cls(
            string(record.get("type")) or "",
            data,
            string(record.get("id")),
            epoch(record.get("timestamp")),
            string(record.get("agentId")) or string(data.get("parentToolCallId")),
        )

    @property
    def is_known(self) -> bool:
        # The schema leaves out the `model.` records, which trace the calls of a compaction.
        return self.kind in _KNOWN or self.kind.startswith("model.")

    @property
    def is_prompt(self) -> bool:
        """Copilot also speaks in the user's place, to load a skill or to go on in autopilot."""
        own = (self.text("source") or "").startswith(("skill", "system"))
        return self.kind == "user.message" and not (own or self.data.get("isAutopilotContinuation"))

    @property
    def ends_turn(self) -> bool:
        """`assistant.turn_end` follows every model call. A reply with no call ends the turn."""
        last_chunk = count(self.data.get("chunkIndex")) + 1 >= count(self.data.get("chunkCount"))
        final = last_chunk and self.text("phase") != "commentary"
        return self.kind == "assistant.message" and final and not self.data.get("toolRequests")

    @property
    def output(self) -> str:
        """Give what a finished tool call printed, or its error."""
        result, error = mapping(self.data.get("result")), mapping(self.data.get("error"))
        return string(result.get("content")) or string(error.get("message")) or ""

    def text(self, key: str) -> str | None:
        return string(self.data.get(key))

    def place(self) -> tuple[str, str | None] | None:
        """Give the folder and the branch, from a record that tells where the session works."""
        if self.kind not in ("session.start", "session.resume", "session.context_changed"):
            return None
        context = mapping(self.data.get("context")) or self.data
        cwd, branch = string(context.get("cwd")), string(context.get("branch"))
        return (cwd, branch and one_line(branch)) if cwd and is_path(cwd) else None


class Workspace(NamedTuple):
    cwd: str | None = None
    # The user's name for the session, or else Copilot's.
    name: str | None = None


def read_workspace(folder: Path) -> Workspace:
    """Read a session's `workspace.yaml`. One that is missing or half written says nothing."""
    try:
        fields = mapping(yaml_text.load(read_text(folder / WORKSPACE_FILE, _MAX_WORKSPACE_BYTES)))
    except (OSError, HubError):
        return Workspace()
    cwd, name = string(fields.get("cwd")), string(fields.get("name"))
    return Workspace(cwd if cwd and is_path(cwd) else None, name and one_line(name, 120))
