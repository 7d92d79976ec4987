"""What counts as a word: in the index, in a query and in a snippet. A query is never syntax."""

import functools
import re
import unicodedata
from dataclasses import dataclass

from agent_hub.daemon.errors import TooLarge
from agent_hub.daemon.text import printable

# Removing a text from the index takes the very words that were added, so these rules are part of
# its format. Raise the number when `searchable` changes.
RULES = (1, unicodedata.unidata_version)
MAX_QUERY_CHARS = 1000
# Of a longer text, the start and the end are indexed.
MAX_PASSAGE_CHARS = 256 * 1024
_MIN_PREFIX = 3
_BEFORE, _AFTER = 60, 140

# Thai, kana and Han are written without spaces, so each character is indexed as a word.
_UNSPACED = "\u0e01-\u0e30\u3041-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_SPLIT = re.compile(f"[{_UNSPACED}]")
_LETTER = f"[^\\W_{_UNSPACED}]"
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_TERM = re.compile(r'"([^"]*)"|(\S+)')
_WORD = re.compile(r"[^\W_]+")


def shorten(text: str) -> str:
    if len(text) <= MAX_PASSAGE_CHARS:
        return text
    half = MAX_PASSAGE_CHARS // 2
    return f"{text[:half]} … {text[-half:]}"


def searchable(text: str) -> str:
    """Prepare text for FTS5's `ascii` tokenizer, to which all that is not ASCII is a letter."""
    text = text.replace("\0", " ")
    return text if text.isascii() else _NON_ASCII.sub(_searchable_run, text)


@dataclass(frozen=True, slots=True)
class Query:
    """Terms that must all occur. The words of one term must follow each other."""

    terms: tuple[str, ...]
    # The last word may be the start of a longer one.
    prefix: bool = False

    @classmethod
    def parse(cls, text: str) -> "Query":
        if len(text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have {MAX_QUERY_CHARS:,} characters.")
        found = (searchable(quoted or bare) for quoted, bare in _TERM.findall(printable(text)))
        return cls(tuple(dict.fromkeys(term for term in found if _WORD.search(term))))

    def widened(self) -> "Query | None":
        """Give the query to try when this one finds nothing, as while the user still types."""
        long_enough = self.terms and len(_WORD.findall(self.terms[-1])[-1]) >= _MIN_PREFIX
        return Query(self.terms, prefix=True) if long_enough else None

    def expression(self) -> str:
        """Say it in FTS5's syntax, in which anything between quotes is plain text."""
        phrases = " ".join('"' + term.replace('"', " ") + '"' for term in self.terms)
        return phrases + "*" * self.prefix

    def pattern(self) -> re.Pattern[str]:
        """Match, in folded text, about what FTS5 matches."""
        options = []
        for term in self.terms:
            words = _WORD.findall(_fold(term))
            start = "" if _SPLIT.match(words[0]) else f"(?<!{_LETTER}.)"
            end = "" if _SPLIT.match(words[-1]) else f"(?!{_LETTER})"
            if self.prefix and term is self.terms[-1]:
                end = f"{_LETTER}*"
            # With a letter first, `re` skips ahead to it; a look-behind first is ten times slower.
            rest = r"[\W_]{0,20}".join(map(re.escape, [words[0][1:], *words[1:]]))
            options.append(re.escape(words[0][0]) + start + rest + end)
        return re.compile("|".join(options))


def snippet(text: str, pattern: re.Pattern[str]) -> tuple[str, list[tuple[int, int]]]:
    """Give one printable line around the first match, and where the matches lie in it."""
    first = pattern.search(_fold(text))
    at = first.start() if first else 0
    start, stop = max(at - _BEFORE, 0), at + _AFTER
    if start and (space := text.find(" ", start, at)) >= 0:
        start = space
    line = printable(" ".join(text[start:stop].split()))
    line = "…" * (start > 0) + line + "…" * (stop < len(text))
    return line, [match.span() for match in pattern.finditer(_fold(line))]


def _fold(text: str) -> str:
    """Drop case and accents, and keep every character in its place."""
    return (text if text.isascii() else _NON_ASCII.sub(_folded_run, text)).lower()


def _folded_run(match: re.Match[str]) -> str:
    return "".join(map(_folded, match[0]))


def _searchable_run(match: re.Match[str]) -> str:
    return "".join(map(_searchable, match[0]))


@functools.lru_cache(maxsize=4096)
def _folded(character: str) -> str:
    base = unicodedata.normalize("NFD", character)[0]
    return base if base.isascii() else character.casefold()[0]


@functools.lru_cache(maxsize=4096)
def _searchable(character: str) -> str:
    if _SPLIT.match(character):
        return f" {character} "
    if "\u0300" <= character <= "\u036f":
        return ""  # an accent that is written apart from its letter
    return _folded(character) if unicodedata.category(character)[0] in "LNM" else " "
