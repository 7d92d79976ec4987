"""The text under a task's Work Log heading, split into entries as people and editors write it."""

import re
from dataclasses import dataclass

DATED = re.compile(r"^[-*+][ \xa0](\d{4}-\d\d-\d\d)[ \xa0]\[([^\]\n]{0,200})\]: ?", re.MULTILINE)
_BULLET = re.compile(r"[-*+][ \xa0]")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")
# A line that Markdown never takes for the rest of the line above.
_BLOCK_START = re.compile(r"#{1,6}\s|>|<!--|\*\*|---|```|~~~|\||\d{1,9}[.)] ")


@dataclass(slots=True)
class LogItem:
    """A bullet with the lines that continue it, or a block of other text between bullets."""

    lines: list[str]
    end: int
    bullet: bool

    @property
    def dated(self) -> re.Match[str] | None:
        return DATED.match(self.lines[0]) if self.bullet else None

    @property
    def text(self) -> str:
        """The words without bullet, date and author. Lines that were only wrapped are joined."""
        mark = self.dated or _BULLET.match(self.lines[0])
        parts = [self.lines[0][mark.end() if mark else 0 :].strip()]
        for line in map(str.strip, self.lines[1:]):
            parts += ["\n" if _BULLET.match(line) or not self.bullet else " ", line]
        return "".join(parts).strip()


def split(text: str) -> list[LogItem]:
    """List the items of a log. What follows its last list is not a part of it, and is left out."""
    items = _blocks(text)
    bullets = [index for index, item in enumerate(items) if item.bullet]
    if not bullets:
        return []
    end = next((index for index in reversed(bullets) if items[index].dated), bullets[0])
    while end < len(items) and items[end].bullet:
        end += 1
    return items[:end]


def fence_after(fence: str | None, line: str) -> str | None:
    """Return the code fence that is open after a line, given the one that was open before it."""
    mark = _FENCE.match(line)
    if mark is None:
        return fence
    if fence is None:
        return None if mark[1][0] == "`" and "`" in mark[2] else mark[1]
    return None if mark[1].startswith(fence) and not mark[2].strip() else fence


def _blocks(text: str) -> list[LogItem]:
    items: list[LogItem] = []
    fence, end, after_gap = None, -1, True
    for line in text.split("\n"):
        end += len(line) + 1
        if not line.strip():
            after_gap = True
            continue
        bullet = fence is None and bool(_BULLET.match(line))
        wrapped = not (after_gap or bullet or _BLOCK_START.match(line))
        indented = line[0] in " \t"
        if items and (fence or wrapped or indented):
            items[-1].lines.append(line)
            items[-1].end = end
        else:
            items.append(LogItem([line.lstrip()], end, bullet or indented))
        fence, after_gap = fence_after(fence, line), False
    return items
