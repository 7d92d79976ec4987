"""The page's entry files, each joined with all that it imports.

A browser spends far longer on a request than on a small file's text, and finds a module's imports
only once it has the module. So the daemon joins the files as it serves them, and there is still
nothing to build: the sources are plain ES modules and CSS, and an edit shows at the next reload.

Each module becomes a function, and they run in the order in which a browser would run them. That
gives the same program for the forms of `import` and `export` below, without cycles. Any other is
refused.
"""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

ENTRIES = ("app.js", "core/stream-worker.js", "styles/page.css")

_IMPORT = re.compile(
    r'\nimport (?:(?:(?P<names>\{[\w\s,]*\})|\* as (?P<whole>\w+)) from )?"(?P<path>\.[^"]+)";'
)
_EXPORT = re.compile(r"\nexport ((?:async function|function|class|const) (\w+))")
_OTHER = re.compile(r"\n((?:import|export)\b.*)")
_STYLE_IMPORT = re.compile(r'@import "([^"]+)";')


class Asset(NamedTuple):
    body: bytes
    version: str


def asset(entry: Path) -> Asset:
    """Give an entry file as it is served. It is joined again once a file beside it has changed."""
    stats = (path.stat() for path in entry.parent.rglob(f"*{entry.suffix}"))
    return _asset(entry, frozenset((it.st_ino, it.st_ctime_ns, it.st_size) for it in stats))


@functools.lru_cache(maxsize=len(ENTRIES))
def _asset(entry: Path, _stamps: object) -> Asset:
    body = joined(entry).encode()
    return Asset(body, hashlib.sha256(body).hexdigest()[:32])


def joined(entry: Path) -> str:
    if entry.suffix == ".css":
        return _STYLE_IMPORT.sub(lambda it: joined(entry.parent / it[1]), _read(entry))
    done: dict[Path, str] = {}
    _add(entry, entry.parent, done, ())
    return "const __modules = {};\n" + "".join(done.values())


def _add(module: Path, root: Path, done: dict[Path, str], importers: tuple[Path, ...]) -> None:
    """Put a module's function in `done`, after those of its imports."""
    if module in importers:
        raise ValueError(f"{module} imports itself, through {importers[-1].name}.")
    if module in done:
        return

    def slot(path: Path) -> str:
        return f'__modules["{os.path.relpath(path, root)}"]'

    def bind(found: re.Match[str]) -> str:
        path = Path(os.path.normpath(module.parent / found["path"]))
        _add(path, root, done, (*importers, module))
        names = found["whole"] or (found["names"] or "").replace(" as ", ": ")
        return f"\nconst {names} = {slot(path)};" if names else "\n"

    text = _IMPORT.sub(bind, "\n" + _read(module))
    exports = ", ".join(name for _, name in _EXPORT.findall(text))
    text = _EXPORT.sub(r"\n\1", text)
    if other := _OTHER.search(text):
        raise ValueError(f"{module} can't be joined, for its `{other[1]}`.")
    done[module] = f"{slot(module)} = (function () {{{text}\nreturn {{ {exports} }};\n}})();\n"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")
