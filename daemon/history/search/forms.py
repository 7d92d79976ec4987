"""The other forms of an English word, which a ranked search also finds.

The index holds words as they were written, as any other search matches them exactly. So the forms
are made from the query: its stem gets each ending, and those that the stemmer agrees with are kept.
"""

from itertools import product

import tantivy

_STEMMER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)
# What a stem may have lost before the ending, as in "cach-e" and "migr-at-ion".
_JOINTS = ("", "e", "at", "ate")
_ENDINGS = ("", "s", "es", "ed", "ing", "ings", "ion", "ions", "ment", "ments")
_MIN_LETTERS, _MAX_LETTERS = 3, 30


def other_forms(word: str) -> list[str]:
    """`word` is in lower case. Not all that this gives are real words."""
    if not (word.isascii() and word.isalpha() and _MIN_LETTERS <= len(word) <= _MAX_LETTERS):
        return []
    [stem] = _STEMMER.analyze(word)
    # The stem of "retry" is "retri", and that of "stopped" is "stop".
    starts = {word, word.removesuffix("s"), stem, stem + stem[-1], f"{stem.removesuffix('i')}y"}
    made = sorted(set(map("".join, product(starts, _JOINTS, _ENDINGS))) - {word})
    stems = _STEMMER.analyze(" ".join(made))
    return [form for form, its in zip(made, stems, strict=True) if its == stem]
