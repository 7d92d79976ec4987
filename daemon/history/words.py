"""What counts as a word: in the index, in a query and in a snippet. A query is never syntax."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_hub.daemon.core.errors import TooLarge
from agent_hub.daemon.core.text import printable

# These rules are part of the word index's format. Raise the number when `indexable` changes.
RULES = (3, unicodedata.unidata_version)
MAX_QUERY_CHARS = 1000
# Of a longer text, the start and the end are indexed.
MAX_PASSAGE_CHARS = 256 * 1024
# Of a tool's output, as much is indexed as a chat shows.
MAX_OUTPUT_CHARS = 50_000
# A longer start of a word would make too large a pattern for tantivy.
_MIN_PREFIX, _MAX_PREFIX = 3, 100
_BEFORE, _AFTER = 60, 140

# These scripts put no space between words, or in Korean between a noun and its particle. So each
# of their characters is indexed as a word.
_UNSPACED = re.compile(
    "["
    "\u0e00-\u0eff"  # Thai and Lao
    "\u1000-\u109f\u1780-\u17ff"  # Burmese and Khmer
    "\u3005-\u3007\u3041-\u30ff\uff66-\uff9f"  # kana, and the marks that repeat a character
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\uac00-\ud7a3"  # Hangul
    "]"
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII, _FEW_CHARACTERS = bytes(range(128)), 12
_TERM = re.compile(r'"([^"]*)"|(\S+)')
# In text that `searchable` has prepared, this is a word.
_WORD = re.compile(r"[0-9A-Za-z\x80-\U0010ffff]+")

Span = tuple[int, int]


def shorten(text: str) -> str:
    if len(text) <= MAX_PASSAGE_CHARS:
        return text
    half = MAX_PASSAGE_CHARS // 2
    return f"{text[:half]} … {text[-half:]}"


def searchable(text: str) -> str:
    """Fold what is not ASCII, and leave of it only the parts of words."""
    text = text.replace("\0", " ")
    return text if text.isascii() else _NON_ASCII.sub(_searchable_run, _composed(text))


def indexable(text: str) -> str:
    """Prepare text for tantivy's simple tokenizer, which cuts at all but letters and digits."""
    if text.isascii():
        return text
    text = _composed(text)
    odd = set(text.encode().translate(None, _ASCII).decode())
    if len(odd) > _FEW_CHARACTERS:
        return _NON_ASCII.sub(_indexable_run, text)
    # Most text has a few such characters, and replacing each is far quicker than a pattern.
    for character in sorted(odd):
        text = text.replace(character, _indexable(character))
    return text


@dataclass(frozen=True, slots=True)
class Query:
    """Terms that must all occur. The words of one term must follow each other."""

    terms: tuple[str, ...]
    # The last word may be the start of a longer one.
    prefix: bool = False
    # The terms that stood between quotes. A ranked search takes no other form for them.
    quoted: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "Query":
        if len(text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have {MAX_QUERY_CHARS:,} characters.")
        parts = _TERM.findall(printable(text))
        found = (searchable(quoted or bare) for quoted, bare in parts)
        terms = tuple(dict.fromkeys(term for term in found if _WORD.search(term)))
        return cls(terms, quoted=frozenset(searchable(quoted) for quoted, _ in parts))

    def widened(self) -> "Query | None":
        """Give the query to try when this one finds nothing, as while the user still types."""
        length = len(_WORD.findall(self.terms[-1])[-1]) if self.terms else 0
        return replace(self, prefix=True) if _MIN_PREFIX <= length <= _MAX_PREFIX else None

    def snippet(self, text: str) -> tuple[str, list[Span]]:
        """Give one printable line around the first match, and where the matches lie in it."""
        text = _composed(text)
        firsts = (next(spans, None) for spans in self._spans(_fold(text)))
        at = min((span[0] for span in firsts if span), default=0)
        start, stop = max(at - _BEFORE, 0), at + _AFTER
        if start and (space := text.find(" ", start, at)) >= 0:
            start = space
        line = " ".join(text[start:stop].split())
        line = line if line.isprintable() else printable(line)
        marks: list[Span] = []
        for low, high in sorted(span for spans in self._spans(_fold(line)) for span in spans):
            if not marks or low + (start > 0) >= marks[-1][1]:
                marks.append((low + (start > 0), high + (start > 0)))
        return "…" * (start > 0) + line + "…" * (stop < len(text)), marks

    def _spans(self, folded: str) -> Iterator[Iterator[Span]]:
        for term in self.terms:
            yield _occurrences(folded, _words(term), self.prefix and term is self.terms[-1])


@functools.lru_cache(maxsize=64)
def _words(term: str) -> list[str]:
    return _WORD.findall(term.lower())


def _occurrences(text: str, words: list[str], prefix: bool) -> Iterator[Span]:
    """Find about what the index finds. Compiling a pattern would take longer than the search."""
    start = -1
    while (start := text.find(words[0], start + 1)) >= 0:
        if _joined(text, start):
            continue
        stop = start + len(words[0])
        for word in words[1:]:
            while stop < len(text) and not _is_word_part(text[stop]):
                stop += 1
            if not text.startswith(word, stop):
                break
            stop += len(word)
        else:
            while prefix and _joined(text, stop):
                stop += 1
            if not _joined(text, stop):
                yield start, stop


def _joined(text: str, at: int) -> bool:
    """Tell whether a word runs across this place."""
    pair = text[at - 1 : at + 1] if 0 < at < len(text) else ""
    return bool(pair) and all(map(_is_word_part, pair)) and not _UNSPACED.search(pair)


def _is_word_part(character: str) -> bool:
    """Marks count, as Thai and Hindi write vowels with them."""
    return unicodedata.category(character)[0] in "LNM"


def _composed(text: str) -> str:
    """Join letters that are stored in parts, as they are in file names from macOS."""
    return unicodedata.normalize("NFC", text)


def _fold(text: str) -> str:
    """Drop case and accents, and keep every character in its place."""
    return (text if text.isascii() else _NON_ASCII.sub(_folded_run, text)).lower()


def _folded_run(match: re.Match[str]) -> str:
    return "".join(map(_folded, match[0]))


def _searchable_run(match: re.Match[str]) -> str:
    return "".join(map(_searchable, match[0]))


def _indexable_run(match: re.Match[str]) -> str:
    return "".join(map(_indexable, match[0]))


@functools.lru_cache(maxsize=4096)
def _indexable(character: str) -> str:
    """Spell a mark as a letter and a number, as the tokenizer would cut the word at it."""
    return "".join(
        each if each == " " or each.isalnum() else f"ǂ{ord(each):x}"
        for each in _searchable(character)
    )


@functools.lru_cache(maxsize=4096)
def _folded(character: str) -> str:
    folded = character.casefold()[0]
    base = unicodedata.normalize("NFD", folded)[0]
    return base if base.isascii() else folded


@functools.lru_cache(maxsize=4096)
def _searchable(character: str) -> str:
    if not _is_word_part(character):
        return " "
    if _UNSPACED.match(character):
        return f" {character} "
    if "\u0300" <= character <= "\u036f":
        return ""  # an accent that is written apart from its letter
    return _folded(character)
