"""The questions in a tool call's input, which Claude Code and Codex shape alike.

Standard library only, as the answer hook uses it. The dicts are `Ask`s.
"""

from typing import Any

Json = dict[str, Any]


def asks_in(tool_input: Json) -> list[Json]:
    return [
        {
            "question": question["question"],
            "header": text_in(question, "header"),
            "multi_select": question.get("multiSelect") is True,
            "choices": [
                {key: text_in(option, key) for key in ("label", "description", "preview")}
                for option in _having(question.get("options"), "label")
            ],
        }
        for question in _having(tool_input.get("questions"), "question")
    ]


def _having(items: object, key: str) -> list[Json]:
    items = items if isinstance(items, list) else []
    return [item for item in items if isinstance(item, dict) and text_in(item, key)]


def text_in(fields: Json, key: str) -> str | None:
    value = fields.get(key)
    return value if isinstance(value, str) and value else None
