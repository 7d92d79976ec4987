"""Changing another program's settings file, so that the change can be taken back exactly.

The backup is the file as the user had it. While nothing but our own entries sets the two apart,
undoing puts those bytes back. Once the user has changed something else, only our entries go.
"""

import codecs
import contextlib
import copy
import difflib
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from agent_hub.daemon.core.errors import Conflict, HubError, Invalid, Unavailable
from agent_hub.watchers.formats import commented_json
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.system.files import read_bytes, to_text, write_atomically

# Claude Code keeps a history of every project in the file that names its MCP servers.
MAX_BYTES = 64 * 1024 * 1024
BACKUP_SUFFIX = ".agent-hub-backup"

# Changes the settings in place, and raises Invalid where they have a shape that it can't extend.
Edit = Callable[[Json], None]


@dataclass(frozen=True, slots=True)
class SettingsChange:
    path: Path
    before: bytes | None
    # None removes the file.
    after: bytes | None
    # What the backup holds afterwards. None means that there is none.
    backup: bytes | None

    @property
    def needed(self) -> bool:
        return self.before != self.after

    def difference(self) -> list[str]:
        """List the lines that come and go. Their neighbours are left out, as they may hold keys."""
        before, after = (to_text(data or b"").splitlines() for data in (self.before, self.after))
        lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
        bare = [line[1:].strip().rstrip(",") for line in lines]
        # A line of the user's that only gains or loses its comma is no change.
        both = {b for b, line in zip(bare, lines, strict=True) if line[0] == "-"}
        both &= {b for b, line in zip(bare, lines, strict=True) if line[0] == "+"}
        changed = zip(bare, lines, strict=True)
        return [
            f"  {line}" for b, line in changed if line[0] != "@" and not (b in both and ":" in b)
        ]

    def apply(self) -> None:
        if not self.needed:
            return
        backup = backup_of(self.path)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.backup is not None:
                write_atomically(backup, self.backup, sync=True)
            if read_content(self.path) != self.before:
                raise Conflict(f"{self.path} changed meanwhile. Run the command again.")
            if self.after is None:
                os.unlink(os.path.realpath(self.path))
            else:
                write_atomically(self.path, self.after, sync=True)
            if self.backup is None:
                backup.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Can't write {self.path}: {error.strerror}.") from None


def backup_of(path: Path) -> Path:
    return path.with_name(path.name + BACKUP_SUFFIX)


def read(path: Path, *, comments: bool = False) -> Json:
    """Return the settings, which are empty without a file. Raises HubError, naming the file."""
    return _parse(path, read_content(path), comments=comments)


def plan(path: Path, edit: Edit, strip: Edit, *, comments: bool = False) -> SettingsChange:
    """Work out what `edit` makes of a file. `strip` takes all of our entries out of settings.

    With `comments`, the agent allows comments in its JSON, and they are kept.
    """
    before, backup = read_content(path), read_content(backup_of(path))
    old = _parse(path, before, comments=comments)
    new, theirs = _edited(path, old, edit), _edited(path, old, strip)
    if new == old:
        return SettingsChange(path, before, before, backup)
    if old != theirs and _backup_is_current(path, backup, before, strip):
        if new == theirs:
            return SettingsChange(path, before, backup, None)
    else:
        backup = before
    return SettingsChange(path, before, _render(path, before, edit, new), backup)


def table(settings: Json, key: str) -> Json:
    """Return the object under a key, which is made if it is missing."""
    if key not in settings:
        settings[key] = {}
    found = settings[key]
    if not isinstance(found, dict):
        raise Invalid(f"`{key}` must hold an object")
    return found


def _backup_is_current(path: Path, backup: bytes | None, before: bytes | None, strip: Edit) -> bool:
    """Tell whether the backup, or the lack of a file, still says all that the user has set."""
    try:
        original, now = (_parse(path, content, comments=True) for content in (backup, before))
        theirs = _edited(path, now, strip)
        if _edited(path, original, strip) != original:
            return False
    except HubError:
        return False
    if _comments(path, backup) != _comments(path, before):
        return False
    shared = {key for key in now if now[key] != theirs.get(key)}  # they hold entries of ours

    def comparable(settings: Json) -> list[Json]:
        apart = {key: value for key, value in settings.items() if key not in shared}
        return [apart, _pruned({key: settings[key] for key in shared & set(settings)})]

    return comparable(original) == comparable(theirs)


def _comments(path: Path, content: bytes | None) -> list[str]:
    text = to_text(content or b"")
    return re.findall("#.*", text) if path.suffix == ".toml" else commented_json.comments(text)


def _pruned(value: Any) -> Any:
    """Drop empty containers, which go with our entries even where the user had written them."""
    if not isinstance(value, dict):
        return value
    pruned = {key: _pruned(item) for key, item in value.items()}
    return {key: item for key, item in pruned.items() if item not in ({}, [])}


def _edited(path: Path, settings: Json, edit: Edit) -> Json:
    try:
        edit(settings := copy.deepcopy(settings))
    except Invalid as error:
        raise _refusal(path, error) from None
    except RecursionError:
        raise _refusal(path, "it is nested too deeply") from None
    return settings


def read_content(path: Path) -> bytes | None:
    try:
        return read_bytes(path, MAX_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unavailable(f"Can't read {path}: {error.strerror}.") from None
    except HubError as error:
        raise _refusal(path, error) from None


def _parse(path: Path, content: bytes | None, *, comments: bool) -> Json:
    try:
        text = to_text(content or b"")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        text = commented_json.without_comments(text) if comments else text
        settings = json.loads(
            (text.strip() and text) or "{}",
            object_pairs_hook=_without_duplicates,
            parse_constant=_no_number,
        )
    except json.JSONDecodeError as error:
        raise _refusal(path, f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise _refusal(path, "it is nested too deeply") from None
    except (ValueError, Invalid) as error:
        raise _refusal(path, error) from None
    if not isinstance(settings, dict):
        raise _refusal(path, "it must hold a JSON object")
    return settings


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice, and a rewrite would lose one")
        found[key] = value
    return found


def _no_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _render(path: Path, before: bytes | None, edit: Edit, new: Json) -> bytes:
    """Write the new settings in the file's own style, and check that they read back."""
    before = before or b""
    text = to_text(before)
    bom = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    for draft in _toml_drafts(text, edit, new) if path.suffix == ".toml" else [_json(text, new)]:
        draft = draft.replace("\n", "\r\n") if b"\r\n" in before else draft
        after = bom + draft.encode(errors="backslashreplace")  # a lone surrogate, as JSON has it
        with contextlib.suppress(Invalid):
            if _pruned(_parse(path, after, comments=True)) == _pruned(new):
                return after
    raise Invalid(f"{path} was left as it is, since the change can't be made in its layout.")


def _json(text: str, new: Json) -> str:
    indent = re.search(r"^[ \t]+(?=\")", text, re.M)
    if commented_json.comments(text):
        return commented_json.rewritten(text, new, indent[0] if indent else "  ")
    end = "\n" if text.endswith("\n") or not text else ""
    return json.dumps(new, indent=indent[0] if indent else 2, ensure_ascii=False) + end


def _toml_drafts(text: str, edit: Edit, new: Json) -> Iterator[str]:
    import tomlkit

    edit(document := tomlkit.parse(text))
    # To tomlkit, the comments above a table belong to the one before it, and go with that.
    lines = difflib.ndiff(text.splitlines(True), tomlkit.dumps(document).splitlines(True))
    kept = (line for line in lines if line[0] in " +" or re.match(r"- \s*#.*\n", line))
    yield "".join(line[2:] for line in kept)
    # It also misplaces a table that is added beside dotted keys.
    yield f"{text}\n{tomlkit.dumps(_added(tomllib.loads(text), new))}"


def _added(old: Json, new: Json) -> Json:
    return {
        key: _added(old[key], value) if isinstance(old.get(key), dict) else value
        for key, value in new.items()
        if value != old.get(key)
    }


def _refusal(path: Path, why: object) -> Invalid:
    return Invalid(f"{path} can't be read as settings, and was left as it is: {why}.")
