"""The `exclude` setting: which folders' sessions stay out of the index."""

import fnmatch
import os
import re
from collections.abc import Iterable
from pathlib import PurePath


class Exclusion:
    """A glob that matches a folder also matches all below it. `*` crosses slashes.

    A glob that is not absolute may match at any depth, so `secret-*` needs no leading `*/`.
    """

    def __init__(self, globs: Iterable[str]) -> None:
        whole = {_whole(glob) for glob in globs if glob.strip()}
        self.globs = sorted(whole | {glob.replace("/**/", "/") for glob in whole})
        self._pattern = re.compile("|".join(map(fnmatch.translate, self.globs)))

    def covers(self, *paths: str | None) -> bool:
        if not self.globs:
            return False
        named = [PurePath(path) for path in paths if path]
        return any(self._pattern.match(str(one)) for path in named for one in (path, *path.parents))


def _whole(glob: str) -> str:
    """Spell a glob for whole paths. `a/*` and `a/**` take in `a` itself, as a user would hope."""
    glob = os.path.expanduser(glob.strip()).rstrip("/").removesuffix("/**").removesuffix("/*")
    if not glob:
        return "/"
    return glob if glob.startswith(("/", "*")) else f"*/{glob}"
