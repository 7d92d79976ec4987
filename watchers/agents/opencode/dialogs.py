"""OpenCode's permission requests and questions, as the inbox shows them."""

from agent_hub.watchers.agents.opencode.rows import asks_of
from agent_hub.watchers.sdk import (
    Ask,
    Json,
    Need,
    PluginDialogs,
    QuestionKind,
    mapping,
    one_line,
    string,
)


class OpenCodeDialogs(PluginDialogs):
    def need(self, request: Json) -> Need:
        subagent = string(request.get("subagent"))
        if request.get("kind") == "question":
            asks = [Ask.model_validate(ask) for ask in asks_of(request)]
            return Need(
                kind=QuestionKind.QUESTION,
                tool_name="question",
                tool_input={"questions": request.get("questions")},
                summary=one_line(" ".join(ask.question for ask in asks)),
                asks=asks,
                subagent=subagent,
            )
        name, details = (
            string(request.get("permission")) or "tool",
            mapping(request.get("metadata")),
        )
        patterns, rule = _texts(request.get("patterns")), _texts(request.get("always"))
        subject = string(details.get("command")) or string(details.get("filepath"))
        return Need(
            tool_name=name,
            tool_input=details or {"patterns": patterns},
            summary=one_line(f"{name}: {subject or ', '.join(patterns)}"),
            subagent=subagent,
            always=f"{name}: {', '.join(rule)} (until OpenCode is restarted)" if rule else None,
        )


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
