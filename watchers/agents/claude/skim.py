"""The fields of a record that a digest reads. A field that is not named here is not decoded.

Claude Code writes most tool output twice. msgspec passes over the second copy without building a
string.
"""

from typing import Any, TypedDict, cast

import msgspec

from agent_hub.watchers.formats.jsonl import Json, decode


class _Block(TypedDict, total=False):
    type: Any
    text: Any
    input: Any
    tool_use_id: Any
    content: Any


class _Message(TypedDict, total=False):
    id: Any
    model: Any
    usage: Any
    content: str | list[_Block]


class _ToolUseResult(TypedDict, total=False):
    questions: Any
    answers: Any


class _Attachment(TypedDict, total=False):
    type: Any
    prompt: Any
    origin: Any


class _Record(TypedDict, total=False):
    type: Any
    subtype: Any
    uuid: Any
    parentUuid: Any
    timestamp: Any
    cwd: Any
    relocatedCwd: Any
    gitBranch: Any
    isSidechain: Any
    isMeta: Any
    isCompactSummary: Any
    origin: Any
    forkedFrom: Any
    message: _Message
    attachment: _Attachment
    toolUseResult: _ToolUseResult | str
    compactMetadata: Any
    customTitle: Any
    aiTitle: Any
    summary: Any
    costUSD: Any
    totalCostUSD: Any


_records = msgspec.json.Decoder(_Record)


def skim(line: bytes) -> Json | None:
    try:
        return cast(Json, _records.decode(line))
    except (ValueError, RecursionError):
        return decode(line)
