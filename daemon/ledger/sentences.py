"""Where an answer's sentences end, and which parts of it are code."""

import re
from bisect import bisect_right
from collections import defaultdict, deque

_BACKTICKS = re.compile("`+")
_LIST_NUMBER = re.compile(r"\s*\d{1,3}[.)]\s*")
# Scripts that put no space after a sentence.
_WIDE_STOPS = "。！？"
# sentencex 1.0 panics on a space of several bytes between a capital and a full stop.
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]")


def code_spans(text: str) -> list[tuple[int, int]]:
    """Return each stretch between two equally long runs of backticks, as Markdown pairs them."""
    runs = [run.span() for run in _BACKTICKS.finditer(text)]
    by_length: defaultdict[int, deque[tuple[int, int]]] = defaultdict(deque)
    for start, end in runs:
        by_length[end - start].append((start, end))
    spans: list[tuple[int, int]] = []
    for start, end in runs:
        later = by_length[end - start]
        later.popleft()
        if later and (not spans or start >= spans[-1][1]):
            spans.append((start, later[0][1]))
    return spans


def is_inside(position: int, spans: list[tuple[int, int]]) -> bool:
    index = bisect_right(spans, (position, 0)) - 1
    return index >= 0 and position < spans[index][1]


def sentences(text: str) -> list[str]:
    """Split text into sentences. Only the white space between them is dropped.

    The library proposes the cuts. It is made for prose, so a cut is passed over where it would
    part code (`os.Path`, anything in backticks) or a list's number from its item.
    """
    import sentencex  # imported here to keep an idle daemon small

    code, plain = code_spans(text), _WIDE_SPACE.sub(" ", text)
    found: list[str] = []
    start = searched = 0
    for proposal in filter(None, map(str.strip, sentencex.segment("en", plain))):
        at = plain.find(proposal, searched)
        if at < 0:
            continue
        end = searched = at + len(proposal)
        spaced = text[end : end + 1].isspace() or proposal[-1] in _WIDE_STOPS
        if spaced and not is_inside(end, code) and not _LIST_NUMBER.fullmatch(text, start, end):
            found.append(text[start:end].strip())
            start = end
    if rest := text[start:].strip():
        found.append(rest)
    return found
