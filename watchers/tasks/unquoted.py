"""Text that people leave unquoted in frontmatter, and that YAML would cut short or refuse.

YAML reads `title: Fix crash #12` as "Fix crash", and refuses `title: Tides: sort` and
`assignee: [@ann]`. So before YAML sees such a value, each of its special characters is swapped for
a Unicode noncharacter, and afterwards swapped back. The length stays, and so does every position.
"""

import re

_SPECIAL = "#:@`*&![]{}\"'%|>-?,"
_MASKS = "".join(chr(0xFDD0 + index) for index in range(len(_SPECIAL)))
_MASK = str.maketrans(_SPECIAL, _MASKS)
_UNMASK = str.maketrans(_MASKS, _SPECIAL)

# A key with its value, which may go on in indented lines or in the items of a list.
_ENTRY = re.compile(r"^(\w[\w -]{0,20}):([ \t].*+|)((?:\n(?:[ \t]|- ).*+)*+)", re.MULTILINE)
_TEXT_KEYS = ("epic", "swimlane", "external_ref", "assignee")
_LIST_KEYS = ("labels", "references", "depends_on", "blocked_by")
# A comment, a quoted text, a block of text, a tag or an alias: the writer meant YAML.
_MEANT_AS_YAML = re.compile(
    r"""(?:\#(?:\s.*)?|"(?:[^"]*|.*"(?:\s+\#.*)?)|'(?:[^']*|.*'(?:\s+\#.*)?)"""
    r"|[|>][-+0-9]{0,2}(?:\s+\#.*)?|!!.*|\*[\w-]+)?"
)
_ANCHOR = re.compile(r"&([\w-]+)\s")
_TITLE_COMMENT = re.compile(r"(?:[ \t]{2}|\t)#(?:\s|$)")
_COMMENT = re.compile(r"(?:^|\s)#(?![0-9])")
_BRACKETS = re.compile(r"[ \t]*+\[[^\]\n]*+\]")
_HANDLE = re.compile(r"@|#(?=[0-9])")
_HANDLE_OR_TAG = re.compile(r"@|#(?=\S)")


def mask(text: str) -> str:
    if any(character in text for character in _MASKS):
        return text
    return _ENTRY.sub(_mask_entry, text)


def unmask(text: str) -> str:
    return text.translate(_UNMASK)


def _mask_entry(entry: re.Match[str]) -> str:
    key, first, rest = entry.groups()
    name, value = re.sub("[ -]", "_", key.strip().lower()), first.strip()
    if name not in ("title", *_TEXT_KEYS, *_LIST_KEYS):
        return entry[0]
    anchor = _ANCHOR.match(value)
    if name != "title" and (brackets := _BRACKETS.match(first)):
        first = _HANDLE_OR_TAG.sub(_mask_match, brackets[0]) + first[brackets.end() :]
    elif name in _LIST_KEYS or (name != "title" and not value):
        first, rest = _HANDLE.sub(_mask_match, first), _mask_items(rest)
    elif not _MEANT_AS_YAML.fullmatch(value) and not (anchor and f"*{anchor[1]}" in entry.string):
        comment = _TITLE_COMMENT if name == "title" else _COMMENT
        lines = (first + rest).split("\n")
        return f"{key}:" + "\n".join(_mask_line(line, comment) for line in lines)
    return f"{key}:{first}{rest}"


def _mask_items(lines: str) -> str:
    return "\n".join(
        _HANDLE.sub(_mask_match, line) if line.lstrip().startswith("- ") else line
        for line in lines.split("\n")
    )


def _mask_line(line: str, comment: re.Pattern[str]) -> str:
    if line.lstrip().startswith("# "):
        return line
    end = found.start() if (found := comment.search(line)) else len(line)
    return line[:end].translate(_MASK) + line[end:]


def _mask_match(found: re.Match[str]) -> str:
    return found[0].translate(_MASK)
