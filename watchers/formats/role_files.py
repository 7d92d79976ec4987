"""Role files: Markdown with optional frontmatter, read at each use so that none needs a restart."""

import os
import re
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from agent_hub.daemon import control
from agent_hub.daemon.control.runs import Role
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.tasks import frontmatter

# A role's text becomes one argument of a command, which Linux limits to 128 KiB.
MAX_BYTES = 64 * 1024
MAX_ROLES = 200
_FILE = re.compile(r"([a-z][a-z_]*)\.(?i:md)")
_FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_TOOL = re.compile(r"\w+", re.ASCII)

Source = Literal["built-in", "user", "project"]


class RoleFiles:
    """The project's roles take the place of the user's of the same name, and those of ours."""

    def __init__(self, user_folder: Path) -> None:
        self._user_folder = user_folder

    def all(self, project: str | None) -> list[Role]:
        return [_read(name, *found) for name, found in sorted(self._files(project).items())]

    def get(self, name: str, project: str | None) -> Role:
        files = self._files(project)
        if name not in files:
            known = ", ".join(sorted(files))
            raise Invalid(f"There is no role {one_line(name, 80)!r}. The roles are: {known}.")
        role = _read(name, *files[name])
        if role.error:
            raise Invalid(role.error)
        return role

    def _files(self, project: str | None) -> dict[str, tuple[Source, Path]]:
        folders: dict[Source, Path] = {
            "built-in": Path(control.__file__).parent / "roles",
            "user": self._user_folder,
        }
        if project:
            folders["project"] = Path(project, ".agent-hub", "roles")
        files: dict[str, tuple[Source, Path]] = {}
        for source, folder in folders.items():
            try:
                named = list(filter(None, map(_FILE.fullmatch, sorted(os.listdir(folder)))))
            except OSError:
                continue
            paths = ((found[1], folder / found[0]) for found in named[:MAX_ROLES])
            files |= {name: (source, path) for name, path in paths if os.path.isfile(path)}
        return files


def _read(name: str, source: Source, path: Path) -> Role:
    try:
        return parse(name, source, read_text(path, MAX_BYTES))
    except (HubError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Role(name=name, source=source, error=one_line(f"Can't use {path}: {cause}.", 1000))


def parse(name: str, source: Source, text: str) -> Role:
    """Read a role file's text. Keys of other programs are ignored. Raises Invalid."""
    fields = {}
    if fenced := _FENCED.fullmatch(text):
        try:
            entries = frontmatter.parse(fenced[1])
        except frontmatter.Malformed as error:
            line = text.count("\n", 0, fenced.start(1)) + error.line
            raise Invalid(f"line {line}: {error}") from None
        keys = entries.keys() & {"description", "model", "hub_tools"}
        fields = {key: entries[key].value for key in keys if entries[key].value is not None}
        text = fenced[2]
    elif text.lstrip().partition("\n")[0].rstrip() == "---":
        raise Invalid("its frontmatter has no closing `---`")
    if "\0" in text:
        raise Invalid("it is not a text file")
    if source == "project":  # a repository's file must not waive its reader's permission requests
        fields.pop("hub_tools", None)
    try:
        role = Role(name=name, source=source, text=text.strip(), **fields)
    except ValidationError as error:
        raise Invalid(explain(error)) from None
    if not all(map(_TOOL.fullmatch, role.hub_tools)):
        raise Invalid("hub_tools: each is the whole name of one of the hub's MCP tools")
    return role
