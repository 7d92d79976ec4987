"""A thread's items as the hub's messages.

`thread/read` is the authority on what a thread holds, also for the history that a fork inherits.
But in Codex 0.167 it leaves out questions and every call that is pending or was refused; for a
thread of 0.130 it has no calls and no times at all; and it finds nothing in a rollout that was
copied from elsewhere. The rollout fills those gaps, and gives the order.
"""

import re
import shlex
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from agent_hub.daemon.history.chat import (
    Answer,
    Block,
    Edit,
    Image,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Text,
    Thinking,
    ToolCall,
    ToolCategory,
    ToolResult,
)
from agent_hub.watchers.agents.codex import calls
from agent_hub.watchers.agents.codex.rollout import (
    answers_of,
    call_of,
    changed_paths,
    error_text,
    output_of,
    result_id,
    text_of,
)
from agent_hub.watchers.formats.fields import Json, count, mapping, mappings, string

MAX_IMAGE_CHARS = 8 * 1024 * 1024
_DATA_URL = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([A-Za-z0-9+/=]*)")
_CATEGORIES = {
    "write_stdin": ToolCategory.SHELL,
    **dict.fromkeys(["spawn_agent", "send_input", "wait_agent"], ToolCategory.SUBAGENT),
    calls.QUESTION_TOOL: ToolCategory.QUESTION,
    "apply_patch": ToolCategory.EDIT,
    "view_image": ToolCategory.READ,
    "web_search": ToolCategory.WEB,
    "update_plan": ToolCategory.PLAN,
}


class ThreadMessages:
    def __init__(
        self, written: list[Json], turns: list[Json], before: list[Json] | None = None
    ) -> None:
        """Join a rollout's items with the `turns` of `thread/read`, which may be none.

        In their place, `before` has the items that count ahead of the thread's newest file.
        """
        listed = {turn.get("id") for turn in turns}
        if before is not None:
            listed, own = {item["turn"] for item in before}, {item["turn"] for item in written}
            written = [*(item for item in before if item["turn"] not in own), *written]
        known = bool(turns) or before is not None
        self._own, unnamed = _Transcript(), defaultdict[tuple[str, str], deque[Json]](deque)
        went_back = max(
            (n for n, item in enumerate(written) if item["type"] == "rollback"), default=0
        )
        for number, item in enumerate(written):
            # Codex keeps the lines of a turn that the user went back from, but does not list it.
            dropped = bool(known and item["turn"] and item["turn"] not in listed)
            self._own.add(item, rewound=dropped and number < went_back)
            if item["id"].startswith("at-") and item["type"] != "output":
                unnamed[item["type"], text_of(item)].append(item)

        official = _Transcript()
        for item in _listed_items(turns):
            # The ids of an old thread's items are made up at each reading.
            made_up = item["id"].startswith("item-")
            twins = unnamed.get((item["type"], text_of(item))) if made_up else None
            official.add(twins.popleft() if twins else item)

        # What only the app-server has follows the last message that both have.
        self._following, anchor = dict[str | None, list[Message]](), None
        for uuid, message in official.messages.items():
            if uuid in self._own.messages:
                self._own.refine(message)
                anchor = uuid
            else:
                self._following.setdefault(anchor, []).append(message)

    def extend(self, written: Iterable[Json]) -> bool:
        """Take in appended items, and tell whether that sufficed."""
        for item in written:
            if item["type"] == "rollback":  # only the app-server knows what was taken back
                return False
            self._own.add(item)
        return True

    def messages(self) -> list[Message]:
        merged = list(self._following.get(None, ()))
        for uuid, message in self._own.messages.items():
            merged += [message, *self._following.get(uuid, ())]
        return merged


def _listed_items(turns: list[Json]) -> Iterator[Json]:
    for turn in turns:
        for item in mappings(turn.get("items")):
            ts = count(item.get("startedAtMs")) / 1000 or turn.get("startedAt")
            yield item | {"id": str(item.get("id")), "ts": ts}
        # A turn that runs in another process, or was killed, is listed as interrupted too.
        if turn.get("completedAt"):
            end = {
                "type": "turnEnd",
                "id": "end",
                "turn": turn.get("id"),
                "ts": turn["completedAt"],
            }
            yield end | {"status": turn.get("status"), "error": error_text(turn.get("error"))}


class _Transcript:
    def __init__(self) -> None:
        self.messages: dict[str, Message] = {}
        self._last: Message | None = None
        self._model: str | None = None

    def add(self, item: Json, *, rewound: bool = False) -> None:
        if item["type"] == "context":
            self._model = string(item.get("model")) or self._model
        if item["type"] == "turnEnd" and item["status"] == "completed":
            if self._last and self._last.role == "assistant":
                self._last.ends_turn = True
            return
        if item["type"] == "commandExecution" and self._last:
            script = self._last.blocks[0] if self._last.blocks else None
            if isinstance(script, ToolCall) and script.name == calls.SCRIPT_TOOL:
                # Each command that the script runs becomes a shell call of its own.
                script.category = ToolCategory.OTHER
        for message in self._messages(item):
            message.rewound = rewound
            if message.uuid not in self.messages:
                self.messages[message.uuid] = self._last = message
            elif item["type"] != "output":  # the text for the model says less than the item
                self.refine(message)

    def refine(self, message: Message) -> None:
        """Take a better account of a message, which keeps its place and its time."""
        known = self.messages[message.uuid]
        known.blocks, known.rewound = message.blocks, message.rewound
        known.ends_turn |= message.ends_turn

    def _messages(self, item: Json) -> Iterator[Message]:
        uuid, ts = item["id"], item["ts"]
        if call := call_of(item):
            blocks: list[Block] = [_call(item, *call)]
            yield Message(uuid=uuid, role="assistant", ts=ts, blocks=blocks, model=self._model)
        if result := self._result(item):
            done = count(item.get("completedAtMs")) / 1000 or ts
            yield Message(uuid=result_id(uuid), role="user", ts=done, blocks=[result])
        if item["type"] == "userMessage":
            yield Message(uuid=uuid, role="user", ts=ts, blocks=list(_prompt(item)))
        elif said := _said(item):
            final = item.get("phase") == "final_answer"
            yield Message(
                uuid=uuid,
                role="assistant",
                ts=ts,
                blocks=[said],
                model=self._model,
                ends_turn=final,
            )
        elif notice := _notice(item):
            if item["type"] == "turnEnd" and item["turn"]:
                uuid = f"{item['turn']}:end"
            yield Message(uuid=uuid, role="system", ts=ts, blocks=[notice])

    def _result(self, item: Json) -> ToolResult | None:
        if (text := output_of(item)) is None:
            return None
        status = item.get("status")
        result = ToolResult(
            tool_use_id=item["id"],
            is_error=status in ("failed", "declined") or item.get("exitCode") not in (None, 0),
            denied=status == "declined",
            duration_ms=count(item.get("durationMs")) or None,
        )
        if item["type"] == "output":
            result.is_error, result.denied = calls.failed(text), calls.refused(text)
            self._link(result, text)
        if result.denied or result.is_error:
            result.outcome = Outcome.REFUSED if result.denied else Outcome.FAILED
        if item["type"] == "output" and calls.stopped(text):
            result.outcome, result.denied = Outcome.STOPPED, False
        result.text = text
        return result

    def _link(self, result: ToolResult, output: str) -> None:
        asked = self.messages.get(result.tool_use_id)
        if asked and asked.blocks and isinstance(call := asked.blocks[0], ToolCall):
            if call.name == calls.QUESTION_TOOL:
                answers = answers_of(call.input.get("questions"), output)
                result.answers = [Answer(question=q, header=h, answer=a) for q, h, a in answers]
            elif call.name == "spawn_agent":
                call.subagent = result.subagent = string(calls.decoded(output).get("agent_id"))


def _call(item: Json, name: str, arguments: Json) -> ToolCall:
    if item["type"] == "commandExecution":
        arguments = {"cmd": _as_typed(string(item.get("command")) or "")}
    category = ToolCategory.SHELL if calls.is_shell(name, arguments) else _CATEGORIES.get(name)
    other = ToolCategory.MCP if name.startswith("mcp__") else ToolCategory.OTHER
    call = ToolCall(
        id=item["id"],
        name=name,
        input=arguments,
        category=category or other,
        summary=calls.main_argument(arguments) or "",
    )
    if paths := changed_paths(item) or calls.patched(arguments):
        call.category, call.path = ToolCategory.EDIT, paths[0]
        changes = mappings(item.get("changes"))
        call.edits = [_edit(change) for change in changes] or [Edit(path=path) for path in paths]
    elif call.category is ToolCategory.READ:
        call.path = string(arguments.get("path"))
    return call


def _as_typed(command: str) -> str:
    if re.match(r"\S+ -l?c ", command):
        try:
            return calls.command_line(shlex.split(command)) or command
        except ValueError:
            pass
    return command


def _edit(change: Json) -> Edit:
    path, text = string(change.get("path")), string(change.get("diff")) or ""
    match mapping(change.get("kind")).get("type"):
        case "add":
            return Edit(path=path, old="", new=text)
        case "delete":
            return Edit(path=path, old=text, new="")
    return Edit(path=path, diff=text)


def _prompt(item: Json) -> Iterator[Block]:
    if text := text_of(item):
        yield Text(text=text)
    for part in mappings(item.get("content")):
        if "image" in str(part.get("type")).lower():
            url = string(part.get("url")) or string(part.get("image_url")) or ""
            inline = _DATA_URL.fullmatch(url) if len(url) <= MAX_IMAGE_CHARS else None
            yield Image(media_type=inline[1], data=inline[2]) if inline else Image()


def _said(item: Json) -> Block | None:
    if item["type"] in ("agentMessage", "plan"):
        return Text(text=text_of(item))
    if item["type"] == "reasoning":
        summary = item.get("summary")
        return Thinking(text="\n\n".join(map(str, summary)) if isinstance(summary, list) else "")
    return None


def _notice(item: Json) -> Notice | None:
    match item["type"], item.get("status"):
        case "contextCompaction", _:
            return Notice(kind=NoticeKind.COMPACTION, text="The conversation was compacted")
        case "turnEnd", "interrupted":
            return Notice(kind=NoticeKind.INTERRUPT, text="You interrupted the turn")
        case "turnEnd", "failed":
            return Notice(kind=NoticeKind.API_ERROR, text=item.get("error") or "The turn failed")
        case "enteredReviewMode" | "exitedReviewMode", _:
            return Notice(kind=NoticeKind.INFO, text=string(item.get("review")) or "Review")
    return None
