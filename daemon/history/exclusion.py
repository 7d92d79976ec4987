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
        self.globs = sorted(_whole(glob) for glob in globs if glob.strip())
        self._pattern = re.compile("|".join(map(fnmatch.translate, self.globs)))

    def covers(self, *paths: str | None) -> bool:
        if not self.globs:
            return False
        named = [PurePath(path) for path in paths if path]
        return any(self._pattern.match(str(one)) for path in named for one in (path, *path.parents))


def _whole(glob: str) -> str:
    glob = re.sub(
        r"(/\*\*)?/*$", "", os.path.expanduser(glob.strip()).replace("/**/", "/*"), count=1
    )
    glob = glob.removeprefix("**/")
    return glob if glob.startswith(("/", "*")) else f"*/{glob}" if glob else "/"
