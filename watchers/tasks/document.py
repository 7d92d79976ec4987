"""A task file's bytes, to a TaskFile and back. Reading never raises: a mistake is a `fault`."""

import codecs
import hashlib
import re
from collections.abc import Mapping
from typing import Any

from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board import ids
from agent_hub.daemon.board.model import TaskFault
from agent_hub.daemon.board.ports import TaskFile, Value
from agent_hub.daemon.core.errors import Conflict, Invalid, TooLarge
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.system.files import to_text
from agent_hub.watchers.tasks import frontmatter
from agent_hub.watchers.tasks.fields import READERS
from agent_hub.watchers.tasks.frontmatter import Malformed

MAX_BYTES = 1024 * 1024
MAX_LINES = 20_000
_OPENING = re.compile(r"\s*+---[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*+(?:\n|\Z)", re.MULTILINE)
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def read(name: str, data: bytes) -> TaskFile:
    try:
        opening, front, _, body = _split(to_text(data))
    except Invalid as error:
        line, _, why = str(error).partition(": ")
        return unusable(name, why, int(line.removeprefix("line ")), data)
    except Malformed as error:
        return unusable(name, str(error), error.line, data)
    try:
        fields, extra = _read_fields(frontmatter.parse(front))
    except Malformed as error:
        return unusable(name, str(error), opening.count("\n") + error.line, data, body)
    if "id" not in fields or "title" not in fields:
        fields = _fallbacks(name, body) | fields
    return TaskFile(name, data, _version(data), fields, extra, body)


def unusable(
    name: str, why: str, line: int | None = None, data: bytes = b"", body: str = ""
) -> TaskFile:
    fault = TaskFault(message=one_line(why, 300), line=line)
    version = _version(data or why.encode(errors="replace"))
    return TaskFile(name, data, version, _fallbacks(name, body), body=body, fault=fault)


def draft(name: str, base: TaskFile | None, changes: Mapping[str, Value], body: str) -> TaskFile:
    """Apply changes, keeping the file's encoding and line endings, and check the result."""
    opening, front, closing, _ = _split(to_text(base.data) if base else "---\n---\n")
    front = frontmatter.edit(front, changes)
    text = f"{opening}{front}{closing.rstrip()}\n{body}"
    data = _encode(text, base.data if base else b"")
    too_long = text.count("\n") > MAX_LINES or len(front) > frontmatter.MAX_CHARACTERS
    if too_long or len(data) > MAX_BYTES:
        raise TooLarge(
            f"That would make {name} too large. The limits are {MAX_BYTES:,} bytes, "
            f"{MAX_LINES:,} lines, and {frontmatter.MAX_CHARACTERS:,} characters of frontmatter."
        )
    result = read(name, data)
    wanted = dict(base.fields if base else {}) | {
        key: READERS[key](value) if value else None for key, value in changes.items()
    }
    if (
        result.fault
        or any((result.fields.get(key) or None) != (value or None) for key, value in wanted.items())
        or (base and result.extra != base.extra)
    ):
        raise Conflict(
            f"That change to {name} would alter more than it should, as it does when a YAML "
            "anchor ties two keys together. Edit the file by hand."
        )
    return result


def _split(text: str) -> tuple[str, str, str, str]:
    """Return the opening line, the frontmatter, the closing line and the body."""
    if text.count("\n") > MAX_LINES:
        raise Malformed(f"it has more than {MAX_LINES:,} lines, which is the limit", MAX_LINES + 1)
    opening = _OPENING.match(text)
    if opening is None:
        raise Malformed("it must start with `---` and YAML frontmatter")
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise Malformed("no second `---` ends the frontmatter", opening[0].count("\n"))
    return opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :]


def _read_fields(entries: dict[str, frontmatter.KeyEntry]) -> tuple[dict[str, Any], dict[str, Any]]:
    fields, extra = {}, {}
    for key, entry in entries.items():
        if key not in READERS:
            extra[entry.key] = entry.value
        elif entry.value not in (None, ""):
            try:
                fields[key] = READERS[key](entry.value)
            except ValueError as error:
                written = one_line(str(entry.value), 60)
                raise Malformed(f"`{key}` is {written}: {error}", entry.line) from None
    return fields, extra


def _fallbacks(name: str, body: str) -> dict[str, Any]:
    heading, stem = markdown.heading(body) or "", one_line(name[: -len(".md")], 300)
    task_id = ids.leading(name) or ids.leading(heading) or stem
    title = re.sub(rf"^{ids.ID}\b[\s:-]*", "", heading or stem.replace("_", " "), flags=re.I)
    return {"id": task_id, "title": (title if heading else title.replace("-", " ")) or stem}


def _encode(text: str, like: bytes) -> bytes:
    bom = next((bom for bom in _BOMS if like.startswith(bom)), b"")
    encoding = _BOMS.get(bom, "utf-8")
    ending = re.search("\r\n?|\n", like.decode(encoding))
    return bom + text.replace("\n", ending[0] if ending else "\n").encode(encoding)


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
