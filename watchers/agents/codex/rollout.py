"""What the lines of a rollout mean: `sessions/YYYY/MM/DD/rollout-<time>-<thread id>.jsonl`.

A line becomes an *item* in the shape that the app-server's `thread/read` gives, so that both are
read by the same code. Lines for which the app-server has no item get types of our own: `call`,
`output`, `turnStart`, `turnEnd`, `rollback`, `context`, `settings`, `tokens`, `limits` and
`usage`.

Codex 0.130 writes messages as `user_message` and `agent_message` events. Since 0.147 they are
`item_completed` events, with ids. Both repeat them as `response_item` messages, mixed with text
that Codex injects, so those are passed over.
"""

import re
from pathlib import Path

from msgspec import Struct

from agent_hub.watchers.agents.codex.calls import (
    SCRIPT_TOOL,
    command_line,
    decoded,
    scripted_commands,
)
from agent_hub.watchers.formats.compressed import SUFFIX, open_content
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, mappings, string
from agent_hub.watchers.formats.jsonl import decode

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The first line holds the system prompt, of about 22 KB.
_MAX_HEAD_BYTES = 4 * 1024 * 1024
# Where no id tells, what a fork wrote this soon after its first line is a copy.
_COPY_SECONDS = 1.0
# An editor sends its open files and its selection first, and the user's words under a heading.
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST_HEADING = "## My request for Codex:"


class RolloutHead(Struct):
    """A rollout's first line. A later `session_meta` is the copy of its parent's."""

    id: str
    # In a subagent's file: the thread of the user's that it works for.
    root: str | None = None
    forked_from: str | None = None
    # The ordinal of the first line that is no copy, where Codex says.
    own_from: int = 0
    written_at: float | None = None
    cwd: str | None = None
    branch: str | None = None
    # Codex started it for work of its own, such as a review. It may name no `root`.
    is_subagent: bool = False
    # The last id in the name of the file that this one continues, and its first ordinal left out.
    base: str | None = None
    base_lines: int = 0

    def copied(self, record: Json, turn: str | None) -> bool:
        """Tell whether a fork took this line over from its parent, stamping it anew."""
        if self.own_from:
            return count(record.get("ordinal")) < self.own_from
        if self.forked_from is None:
            return False
        began, forked = made_at(turn or ""), made_at(self.id)
        if began and forked:
            return began < forked
        return (epoch(record.get("timestamp")) or 0) < (self.written_at or 0) + _COPY_SECONDS


def thread_of(name: str) -> str | None:
    """Return the thread id in a rollout's file name."""
    found = name.startswith("rollout-") and name.endswith(".jsonl") and THREAD_ID.search(name)
    return found[0] if found else None


def rollouts_of(home: Path, thread: str) -> list[Path]:
    """Look through every day for a thread's files, compressed or not. The oldest is first."""
    found = rollouts_named(home, f"rollout-*{thread}*.jsonl*")
    return [path for path in found if thread_of(plain_name(path)) == thread]


def rollouts_named(home: Path, name: str) -> list[Path]:
    found = [*home.glob(f"sessions/*/*/*/{name}"), *home.glob(f"archived_sessions/{name}")]
    # Of a file that is being compressed, the plain one comes last and so is kept.
    by_name = {plain_name(path): path for path in sorted(found, reverse=True)}
    return [by_name[name] for name in sorted(by_name)]


def home_of(path: Path) -> Path | None:
    """Give the Codex folder that a rollout lies in."""
    homes = (p.parent for p in path.parents if p.name in ("sessions", "archived_sessions"))
    return next(homes, None)


def plain_name(path: Path) -> str:
    """Give the name that a rollout had before Codex compressed it."""
    return path.name.removesuffix(SUFFIX)


def made_at(uuid: str) -> float | None:
    """Return the time inside a version 7 UUID, which Codex uses for threads and turns."""
    if not THREAD_ID.fullmatch(uuid) or uuid[14] != "7":
        return None
    return int(uuid[:8] + uuid[9:13], 16) / 1000


def read_head(path: Path | str) -> RolloutHead | None:
    """Read the first line alone. Raises OSError."""
    with open_content(path) as file:
        return head_of(decode(file.readline(_MAX_HEAD_BYTES)) or {})


def head_of(record: Json) -> RolloutHead | None:
    meta = mapping(record.get("payload"))
    own = string(meta.get("id"))
    if record.get("type") != "session_meta" or own is None:
        return None
    spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
    parent = string(meta.get("parent_thread_id")) or string(spawn.get("parent_thread_id"))
    session = string(meta.get("session_id"))
    base = mapping(meta.get("history_base"))
    return RolloutHead(
        id=own,
        root=session if parent and session not in (None, own) else parent,
        forked_from=string(meta.get("forked_from_id")),
        own_from=count(meta.get("subagent_history_start_ordinal")),
        written_at=epoch(record.get("timestamp")),
        cwd=string(meta.get("cwd")),
        branch=string(mapping(meta.get("git")).get("branch")),
        is_subagent="subagent" in mapping(meta.get("source"))
        or meta.get("thread_source") == "subagent",
        base=string(base.get("thread_id")),
        base_lines=count(base.get("end_ordinal_exclusive")),
    )


def item_of(record: Json, offset: int) -> Json | None:
    """Interpret the line at `offset`. Every item has `type`, `id` and `ts`."""
    payload = mapping(record.get("payload"))
    match record.get("type"):
        case "event_msg":
            item = _event(payload)
        case "response_item":
            item = _exchange(payload)
        case "turn_context":
            item = {"type": "context", "model": payload.get("model"), "cwd": payload.get("cwd")}
        case "token_usage_record":
            usage = mapping(payload.get("usage"))
            item = {"type": "usage", "id": payload.get("response_id"), "usage": usage}
        case _:
            item = None
    if item is None:
        return None
    return item | {
        "id": string(item.get("id")) or f"at-{offset}",
        "ts": epoch(record.get("timestamp")),
    }


def text_of(item: Json) -> str:
    """Return the words of a user's or an agent's message."""
    text = string(item.get("text")) or joined(item.get("content"))
    return without_context(text) if item.get("type") == "userMessage" else text


def without_context(prompt: str) -> str:
    """Drop what an editor put before the user's words."""
    if prompt.lstrip().startswith(_EDITOR_CONTEXT) and _REQUEST_HEADING in prompt:
        return prompt.rpartition(_REQUEST_HEADING)[2].strip()
    return prompt


def joined(parts: object) -> str:
    if isinstance(parts, str):
        return parts
    return "\n".join(filter(None, (string(part.get("text")) for part in mappings(parts))))


def error_text(error: object) -> str | None:
    """Give an error's message, which may be the API's whole JSON answer."""
    message = string(mapping(error).get("message"))
    return string(mapping(decoded(message).get("error")).get("message")) or message


def _event(event: Json) -> Json | None:
    match event.get("type"):
        case "item_completed":
            return _completed(mapping(event.get("item")))
        case "user_message":
            text = {"type": "text", "text": event.get("message")}
            urls = event.get("images") if isinstance(event.get("images"), list) else None
            images = [{"type": "image", "url": url} for url in urls or ()]
            return {"type": "userMessage", "content": [text, *images]}
        case "agent_message":
            phase = event.get("phase")
            return {"type": "agentMessage", "text": event.get("message"), "phase": phase}
        case "thread_rolled_back":
            return {"type": "rollback"}
        case "context_compacted":
            return {"type": "contextCompaction"}
        case "task_started" | "turn_started":
            return {"type": "turnStart", "turn": string(event.get("turn_id"))}
        case "task_complete" | "turn_complete":
            error = error_text(event.get("error"))
            return {"type": "turnEnd", "status": "failed" if error else "completed", "error": error}
        case "turn_aborted":
            return {"type": "turnEnd", "status": "interrupted"}
        case "thread_settings_applied":
            tier = mapping(event.get("thread_settings")).get("service_tier")
            return {"type": "settings", "service_tier": tier}
        case "token_count":
            limits = {"limits": mapping(event.get("rate_limits"))}
            if not isinstance(info := event.get("info"), dict):
                return {"type": "limits"} | limits if limits["limits"] else None
            last, total = info.get("last_token_usage"), info.get("total_token_usage")
            return {"type": "tokens", "last": mapping(last), "total": mapping(total)} | limits
    return None


def _completed(item: Json) -> Json | None:
    match item.get("type"):
        case "UserMessage":
            return item | {"type": "userMessage"}
        case "AgentMessage":
            return item | {"type": "agentMessage"}
        case "Plan":
            return item | {"type": "plan"}
        case "ContextCompaction":
            return item | {"type": "contextCompaction"}
        case "Reasoning":
            return item | {"type": "reasoning", "summary": item.get("summary_text")}
        case "McpToolCall":
            return item | {"type": "mcpToolCall"}
        case "WebSearch":
            return item | {"type": "webSearch"}
        case "CommandExecution":
            return item | {
                "type": "commandExecution",
                "command": command_line(item.get("command")),
                "aggregatedOutput": item.get("aggregated_output"),
                "exitCode": item.get("exit_code"),
            }
        case "FileChange":
            changes = [
                {
                    "path": path,
                    "kind": change,
                    "diff": change.get("unified_diff") or change.get("content"),
                }
                for path, change in mapping(item.get("changes")).items()
                if isinstance(change, dict)
            ]
            return item | {"type": "fileChange", "changes": changes}
    return None


def _exchange(item: Json) -> Json | None:
    name, call = string(item.get("name")) or "tool", item.get("call_id")
    if (namespace := string(item.get("namespace"))) and namespace.startswith("mcp__"):
        name = f"{namespace.rstrip('_')}__{name}"
    match item.get("type"):
        case "function_call":
            arguments = decoded(item.get("arguments"))
        case "custom_tool_call":
            text = string(item.get("input")) or ""
            arguments = (scripted_commands(text) if name == SCRIPT_TOOL else {}) | {"input": text}
        case "local_shell_call":
            name, arguments = "local_shell", mapping(item.get("action"))
        case "function_call_output" | "custom_tool_call_output":
            return {"type": "output", "id": call, "text": joined(item.get("output"))}
        case _:
            return None
    return {"type": "call", "id": call, "name": name, "arguments": arguments}


def call_of(item: Json) -> tuple[str, Json] | None:
    """Return the tool and the arguments of an item that is a tool call."""
    match item.get("type"):
        case "call" | "dynamicToolCall":
            name = string(item.get("name")) or string(item.get("tool")) or "tool"
            return name, mapping(item.get("arguments"))
        case "commandExecution":
            return "exec_command", {"cmd": item.get("command")}
        case "fileChange":
            return "apply_patch", {"path": ", ".join(changed_paths(item))}
        case "mcpToolCall":
            return f"mcp__{item.get('server')}__{item.get('tool')}", mapping(item.get("arguments"))
        case "webSearch":
            return "web_search", {"query": item.get("query")}
    return None


def output_of(item: Json) -> str | None:
    """Return what a tool printed. None for an item that is no result, or is not finished."""
    match item["type"]:
        case _ if item.get("status") == "inProgress":
            return None
        case "output":
            return string(item["text"]) or ""
        case "commandExecution":
            return string(item.get("aggregatedOutput")) or ""
        case "mcpToolCall":
            content = mapping(item.get("result")).get("content")
            return error_text(item.get("error")) or joined(content)
        case "dynamicToolCall":
            return joined(item.get("contentItems"))
        case "fileChange" | "webSearch":
            return ""
    return None


def changed_paths(item: Json) -> list[str]:
    changes = mappings(item.get("changes"))
    moved = (mapping(change.get("kind")).get("move_path") for change in changes)
    return list(filter(None, map(string, (*(change.get("path") for change in changes), *moved))))


def answers_of(questions: object, output: str) -> list[tuple[str, str | None, str]]:
    """Pair the questions of `request_user_input` with its output: question, header, answer."""
    given, answers = mapping(decoded(output).get("answers")), []
    for question in mappings(questions):
        chosen = mapping(given.get(string(question.get("id")) or "")).get("answers")
        if (asked := string(question.get("question"))) and isinstance(chosen, list) and chosen:
            answers.append((asked, string(question.get("header")), ", ".join(map(str, chosen))))
    return answers


def result_id(call_id: str) -> str:
    """Name the message that holds a call's result."""
    return f"{call_id}:result"
