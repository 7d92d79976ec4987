"""Cutting a Markdown file at its headings, and finding what it points to."""

import functools
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.graph.model import TASK_ID, Document, Section

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

# About 500 tokens. A longer section is cut, so that a hit never floods an agent's context.
MAX_SECTION_CHARACTERS = 2000
MAX_LINKS = 500
_FRONTMATTER = re.compile(r"---[ \t]*\n.*?^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\]\(<([^<>\n]{1,300})>|(?:\]\(|^\[[^\]\n]{1,200}\]: +)([^\s()]{1,300})", re.M)
_CODE = re.compile(r"`([^`\s]{1,300})`")


def parse(path: str, text: str) -> tuple[Document, list[Section]]:
    return _cut(path, text, list(_headings(text)))


def parse_as_plain_text(path: str, text: str) -> tuple[Document, list[Section]]:
    return _cut(path, text, [])


def _cut(
    path: str, text: str, headings: list[tuple[int, int, str]]
) -> tuple[Document, list[Section]]:
    lines = text.split("\n")
    trail: list[tuple[int, str]] = []
    starts = [(0, "")]
    for line, level, title in headings:
        trail = [*(above for above in trail if above[0] < level), (level, title)]
        starts.append((line, " > ".join(title for _, title in trail)))
    ends = [line for line, _ in starts[1:]] + [len(lines)]
    sections = [
        Section(heading_path, start + offset + 1, content)
        for (start, heading_path), end in zip(starts, ends, strict=True)
        for offset, content in _parts("\n".join(lines[start:end]))
    ]
    links = tuple(dict.fromkeys(_links(path, text)))[:MAX_LINKS]
    return Document(path, headings[0][2] if headings else None, links), sections


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # kept out of an idle daemon's memory

    parser = MarkdownIt("commonmark").disable("inline")
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.at("blockquote", _skip_quoted_line, {"alt": interrupts})
    return parser


def _skip_quoted_line(state: "StateBlock", line: int, _end: int, silent: bool) -> bool:
    """Pass over one line of a quotation, whose headings are not the document's.

    The library's own rule reads ahead to the next blank line for each quotation, which takes
    quadratic time in a file where quoted and plain lines alternate.
    """
    start = state.bMarks[line] + state.tShift[line]
    quoted = not state.is_code_block(line) and state.src.startswith(">", start)
    if quoted and not silent:
        state.line = line + 1
    return quoted


def _headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each heading's line (from 0), level and title."""
    if frontmatter := _FRONTMATTER.match(text):  # its closing `---` would underline a heading
        text = "\n" * frontmatter[0].count("\n") + text[frontmatter.end() :]
    tokens = _parser().parse(text)
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield token.map[0], int(token.tag[1]), one_line(tokens[number + 1].content)


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Cut text at the last paragraph, line or word that fits. Yields each part's line too."""
    start, line = 0, 0
    while start < len(text):
        end = start + MAX_SECTION_CHARACTERS
        if end < len(text):
            earliest = end - MAX_SECTION_CHARACTERS // 2
            cuts = (text.rfind(gap, earliest, end) for gap in ("\n\n", "\n", " "))
            end = next((cut for cut in cuts if cut > 0), end)
        part = text[start:end]
        if part.strip():
            yield line + len(part) - len(part.lstrip("\n")), part.lstrip("\n").rstrip()
        start, line = end, line + part.count("\n")


def _links(path: str, text: str) -> Iterator[str]:
    """Yield whatever may be a task or a file. The graph keeps those that exist."""
    folder = posixpath.dirname(path)
    for bracketed, bare in _LINK.findall(text):
        target = unquote((bracketed or bare).partition("#")[0])
        if target and "://" not in target:
            yield posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
    yield from TASK_ID.findall(text)
    for code in _CODE.findall(text):
        if "." in code or "/" in code:
            yield posixpath.normpath(code)
