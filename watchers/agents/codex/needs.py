"""Codex's requests as the inbox's needs, and the user's decisions as Codex's answers."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from agent_hub.daemon.inbox.asks import asks_in
from agent_hub.watchers.agents.codex.calls import QUESTION_TOOL, command_line, describe_call
from agent_hub.watchers.agents.codex.rollout import changed_paths
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string
from agent_hub.watchers.sdk import Ask, Decision, Need, QuestionKind, one_line


@dataclass(frozen=True, slots=True)
class TranslatedRequest:
    need: Need
    result: Callable[[Decision], Json]


def translate(method: str, params: Json, item: Json) -> TranslatedRequest | None:
    """Give None for a request that can't be shown whole. `item` is the call that it is about."""
    match method:
        case "item/commandExecution/requestApproval":
            return _command(params)
        case "item/fileChange/requestApproval":
            return _file_change(params, item)
        case "item/permissions/requestApproval":
            return _permissions(params)
        case "item/tool/requestUserInput":
            return _questions(params)
        case "mcpServer/elicitation/request":
            return _confirmation(params)
    return None


def _command(params: Json) -> TranslatedRequest | None:
    command, network = _typed(params.get("command")), mapping(params.get("networkApprovalContext"))
    offered = params.get("availableDecisions") or ["accept"]
    if not (command or network) or "accept" not in offered:
        return None
    kind = params.get("kind")
    shown = _given(
        command=command,
        kind=None if kind == "command" else kind,
        network=network,
        reason=params.get("reason"),
        permissions=params.get("additionalPermissions"),
        cwd=params.get("cwd"),
    )
    rule, with_rule = next(filter(None, map(_rule, mappings(offered))), (None, None))
    summary = describe_call("Bash", shown) if command else f"Network: {network.get('host')}"

    def result(decision: Decision) -> Json:
        return {"decision": with_rule} if decision.always else _verdict(decision)

    return TranslatedRequest(
        Need(tool_name="Bash", tool_input=shown, summary=summary, always=rule), result
    )


def _typed(command: object) -> str | None:
    """Take off the shell that Codex puts around a command, but no other program."""
    line = string(command)
    try:
        words = shlex.split(line or "")
    except ValueError:
        return line
    folder, _, name = (words[0] if words else "").rpartition("/")
    is_shell = folder in ("/bin", "/usr/bin") and name in ("sh", "bash", "zsh")
    return command_line(words) if is_shell else line


def _rule(choice: Json) -> tuple[str, Json] | None:
    """Give the line that Codex adds to its `rules/default.rules` for a choice, and the choice."""
    words = mapping(choice.get("acceptWithExecpolicyAmendment")).get("execpolicy_amendment")
    if not words:
        return None
    return f'prefix_rule(pattern={json.dumps(words, ensure_ascii=False)}, decision="allow")', choice


def _file_change(params: Json, item: Json) -> TranslatedRequest | None:
    changes = mappings(item.get("changes"))
    if not changes:
        return None
    shown = _given(reason=params.get("reason"), write_access=params.get("grantRoot"))
    for change in changes:
        kind = mapping(change.get("kind"))
        moved = f", and move to {kind['move_path']}" if kind.get("move_path") else ""
        shown[f"{kind.get('type')} {change.get('path')}{moved}"] = change.get("diff")
    summary = describe_call("apply_patch", {"path": ", ".join(changed_paths(item))})
    return TranslatedRequest(
        Need(tool_name="apply_patch", tool_input=shown, summary=summary), _verdict
    )


def _verdict(decision: Decision) -> Json:
    return {"decision": "accept" if decision.allow else "decline"}


def _permissions(params: Json) -> TranslatedRequest:
    wanted = _given(**mapping(params.get("permissions")))
    need = Need(
        tool_name="request_permissions",
        tool_input=_given(permissions=wanted, reason=params.get("reason"), cwd=params.get("cwd")),
        summary=one_line(f"Permissions for this turn: {json.dumps(wanted, ensure_ascii=False)}"),
    )
    return TranslatedRequest(
        need, lambda d: {"permissions": wanted if d.allow else {}, "scope": "turn"}
    )


def _questions(params: Json) -> TranslatedRequest | None:
    questions, asks = mappings(params.get("questions")), asks_in(params)
    # The inbox would show a secret as it is typed, and it tells answers apart by their question.
    distinct = len({ask["question"] for ask in asks}) == len(questions) > 0
    if not distinct or any(question.get("isSecret") for question in questions):
        return None
    need = Need(
        kind=QuestionKind.QUESTION,
        tool_name=QUESTION_TOOL,
        tool_input={"questions": questions},
        summary=describe_call(QUESTION_TOOL, params),
        asks=[
            Ask(**ask, free_text=bool(question.get("isOther") or not ask["choices"]))
            for ask, question in zip(asks, questions, strict=True)
        ],
    )

    def result(decision: Decision) -> Json:
        answered = questions if decision.allow else []
        return {
            "answers": {q["id"]: {"answers": decision.answers[q["question"]]} for q in answered}
        }

    return TranslatedRequest(need, result)


def _confirmation(params: Json) -> TranslatedRequest | None:
    """Take a form without fields, which is how Codex asks before it calls an MCP tool."""
    if params.get("mode") != "form" or mapping(params.get("requestedSchema")).get("properties"):
        return None
    meta, name = mapping(params.get("_meta")), f"mcp__{params.get('serverName')}"
    shown = {"message": params.get("message")}
    if meta.get("codex_approval_kind") == "mcp_tool_call" and string(meta.get("tool_name")):
        name, shown = f"{name}__{meta['tool_name']}", mapping(meta.get("tool_params"))
    need = Need(tool_name=name, tool_input=shown, summary=describe_call(name, shown))
    return TranslatedRequest(
        need, lambda d: {"action": "accept", "content": {}} if d.allow else {"action": "decline"}
    )


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
