"""Markdown, code and diffs as HTML for the page.

The text comes from agents and from the files that they read, so nothing in it is trusted: raw HTML
is off, an image becomes a link, and the output has no style attribute for the CSP to refuse.

The daemon never imports this module. `renderer.py` runs it as a child process.
"""

import difflib
import functools
import html
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from agent_hub.watchers.system.child_side import serve

# Longer code is shown without colours: lexers take about a second for 200 kB.
HIGHLIGHT_LIMIT = 60_000

_OUTSIDE = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_ROW_CLASS = {"+": "added", "-": "removed", " ": "same"}


def markdown(text: str) -> str:
    return str(_parser().render(text))


def code(text: str, language: str = "") -> str:
    """`language` is a lexer's name or a file's."""
    lines = _highlight(text.removesuffix("\n").split("\n"), language)
    return '<pre class="code"><code>' + "\n".join(lines) + "</code></pre>"


def diff(text: str, language: str = "", *, numbered: bool = True) -> str:
    """Lay out a unified diff. Text with no hunk, such as a note on a binary file, stays text."""
    hunks = list(_hunks(text))
    if not hunks:
        return code(text)
    if len(text) > HIGHLIGHT_LIMIT:
        language = ""
    rows = []
    for index, (header, lines) in enumerate(hunks):
        start = _HUNK.match(header) if numbered else None
        if start or index:
            rows.append(f'<div class="hunk">{html.escape(header) if start else "⋯"}</div>')
        rows.extend(_rows(lines, language, start))
    return f'<div class="diff code">{"".join(rows)}</div>'


def edit(before: str, after: str, language: str = "") -> str:
    """Show a replacement as a diff, without line numbers, since its place is not known."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="")
    return diff("\n".join(lines), language, numbered=False)


def piece(asked: dict[str, str]) -> str:
    text, language = asked["text"].replace("\r\n", "\n"), asked.get("language", "")
    match asked["kind"]:
        case "markdown":
            return markdown(text)
        case "diff":
            return diff(text, language)
        case "edit":
            return edit(asked.get("before", ""), text, language)
        case _:
            return code(text, language)


def _hunks(text: str) -> Iterator[tuple[str, list[str]]]:
    header, lines = None, list[str]()
    for line in text.removesuffix("\n").split("\n"):
        if line.startswith(("@@", "diff ")):
            if header is not None:
                yield header, lines
            header, lines = (line if line.startswith("@@") else None), []
        else:
            lines.append(line or " ")
    if header is not None:
        yield header, lines


def _rows(lines: list[str], language: str, start: re.Match[str] | None) -> Iterator[str]:
    # Each side is lexed whole, so that a string or a comment keeps its colour across lines.
    old = enumerate(
        _highlight([line[1:] for line in lines if line[0] in " -"], language),
        int(start[1]) if start else 0,
    )
    new = enumerate(
        _highlight([line[1:] for line in lines if line[0] in " +"], language),
        int(start[3]) if start else 0,
    )
    for line in lines:
        sign = line[0]
        if sign not in _ROW_CLASS:
            yield f'<div class="hunk">{html.escape(line)}</div>'
            continue
        left = next(old) if sign != "+" else None
        right = next(new) if sign != "-" else None
        numbers = "".join(f"<i>{side[0] if side else ''}</i>" for side in (left, right) if start)
        shown = (right or left or (0, ""))[1]
        yield f'<div class="{_ROW_CLASS[sign]}">{numbers}<b>{sign}</b><span>{shown}</span></div>'


def _highlight(lines: list[str], language: str) -> list[str]:
    """Give one line of HTML for each line."""
    text = "\n".join(lines)
    # A lexer would turn a lone carriage return into a line's end.
    fit = language and len(text) <= HIGHLIGHT_LIMIT and "\r" not in text
    lexer = _lexer(language) if fit else None
    if lexer is not None:
        from pygments import highlight
        from pygments.formatters.html import HtmlFormatter

        formatter: HtmlFormatter[str] = HtmlFormatter(nowrap=True, classprefix="t-")
        coloured = highlight(text + "\n", lexer, formatter).removesuffix("\n").split("\n")
        if len(coloured) == len(lines):  # a few lexers add or drop lines
            return coloured
    return [html.escape(line) for line in lines]


@functools.lru_cache(maxsize=256)
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        if "." in language or "/" in language:
            return get_lexer_for_filename(PurePath(language).name, stripnl=False)
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"])
    parser.core.ruler.push("fit_the_page", _fit_the_page)
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("code_block", _fence)
    parser.add_render_rule("image", _image)
    return parser


def _fit_the_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"  # below the page's own headings
        elif token.type == "table_open":
            token.attrSet("tabindex", "0")  # a wide table scrolls, also by keyboard
        elif style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        for link in token.children or ():
            if link.type == "link_open":
                link.attrs = dict(_link(str(link.attrs["href"])))


def _link(target: str) -> dict[str, str]:
    """A relative link names a file of the project, and must not lead into the hub's own routes."""
    if _OUTSIDE.match(target):
        return {"href": target, "target": "_blank", "rel": "noopener noreferrer"}
    return {"title": target}


def _fence(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    return code(tokens[index].content, tokens[index].info.strip().partition(" ")[0])


def _image(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    link = _link(str(tokens[index].attrs["src"]))
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in link.items())
    return f"<a{attributes}>[image: {html.escape(tokens[index].content or 'not loaded')}]</a>"


def _render(pieces: list[dict[str, str]]) -> list[str]:
    if not pieces:  # the page says that work is coming, so load what it will need
        markdown("```python\npass\n```")
    return [piece(asked) for asked in pieces]


def main() -> None:
    serve(_render)
