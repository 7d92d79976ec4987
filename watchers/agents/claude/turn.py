"""Folding a transcript's lines into where its turn stands. File order counts, never mtime."""

import os
import re
from array import array
from dataclasses import dataclass

from agent_hub.daemon.core.text import is_path, one_line
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Turn
from agent_hub.watchers.agents.claude import records
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, string

_ASKING = {"AskUserQuestion": WaitingFor.QUESTION, "ExitPlanMode": WaitingFor.PERMISSION}
_DELEGATING = ("Agent", "Task")
_STOPPING = ("TaskStop", "KillShell", "KillBash")
_TELLING = ("user", "assistant", "system", "custom-title", "ai-title", "relocated")
_UNFINISHED = (None, "tool_use", "pause_turn")
_TASK_ID = re.compile(r"<task-id>([^<]{1,100})</task-id>")
_PASTE_TAG = re.compile(r"</?pasted_content[^<>]*>")
_MAX_REMEMBERED = 2000
_MAX_UUIDS = 10_000


@dataclass(frozen=True, slots=True)
class _Call:
    name: str
    sentence: str
    # The file that it edits, or the background task that it stops.
    target: str | None


class TurnTracker:
    def __init__(self, *, subagent: bool = False, from_start: bool = True) -> None:
        """Without `from_start`, the first prompt that it is fed is not the session's first."""
        self._subagent, self._from_start = subagent, from_start
        self._at = 0.0
        self._doing: Doing | None = None
        self._error: str | None = None
        self._last_reply: str | None = None
        self._finished_at: float | None = None
        self._calls: dict[str, _Call] = {}
        # What runs in the background, by id, with the time of its launch.
        self._agents: dict[str, float] = {}
        self._tasks: dict[str, float] = {}
        self._titles: dict[str, str] = {}
        self._cwd: str | None = None
        self._branch: str | None = None
        self._model: str | None = None
        self._used: int | None = None
        self._peak = 0
        self._skills: dict[str, None] = {}
        self._edits: dict[str, float] = {}
        # Hashes of the latest records' uuids, as a compaction may write records again.
        self._uuids = array("q")
        self.has_messages = False
        self.has_delegated = False
        # While this stands still, so does `turn`. Most lines are housekeeping.
        self.lines_that_count = 0

    def feed(self, record: Json) -> None:
        if record.get("isSidechain") is True and not self._subagent:
            return
        kind = record.get("type")
        at = epoch(record.get("timestamp")) or self._at
        if kind in _TELLING and self._is_repeat(record, at):
            return
        self.lines_that_count += kind in _TELLING
        self.has_messages |= kind in ("user", "assistant")
        if self._cwd is None and (cwd := string(record.get("cwd"))) and is_path(cwd):
            self._cwd = cwd
        branch = records.branch_after(record, self._branch)
        self._branch = branch and branch[:200]
        match kind:
            case "user":
                self._user(record, at)
            case "assistant":
                self._assistant(record, at)
            case "system":
                self._system(record, at)
            case "attachment":  # a notification that comes during a turn is attached to it
                self._notified(string(mapping(record.get("attachment")).get("prompt")) or "")
            case "relocated" if (moved := records.moved_to(record)) and is_path(moved):
                self._cwd = moved
            case "custom-title":
                self._title("user", record.get("customTitle"))
            case "ai-title":
                self._title("agent", record.get("aiTitle"))

    def turn(self, process_start: float = 0.0) -> Turn:
        """What was launched before `process_start` died with an earlier process."""
        calls = list(self._calls.values())
        asking = next((call for call in calls if call.name in _ASKING), None)
        call = asking or next(iter(calls), None)
        in_background = sum(at >= process_start for at in self._agents.values())
        titles = self._titles
        return Turn(
            at=self._at,
            doing=Doing.WAITING if asking else self._doing,
            waiting_for=_ASKING[asking.name] if asking else None,
            error=self._error,
            activity=call.sentence if call else None,
            open_calls=len(calls),
            last_reply=self._last_reply,
            finished_at=self._finished_at,
            subagents=in_background + sum(call.name in _DELEGATING for call in calls),
            background_tasks=sum(at >= process_start for at in self._tasks.values()),
            title=titles.get("user") or titles.get("agent") or titles.get("prompt"),
            cwd=self._cwd,
            branch=self._branch and one_line(self._branch),
            model=self._model,
            used_tokens=self._used,
            peak_tokens=self._peak,
            skills=tuple(self._skills),
            edits=tuple(self._edits.items()),
        )

    def _is_repeat(self, record: Json, at: float) -> bool:
        if (uuid := string(record.get("uuid"))) is None:
            return False
        if at <= self._at and hash(uuid) in self._uuids:
            return True
        if len(self._uuids) >= _MAX_UUIDS:
            del self._uuids[: _MAX_UUIDS // 2]
        self._uuids.append(hash(uuid))
        return False

    def _become(self, doing: Doing, at: float, error: str | None = None) -> None:
        self._doing, self._at, self._error = doing, max(at, self._at), error
        self._finished_at = None
        if doing is not Doing.WORKING:
            self._calls.clear()

    def _user(self, record: Json, at: float) -> None:
        results = [b for b in records.blocks(record) if b.get("type") == "tool_result"]
        for result in results:
            self._result(result, mapping(record.get("toolUseResult")), at)
        text = records.text_of(record).lstrip()
        if text.startswith(records.INTERRUPT_MARKER):
            self._become(Doing.INTERRUPTED, at)
        elif results or self._notified(text) or records.is_relayed(record):
            self._become(Doing.WORKING, at)
        elif records.is_prompt(record):
            self._calls.clear()
            self._become(Doing.WORKING, at)
            if self._from_start and "prompt" not in self._titles:
                self._title("prompt", _PASTE_TAG.sub("", text[:2000]))

    def _result(self, result: Json, details: Json, at: float) -> None:
        call = self._calls.pop(string(result.get("tool_use_id")) or "", None)
        if result.get("is_error"):
            return
        monitor = string(details.get("taskId")) if "timeoutMs" in details else None
        if details.get("status") == "async_launched" and (agent := string(details.get("agentId"))):
            _remember(self._agents, agent, at)
        elif task := string(details.get("backgroundTaskId")) or monitor:
            _remember(self._tasks, task, at)
        elif call and call.target and call.name in _STOPPING:
            self._finish(call.target)
        elif call and call.target:
            _remember(self._edits, call.target, at)

    def _notified(self, text: str) -> bool:
        notified = text.lstrip().startswith(records.TASK_NOTIFICATION)
        for task in _TASK_ID.findall(text) if notified else ():
            self._finish(task)
        self.lines_that_count += notified
        return notified

    def _finish(self, task: str) -> None:
        self._agents.pop(task, None)
        self._tasks.pop(task, None)

    def _assistant(self, record: Json, at: float) -> None:
        message, text = mapping(record.get("message")), records.text_of(record)
        if record.get("isApiErrorMessage"):
            self._become(Doing.FAILED, at, one_line(text) or None)
            return
        model = string(message.get("model"))
        if model == records.SYNTHETIC_MODEL:
            return
        self._model = one_line(model) if model else self._model
        if used := records.prompt_tokens(mapping(message.get("usage"))):
            self._used, self._peak = used, max(used, self._peak)
        if reply := one_line(text, 500):
            self._last_reply = reply
        calls = [b for b in records.blocks(record) if b.get("type") == "tool_use"]
        for block in calls:
            self._call(block, string(record.get("cwd")))
        unfinished = calls or message.get("stop_reason") in _UNFINISHED
        self._become(Doing.WORKING if unfinished else Doing.IDLE, at)
        if not calls:  # old versions give a last reply no stop reason either
            self._finished_at = self._at

    def _call(self, block: Json, cwd: str | None) -> None:
        name, arguments = string(block.get("name")) or "A tool", mapping(block.get("input"))
        target = None
        if name in _STOPPING:
            target = string(arguments.get("task_id")) or string(arguments.get("shell_id"))
        elif path := string(arguments.get(records.EDITING_TOOLS.get(name, ""))):
            target = os.path.normpath(os.path.join(cwd or "", path))
            target = target if is_path(target) else None
        if name == "Skill" and (skill := string(arguments.get("skill"))) and len(self._skills) < 50:
            self._skills[one_line(skill, 80)] = None
        self.has_delegated |= name in _DELEGATING
        if len(self._calls) < _MAX_REMEMBERED:
            call = _Call(name, records.describe_call(name, arguments), target)
            self._calls[string(block.get("id")) or ""] = call

    def _system(self, record: Json, at: float) -> None:
        match record.get("subtype"):
            case "turn_duration" if self._doing is Doing.WORKING:
                self._become(Doing.IDLE, at)
                self._finished_at = self._at
            case "api_error":  # it will try again
                self._become(Doing.WORKING, at)
            case "compact_boundary":
                details = mapping(record.get("compactMetadata"))
                self._peak = max(self._peak, count(details.get("preTokens")))
                self._used = count(details.get("postTokens")) or None
                if details.get("trigger") == "manual":  # an automatic one goes on with the turn
                    self._become(Doing.IDLE, at)

    def _title(self, source: str, title: object) -> None:
        if line := one_line(string(title) or "", 120):
            self._titles[source] = line


def _remember(times: dict[str, float], key: str, at: float) -> None:
    times.pop(key, None)
    times[key] = at
    if len(times) > _MAX_REMEMBERED:
        del times[next(iter(times))]
