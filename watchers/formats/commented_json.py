"""JSON with `//` and `/* */` comments, changed in place so that the comments and layout stay."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))', re.S)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """An entry of an object or a list, by its places in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def comments(text: str) -> list[str]:
    return [found[1] for found in _STRING_OR_COMMENT.finditer(text) if found[1]]


def without_comments(text: str) -> str:
    """Put spaces in place of the comments, so that everything else keeps its line and column."""
    return _STRING_OR_COMMENT.sub(lambda m: re.sub(r"[^\n]", " ", m[1]) if m[1] else m[0], text)


def rewritten(text: str, wanted: dict[str, Any], indent: str) -> str:
    """Change only those entries of a valid text that differ from `wanted`."""
    if not without_comments(text).strip():
        text = f"{text.rstrip()}\n{{}}\n"
    while True:
        bare = without_comments(text)
        changed = _Editor(text, bare, indent).first_change(bare.index("{"), wanted)
        if changed is None:
            return text
        text = changed


class _Editor:
    """Makes one change. The places of all entries are void after it."""

    def __init__(self, text: str, bare: str, indent: str) -> None:
        self._text, self._bare, self._indent = text, bare, indent

    def first_change(self, start: int, wanted: Any) -> str | None:
        value, end = _DECODER.raw_decode(self._bare, start)
        if value == wanted:
            return None
        if type(value) is not type(wanted) or not isinstance(value, dict | list):
            return self._replaced(start, end, self._dumped(wanted, self._margin(start)))
        members = self._members(start)
        if isinstance(value, dict):
            for member in members:
                if member.key not in wanted:
                    return self._removed(member)
                if member.value != wanted[member.key]:
                    return self.first_change(member.value_start, wanted[member.key])
            key = next(key for key in wanted if key not in value)
            return self._appended(start, end, members, f"{self._dumped(key, '')}: ", wanted[key])
        for place, member in enumerate(members):
            if [member.value] != wanted[place : place + 1]:
                if len(members) > len(wanted):
                    return self._removed(member)
                return self.first_change(member.value_start, wanted[place])
        return self._appended(start, end, members, "", wanted[len(members)])

    def _members(self, opening: int) -> list[_Member]:
        members, start = [], self._after_gap(opening + 1)
        while self._bare[start] not in "]}":
            key, value_start = None, start
            if self._bare[opening] == "{":
                key, key_end = _DECODER.raw_decode(self._bare, start)
                value_start = self._after_gap(key_end)
            value, end = _DECODER.raw_decode(self._bare, value_start)
            members.append(_Member(key, value, start, value_start, end))
            start = self._after_gap(end)
        return members

    def _after_gap(self, place: int) -> int:
        gap = _GAP.match(self._bare, place)
        assert gap is not None
        return gap.end()

    def _appended(self, start: int, end: int, members: list[_Member], key: str, value: Any) -> str:
        """Add an entry after the last one, and after any comment that follows that."""
        text, outer = self._text, self._margin(start)
        margin = outer + self._indent
        last = members[-1].end if members else start + 1
        between = text[last : end - 1].rstrip()
        entry = f"{',' if members else ''}{between}\n{margin}{key}{self._dumped(value, margin)}"
        return f"{text[:last]}{entry}\n{outer}{text[end - 1 :]}"

    def _removed(self, member: _Member) -> str:
        """Take out an entry, the white space before it, and one comma."""
        start = len(self._text[: member.start].rstrip())
        after = self._text[member.end :]
        # Whatever follows must not become part of a comment that ends the line before.
        ends_line = self._bare[start - 1] == " " and not after.lstrip(", \t").startswith("\n")
        text = self._replaced(start, member.end, "\n" if ends_line else "")
        following = self._bare.find(",", member.end, self._after_gap(member.end))
        before = len(self._bare[: member.start].rstrip()) - 1
        comma = following + len(text) - len(self._text) if following >= 0 else before
        return text[:comma] + text[comma + 1 :] if text[comma] == "," else text

    def _replaced(self, start: int, end: int, new: str) -> str:
        """Comments within the old text are the user's, and stay."""
        kept = "".join(f"\n{comment}\n" for comment in comments(self._text[start:end]))
        return f"{self._text[:start]}{kept}{new}{self._text[end:]}"

    def _margin(self, place: int) -> str:
        line = self._text[self._text.rfind("\n", 0, place) + 1 : place]
        return line.removesuffix(line.lstrip())

    def _dumped(self, value: Any, margin: str) -> str:
        dumped = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return dumped.replace("\n", f"\n{margin}")
