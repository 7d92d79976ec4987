"""Printing for people and for programs. Agents' text never reaches the terminal unfiltered."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

import click

from agent_hub.daemon.text import one_line, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(data: object) -> None:
    """Print one line of JSON, in ASCII, so that no control character gets through."""
    click.echo(json.dumps(data))


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    colours: Mapping[str, str] | None = None,
) -> None:
    """Print aligned columns, the last cut to the terminal's width. None shows as a dash.

    `colours` maps a cell's text to its colour. rich would triple the time that `status` takes.
    """
    import shutil

    cells = [["-" if cell is None else one_line(str(cell), 500) for cell in row] for row in rows]
    table = [list(headers), *cells]
    widths = [max(_width(row[column]) for row in table) for column in range(len(headers) - 1)]
    room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths)
    for number, row in enumerate(table):
        last = one_line(row[-1], max(room, 20)) if sys.stdout.isatty() else row[-1]
        padded = [
            click.style(cell, fg=(colours or {}).get(cell)) + " " * (width - _width(cell))
            for cell, width in zip(row, widths, strict=False)
        ]
        line = "  ".join([*padded, last]).rstrip()
        click.echo(line if number else click.style(click.unstyle(line), bold=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    import unicodedata

    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)
