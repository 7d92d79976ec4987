"""Printing for people and for programs. Agents' text never reaches the terminal unfiltered."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TextIO

from agent_hub.daemon.core.text import one_line, printable

_STYLES = {"bold": 1, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
_FAINT = 2


def print_json(data: object) -> None:
    """Print one line of JSON, in ASCII, so that no control character gets through."""
    print(json.dumps(data), flush=True)


def say(text: str = "", *, err: bool = False) -> None:
    _write(printable(text), sys.stderr if err else sys.stdout)


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    colours: Mapping[str, str] | None = None,
    greyed: Collection[int] = (),
    right: Collection[str] = (),
) -> None:
    """Print aligned columns, the last cut to the terminal's width. None shows as a dash.

    `colours` maps a cell's text to its colour, and `greyed` counts rows from 0. rich would triple
    the time that `status` takes.
    """
    cells = [["-" if cell is None else one_line(str(cell), 500) for cell in row] for row in rows]
    table = [list(headers), *cells]
    for column in (n for n, header in enumerate(headers) if header in right):
        width = max(len(row[column]) for row in table)
        for row in table:
            row[column] = row[column].rjust(width)
    widths = [max(_width(row[column]) for row in table) for column in range(len(headers) - 1)]
    columns = (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else None
    for number, row in enumerate(table):
        last = row[-1]
        if columns and headers[-1] not in right:
            last = one_line(last, max(columns - sum(widths) - 2 * len(widths), 20))
        styled = columns and not os.environ.get("NO_COLOR")
        parts = []
        for cell, width in zip([*row[:-1], last], [*widths, 0], strict=True):
            style = _STYLES.get((colours or {}).get(cell, "") if number else "bold")
            style = _FAINT if number - 1 in greyed else style
            shown = f"\x1b[{style}m{cell}\x1b[0m" if styled and style else cell
            parts.append(shown + " " * (width - _width(cell)))
        _write("  ".join(parts).rstrip(), sys.stdout)


def _write(line: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    import unicodedata

    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)
