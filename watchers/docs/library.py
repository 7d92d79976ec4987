"""Keeping the search index of a checkout's Markdown as new as its files.

Nothing is watched. Each question first compares the files' stamps with the index, so an answer is
never stale and an idle project costs nothing. These calls block: run them in a thread.
"""

import contextlib
import functools
import hashlib
import os
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from agent_hub.daemon.core.errors import HubError, NotFound
from agent_hub.daemon.core.text import printable, scrub
from agent_hub.daemon.graph.doc_index import DocIndex, use_index
from agent_hub.daemon.graph.model import DocHits, Document, is_markdown, source_type
from agent_hub.watchers.docs.markdown import parse
from agent_hub.watchers.git.reading import GitRefused, git_fields
from agent_hub.watchers.system.files import read_text

MAX_DOCUMENTS = 20_000
MAX_DOCUMENT_BYTES = 2 * 1024 * 1024
MAX_FOLDERS = 20_000
_MAX_SKIPS_SHOWN = 20
_UNUSED_SECONDS = 30 * 86_400
# File times move in ticks, so a second write within one tick would leave the stamp as it was.
_TICK_SECONDS = 0.05
_VENDORED = frozenset({"node_modules", "venv", "site-packages", "__pycache__"})
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Contents:
    files: frozenset[str]
    documents: list[Document]


class DocLibrary:
    def __init__(self, folder: Path) -> None:
        """`folder` holds one index for each checkout."""
        self._folder = folder
        self._turn = threading.Lock()

    def search(
        self, root: str, query: str, limit: int, kind: str | None, *, board: str | None = None
    ) -> DocHits:
        """`board` is the checkout that has the tasks, of which a worktree has only old copies."""

        def ask(index: DocIndex) -> DocHits:
            files, skipped = functools.cache(_files), []
            for each, folder in (("doc", root), ("task", board or root)):
                if kind in (None, each):
                    skipped += _refresh(index, folder, files(folder), each)
            hits = index.search(query, limit, kind)
            return DocHits(root=root, hits=hits, skipped=skipped[:_MAX_SKIPS_SHOWN])

        if not os.path.isdir(root):
            raise NotFound(f"{root} is no longer there.")
        return self._with_index(root, ask)

    def contents(self, root: str) -> Contents:
        def ask(index: DocIndex) -> Contents:
            _refresh(index, root, files := _files(root), "doc")
            return Contents(frozenset(files), index.documents())

        return self._with_index(root, ask)

    def _with_index(self, root: str, ask: Callable[[DocIndex], _T]) -> _T:
        path = self._folder / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.db"
        with self._turn:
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


def _refresh(index: DocIndex, root: str, files: list[str], kind: str) -> list[str]:
    """Index what changed among the files of this kind. Returns what was left out."""
    paths = sorted(f for f in files if is_markdown(f) and source_type(f) == kind)
    skipped = []
    if len(paths) > MAX_DOCUMENTS:
        skipped.append(f"Only the first {MAX_DOCUMENTS:,} of {len(paths):,} {kind}s are searched.")
    gone, root = index.stamps(kind), os.path.realpath(root)
    is_linked = functools.cache(lambda folder: os.path.realpath(folder) != folder)
    for path in paths[:MAX_DOCUMENTS]:
        try:
            status = os.lstat(file := os.path.join(root, path))
            if not stat.S_ISREG(status.st_mode) or is_linked(os.path.dirname(file)):
                continue  # a link may lead out of the project
            stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if gone.get(path) != stamp:
                settled = time.time() - status.st_ctime > _TICK_SECONDS
                document, sections = parse(path, read_text(file, MAX_DOCUMENT_BYTES))
                index.put(document, sections, stamp if settled else "", status.st_mtime)
            gone.pop(path, None)
        except (FileNotFoundError, NotADirectoryError):
            continue  # deleted, and git does not know yet
        except (OSError, HubError) as error:
            skipped.append(printable(f"{path}: {getattr(error, 'strerror', error)}"))
    for path in gone:
        index.remove(path)
    return skipped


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
