"""Reading parts and tool calls. Standard library only, as the hooks use it."""

import json

from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string

_MAIN_ARGUMENTS = (
    *("command", "file_path", "notebook_path", "url", "query", "pattern", "dir_path", "path"),
    *("skill", "name", "description", "prompt"),
)


def parts_of(content: object) -> list[Json]:
    """Content is a text, a part, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return mappings([{"text": item} if isinstance(item, str) else item for item in items])


def text_of(parts: list[Json], *, thought: bool = False) -> str:
    wanted = (part for part in parts if bool(part.get("thought")) is thought)
    return "".join(string(part.get("text")) or "" for part in wanted)


def responses_in(parts: list[Json]) -> list[Json]:
    return mappings([part.get("functionResponse") for part in parts])


def response_text(function_response: Json) -> str:
    response = mapping(function_response.get("response"))
    said = response.get("error") or response.get("output", response or "")
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)


def main_argument(arguments: Json) -> str:
    asked = [question.get("question") for question in mappings(arguments.get("questions"))]
    values = (*asked, *map(arguments.get, _MAIN_ARGUMENTS))
    return one_line(next(filter(None, map(string, values)), ""))


def describe_call(name: str, arguments: Json) -> str:
    argument = main_argument(arguments)
    return one_line(f"{name}: {argument}" if argument else name)
