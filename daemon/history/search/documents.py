"""How a passage is laid out in tantivy. A change here needs a new `words.RULES`."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import tantivy

from agent_hub.daemon.history.packing import hash_name
from agent_hub.daemon.history.search.model import HitKind, WordIndexDamaged, WordIndexFailed

# The field `kind` holds these. tantivy multiplies a score by log2(2 + the value), so that a word
# counts 1, 1.6, 2, 3 and 4 times.
KINDS: dict[HitKind, int] = {"output": 0, "tool": 1, "reply": 2, "prompt": 6, "title": 14}
ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.lowercase())
    .build()
)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # A search that leaves out tool output, which is most of the text, never reads its field.
    for name in ("text", "output"):
        builder.add_text_field(name, tokenizer_name="words")
    for name in ("bundle", "chat", "kind"):
        builder.add_integer_field(name, indexed=True, fast=True)
    for name in ("agent", "project"):
        builder.add_integer_field(name, indexed=True)
    for name in ("passage", "time"):
        builder.add_integer_field(name, fast=True)
    return builder.build()


SCHEMA = _schema()


def name_key(*parts: str) -> int:
    """Give a number for a name. It fits a float, through which tantivy's counts by key pass."""
    return hash_name("/".join(parts)) >> 11


def open_index(folder: Path, *, create: bool = False) -> tantivy.Index:
    with failures(folder, WordIndexFailed if create else WordIndexDamaged):
        if create:
            folder.mkdir(mode=0o700, exist_ok=True)
        index = tantivy.Index(SCHEMA, str(folder)) if create else tantivy.Index.open(str(folder))
        index.config_reader("manual")
        index.register_tokenizer("words", ANALYZER)
        return index


@contextlib.contextmanager
def failures(folder: Path, kind: type[WordIndexFailed] = WordIndexFailed) -> Iterator[None]:
    """tantivy raises ValueError, and at a panic a BaseException that can't be imported."""
    try:
        yield
    except BaseException as error:
        if type(error) is ValueError or isinstance(error, OSError) or _is_panic(error):
            why = os.strerror(errno.ENOSPC) if _is_full(folder) else error
            raise kind(f"Can't use {folder}: {why}") from None
        raise


def _is_full(folder: Path) -> bool:
    """When one of its threads fails, tantivy does not say why."""
    try:
        return shutil.disk_usage(folder).free == 0
    except OSError:
        return False


def _is_panic(error: BaseException) -> bool:
    return type(error).__name__ == "PanicException"
