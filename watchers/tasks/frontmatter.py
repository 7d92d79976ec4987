"""A task's YAML frontmatter: read with the place of each value, and edited in place.

Every scalar is text, so `title: no` and `epic: 1.10` mean what they say. An edit replaces only the
characters of the value that changes; comments, order, quoting and unknown keys stay byte for byte.

ruamel.yaml takes over a millisecond a task. So frontmatter made only of the flat lines that the
hub itself writes is read by one regular expression, and a property test checks that both agree.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agent_hub.daemon.board.ports import Value
from agent_hub.daemon.core.text import scrub
from agent_hub.watchers.tasks import unquoted

if TYPE_CHECKING:
    from ruamel.yaml.events import Event

MAX_CHARACTERS = 32_768
MAX_DEPTH = 16
# Aliases count as all that they stand for, which is what stops a YAML bomb.
MAX_VALUES = 2000

_NULLS = ("", "~", "null", "Null", "NULL")
_ESCAPED = r'\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"\\'
_ESCAPE = re.compile(f"[{_ESCAPED}]")
_SCALAR = rf'"(?:[^{_ESCAPED}]|\\["\\])*+"|\w[\w./-]*+(?: \w[\w./-]*+)*+'
_FLAT_ITEM = re.compile(_SCALAR)
_FLAT_LINE = re.compile(
    rf"([a-z_]{{1,100}}):(?: ({_SCALAR}|\[(?:(?:{_SCALAR})(?:, (?:{_SCALAR})){{0,50}})?\]))?\n"
)
# What every YAML version reads as text, and the dates and appetites that coding-os leaves bare.
_BARE = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*|[0-9]+(?:m|h|d|w|cy)")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DATE_KEYS = ("created", "started", "completed")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_RESERVED = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))

Span = tuple[int, int]


class Malformed(Exception):
    """Frontmatter that can't be used. `line` counts from its own first line."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class KeyEntry:
    """One top-level key. `span` runs from just after its colon to the end of its value."""

    key: str
    value: Any
    line: int
    span: Span
    # Where the scalars in it stand. A `#` anywhere else in the span starts a comment.
    scalars: tuple[Span, ...] = ()


def key_name(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def parse(text: str) -> dict[str, KeyEntry]:
    """Map each key, as `key_name` spells it, to its entry. Raises Malformed."""
    if len(text) > MAX_CHARACTERS:
        raise Malformed(
            f"the YAML has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}"
        )
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise Malformed("git left a merge conflict here", line)
    found = parse_flat(text)
    entries: dict[str, KeyEntry] = {}
    for entry in parse_yaml(text) if found is None else found:
        if entries.setdefault(key_name(entry.key), entry) is not entry:
            raise Malformed(f"the key `{entry.key[:80]}` is there twice", entry.line)
    return entries


def parse_flat(text: str) -> list[KeyEntry] | None:
    """Read plain `key: value` lines. None means that the text needs a real YAML parser."""
    entries: list[KeyEntry] = []
    position = 0
    while position < len(text):
        line = _FLAT_LINE.match(text, position)
        if line is None or len(entries) > 30:  # so that it stays within MAX_VALUES
            return None
        written, position = line[2] or "", line.end()
        value: Any = _flat_scalar(written)
        if written.startswith("["):
            value = [_flat_scalar(item) for item in _FLAT_ITEM.findall(written)]
        span = (line.end(1) + 1, position - 1)
        entries.append(KeyEntry(line[1], value, len(entries) + 1, span, (span,)))
    return entries


def _flat_scalar(written: str) -> str | None:
    if written.startswith('"'):
        return re.sub(r"\\(.)", r"\1", written[1:-1]) if "\\" in written else written[1:-1]
    return None if written in _NULLS else written


def parse_yaml(text: str) -> list[KeyEntry]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    masked = unquoted.mask(text)
    try:
        events = YAML(typ="safe", pure=True).parse(masked)
        return _ValueBuilder(masked, events, masked=masked != text).entries()
    except MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed far below the line that has the mistake.
        unclosed = re.search("quoted|flow|simple key", error.context or "")
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        message = ": ".join(part for part in (error.context, error.problem) if part)
        raise Malformed(message, mark.line + 1 if mark else 1) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        # The last three are how ruamel.yaml 0.19 refuses `"\U00110000"` and `%YAML 1.7`.
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise Malformed(str(error).partition("\n")[0], line) from None


class _ValueBuilder:
    """Builds values from the parser's events, and stops as soon as a limit is passed."""

    def __init__(self, text: str, events: Iterator["Event"], *, masked: bool) -> None:
        self._text, self._events, self._masked = text, events, masked
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._count = self._end = self._deepest = 0
        self._scalars: list[Span] = []

    def entries(self) -> list[KeyEntry]:
        self._next()
        if self._next()[0] == "StreamEnd":
            return []
        kind, event = self._next()
        if kind != "MappingStart":
            raise Malformed("the YAML must be `key: value` lines", event.start_mark.line + 1)
        entries = []
        while (step := self._next())[0] != "MappingEnd":
            key, line = self._key(*step), step[1].start_mark.line + 1
            start = self._end = self._text.find(":", self._end) + 1
            self._scalars = []
            value = self._value(*self._next(), depth=1)
            entries.append(KeyEntry(key, value, line, (start, self._end), tuple(self._scalars)))
        self._next()
        if (step := self._next())[0] != "StreamEnd":
            raise Malformed("a second YAML document starts here", step[1].start_mark.line + 1)
        return entries

    def _next(self) -> tuple[str, Any]:
        event = next(self._events)
        return type(event).__name__.removesuffix("Event"), event

    def _key(self, kind: str, event: Any) -> str:
        if kind != "Scalar":
            raise Malformed("a key must be plain text", event.start_mark.line + 1)
        return self._value(kind, event, depth=1) or ""

    def _value(self, kind: str, event: Any, depth: int) -> Any:
        line, before, deepest = event.start_mark.line + 1, self._count, self._deepest
        value: Any = None
        size, height = 1, 0
        if kind == "Alias":
            if event.anchor not in self._anchors:
                raise Malformed(f"the alias *{event.anchor[:80]} names no finished anchor", line)
            value, size, height = self._anchors[event.anchor]
            self._end = event.end_mark.index
        self._count, self._deepest = self._count + size, depth + height
        if self._count > MAX_VALUES:
            raise Malformed(f"it has over {MAX_VALUES:,} values, with its aliases expanded", line)
        if self._deepest > MAX_DEPTH:
            raise Malformed(f"it is nested more than {MAX_DEPTH} deep", line)
        if kind == "Scalar":
            value = self._scalar(event)
        elif kind != "Alias":
            value = self._collection(kind, event, depth)
        if event.anchor and kind != "Alias":
            self._anchors[event.anchor] = (value, self._count - before, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _scalar(self, event: Any) -> str | None:
        self._count += len(event.value) // 100  # or aliases could repeat one long text cheaply
        start = event.start_mark.index
        if written := self._text[start : event.end_mark.index].rstrip(" \t\n"):
            self._end = start + len(written)
            self._scalars.append((start, self._end))
        if not event.style and event.value in _NULLS:
            return None
        # JSON's way to escape an emoji is a pair of surrogates.
        joined = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return str(scrub(unquoted.unmask(joined) if self._masked else joined))

    def _collection(self, kind: str, event: Any, depth: int) -> list[Any] | dict[str, Any]:
        items: list[Any] = []
        pairs: dict[str, Any] = {}
        while not (step := self._next())[0].endswith("End"):
            if kind == "SequenceStart":
                self._end = step[1].start_mark.index  # an empty item has only its dash
                items.append(self._value(*step, depth=depth + 1))
            else:
                key = self._key(*step)
                pairs[key] = self._value(*self._next(), depth=depth + 1)
        if event.flow_style:
            self._end = step[1].end_mark.index
        return items if kind == "SequenceStart" else pairs


def spell(value: Value, key: str = "") -> str:
    """Write a value on one line, so that any YAML parser reads the same text back."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    bare = (_DATE if key in _DATE_KEYS else _BARE).fullmatch(value)
    if bare and key != "title" and value.lower() not in _RESERVED:
        return value
    return '"' + _ESCAPE.sub(_escape, value) + '"'


def _escape(found: re.Match[str]) -> str:
    return "\\" + found[0] if found[0] in '"\\' else f"\\u{ord(found[0]):04x}"


def edit(text: str, changes: Mapping[str, Value]) -> str:
    """Set keys. The caller reads the result back, as exotic YAML may defeat an edit in place."""
    entries = parse(text)
    present = sorted((key for key in changes if key in entries), key=lambda k: entries[k].span)
    for key in reversed(present):
        text = _replace(text, entries[key], changes[key], key)
    lines = [f"{key}: {spell(changes[key], key)}" for key in changes if key not in entries]
    first = re.search(r"^( *)([^\s#])", text, re.MULTILINE)
    if first and first[2] == "{":
        return text[: first.end()] + "".join(f"{line}, " for line in lines) + text[first.end() :]
    return text + "".join(f"{first[1] if first else ''}{line}\n" for line in lines)


def _replace(text: str, entry: KeyEntry, value: Value, key: str) -> str:
    start, end = entry.span
    line_end = text.index("\n", end)
    if isinstance(value, list) and value and (block := _block_list(text, entry, value)):
        return text[:start] + block + text[line_end:]
    edges = [start, *(edge for span in entry.scalars for edge in span), end]
    gaps = "\n".join(text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True))
    comments = "".join(f"\n{comment}" for comment in re.findall("#.*", gaps))
    return f"{text[:start]} {spell(value, key)}{text[end:line_end]}{comments}{text[line_end:]}"


def _block_list(text: str, entry: KeyEntry, items: list[str]) -> str | None:
    """Rewrite a list that has one `- item` a line. Each item that stays keeps its comments."""
    start, end = entry.span
    head, *lines = text[start : text.index("\n", end)].split("\n")
    rows = [line for line in lines if line.split()[:1] == ["-"]]
    if not rows or not isinstance(entry.value, list) or len(rows) != len(entry.value):
        return None
    unused, olds = [], iter(entry.value)
    above: list[str] = []
    for line in lines:
        if line in rows:
            unused.append((next(olds), above, line))
            above = []
        elif line.strip() and not line.lstrip().startswith("#"):
            return None
        else:
            above.append(line)
    written = [head]
    for item in items:
        if old := next((old for old in unused if old[0] == item), None):
            unused.remove(old)
            written += [*old[1], old[2]]
        else:
            written.append(f"{rows[0].partition('-')[0]}- {spell(item)}")
    return "\n".join([*written, *(line for _, comments, _ in unused for line in comments)])
