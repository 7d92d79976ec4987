"""Keeping the search index of a checkout's Markdown as new as its files.

Nothing is watched. Each question first compares the files' stamps with the index, so an answer is
never stale and an idle project costs nothing. These calls block, and run in `child.py`.
"""

import contextlib
import functools
import hashlib
import os
import stat
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agent_hub.daemon.core.errors import HubError, NotFound
from agent_hub.daemon.core.text import printable, scrub
from agent_hub.daemon.graph.doc_index import DocIndex, use_index
from agent_hub.daemon.graph.model import DocHits, Document, Section, is_markdown, source_type
from agent_hub.watchers.docs.markdown import parse, parse_as_plain_text
from agent_hub.watchers.docs.messages import SLOW_FILE, Contents
from agent_hub.watchers.git.reading import GitRefused, git_fields
from agent_hub.watchers.system.files import read_text

MAX_DOCUMENTS = 20_000
MAX_DOCUMENT_BYTES = 2 * 1024 * 1024
MAX_FOLDERS = 20_000
_MAX_SKIPS_SHOWN = 20
_UNUSED_SECONDS = 30 * 86_400
# File times move in ticks, so a second write within one tick would leave the stamp as it was.
_TICK_SECONDS = 0.05
# A first indexing that is killed at its deadline keeps all but this much of its work.
_COMMIT_SECONDS = 2.0
# It ends the stamp of a file that is indexed as plain text.
_PLAIN_MARK = " plain"
_VENDORED = frozenset({"node_modules", "venv", "site-packages", "__pycache__"})
_T = TypeVar("_T")


Parse = Callable[[str, str], tuple[Document, list[Section]]]


class TooSlowToParse(Exception):
    """A `Parse` function gave up on a file, which is then indexed as plain text."""


class DocLibrary:
    def __init__(self, folder: Path, parse: Parse = parse) -> None:
        """`folder` holds one index for each checkout."""
        self._folder, self._parse = folder, parse
        self._turn = threading.Lock()
        self._committed_at = time.monotonic()
        # The files that the last call found to be indexed as plain text.
        self.slow_files: list[str] = []

    def search(
        self, root: str, query: str, limit: int, kind: str | None, *, board: str | None = None
    ) -> DocHits:
        """`board` is the checkout that has the tasks. A worktree has only old copies of them."""

        def ask(index: DocIndex) -> DocHits:
            files, skipped = functools.cache(_files), []
            for each, folder in (("doc", root), ("task", board or root)):
                if kind in (None, each):
                    skipped += self._refresh(index, folder, files(folder), each)
            hits = index.search(query, limit, kind)
            return DocHits(root=root, hits=hits, skipped=skipped[:_MAX_SKIPS_SHOWN])

        if not os.path.isdir(root):
            raise NotFound(f"{root} is no longer there.")
        return self._with_index(root, ask)

    def contents(self, root: str) -> Contents:
        def ask(index: DocIndex) -> Contents:
            self._refresh(index, root, files := _files(root), "doc")
            return Contents(frozenset(files), index.documents())

        return self._with_index(root, ask)

    def _with_index(self, root: str, ask: Callable[[DocIndex], _T]) -> _T:
        path = self._folder / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.db"
        with self._turn:
            self.slow_files = []
            with contextlib.suppress(OSError):  # the index says so if it can't be written
                self._folder.mkdir(mode=0o700, exist_ok=True)
                path.touch(mode=0o600)
                self._drop_unused()
            return use_index(path, ask)

    def _drop_unused(self) -> None:
        """Worktrees come and go, and their indexes would pile up."""
        for index in self._folder.iterdir():
            if index.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                index.unlink()

    def _refresh(self, index: DocIndex, root: str, files: list[str], kind: str) -> list[str]:
        """Index what changed among the files of this kind. Returns what was left out, and why."""
        paths = sorted(f for f in files if is_markdown(f) and source_type(f) == kind)
        skipped = []
        if len(paths) > MAX_DOCUMENTS:
            skipped.append(
                f"Only the first {MAX_DOCUMENTS:,} of {len(paths):,} {kind}s are searched."
            )
        gone, root = index.stamps(kind), os.path.realpath(root)
        is_linked = functools.cache(lambda folder: os.path.realpath(folder) != folder)
        for path in paths[:MAX_DOCUMENTS]:
            try:
                status = os.lstat(file := os.path.join(root, path))
                if not stat.S_ISREG(status.st_mode) or is_linked(os.path.dirname(file)):
                    continue  # a link may lead out of the project
                stamp = gone.get(path, "")
                if stamp.removesuffix(_PLAIN_MARK) != _stamp(status):
                    stamp = self._index_file(index, path, file, status)
                if stamp.endswith(_PLAIN_MARK):
                    self.slow_files.append(file)
                    skipped.append(printable(f"{path}: {SLOW_FILE}"))
                gone.pop(path, None)
            except (FileNotFoundError, NotADirectoryError):
                continue  # it was deleted, and git does not know yet
            except (OSError, HubError) as error:
                skipped.append(printable(f"{path}: {getattr(error, 'strerror', error)}"))
        for path in gone:
            index.remove(path)
        return skipped

    def _index_file(self, index: DocIndex, path: str, file: str, status: os.stat_result) -> str:
        """Put a file into the index, and return the stamp that is stored with it."""
        stamp = _stamp(status) if time.time() - status.st_ctime > _TICK_SECONDS else ""
        text = read_text(file, MAX_DOCUMENT_BYTES)
        try:
            document, sections = self._parse(path, text)
        except TooSlowToParse:
            document, sections = parse_as_plain_text(path, text)
            stamp += _PLAIN_MARK
        index.put(document, sections, stamp, status.st_mtime)
        if time.monotonic() - self._committed_at > _COMMIT_SECONDS:
            index.commit()
            self._committed_at = time.monotonic()
        return stamp


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _files(root: str) -> list[str]:
    """List what git tracks or would track; outside git, all but hidden and vendored folders."""
    try:
        files = git_fields(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GitRefused:
        files = []
        for number, (folder, folders, names) in enumerate(os.walk(root)):
            if number == MAX_FOLDERS:
                break
            folders[:] = sorted(f for f in folders if f[0] != "." and f not in _VENDORED)
            files += (os.path.relpath(os.path.join(folder, name), root) for name in names)
    # A name that is not UTF-8 fits in neither JSON nor SQLite. A merge lists a file thrice.
    return [file for file in dict.fromkeys(files) if file.isascii() or scrub(file) == file]
