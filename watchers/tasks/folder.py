"""A project's folder of task files."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from agent_hub.daemon.board import ids
from agent_hub.daemon.board.ports import TaskFile, Value
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.daemon.core.text import scrub
from agent_hub.watchers.system.files import read_bytes
from agent_hub.watchers.tasks import document
from agent_hub.watchers.tasks.config import BoardConfig
from agent_hub.watchers.tasks.stashes import stashed_files


class DiskTaskFolder:
    def __init__(self, project: str, relative: str) -> None:
        self.path = Path(project, relative)
        self.relative = Path(relative).as_posix()
        self._project = Path(project)
        self._config = BoardConfig(self._project)
        self._stamps: dict[str, int | None] = {}
        self._own_stamp: int | None = None

    def changed(self, *, quick: bool = False) -> list[str]:
        known, own = self._stamps, _stamp(str(self.path))
        if quick and own is not None and own == self._own_stamp:
            return []
        try:
            with contextlib.ExitStack() as stack:
                folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, folder)
                new = [n for n in os.listdir(folder) if n not in known and ids.is_task_file(n)]
                self._own_stamp = own
                return new + [n for n, stamp in known.items() if _stamp(n, folder) != stamp]
        except FileNotFoundError:
            return list(known)
        except OSError as error:
            raise Unavailable(f"Can't read {self.path}: {error.strerror}.") from error

    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def ids_in_subfolders(self) -> set[str]:
        below = (names for folder, _, names in os.walk(self.path) if folder != str(self.path))
        return _ids_of(name for names in below for name in names)

    def stash_with(self, task_ids: set[str]) -> tuple[str, set[str]] | None:
        for stash, names in stashed_files(self._project, self.relative):
            if held := task_ids & _ids_of(names):
                return stash, held
        return None

    def read(self, name: str) -> TaskFile | None:
        self._stamps[name] = _stamp(os.path.join(self.path, name))
        file = self._read(name)
        if file is None:
            del self._stamps[name]
        return file

    def _read(self, name: str) -> TaskFile | None:
        try:
            data = read_bytes(os.path.join(self.path, name), document.MAX_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return document.unusable(name, f"it can't be read: {error.strerror}")
        except HubError as error:
            return document.unusable(name, str(error))
        if scrub(name) != name:
            return document.unusable(name, "its name is not UTF-8; rename it")
        return document.read(name, data)

    def recover(self, name: str) -> TaskFile | None:
        with contextlib.suppress(OSError):
            _staged((self.path / name).resolve()).unlink()
        return self._read(name)

    def draft(
        self, name: str, base: TaskFile | None, fields: Mapping[str, Value], body: str
    ) -> TaskFile:
        return document.draft(name, base, fields, body)

    def write(self, draft: TaskFile, base: TaskFile | None) -> None:
        target = (self.path / draft.name).resolve()
        staged = _staged(target)
        try:
            if not self._project.is_dir():
                raise FileNotFoundError(errno.ENOENT, "the project's folder is gone")
            self.path.mkdir(parents=True, exist_ok=True)
            _stage(staged, draft.data, target if base else None)
            # Editors take no lock. So look once more, after the slow part and just before the swap.
            current = self._read(draft.name)
            if (current and current.version) != (base and base.version):
                raise Conflict(f"{draft.name} was changed by hand this very moment. Try again.")
            staged.replace(target)
            self._stamps[draft.name] = 0  # read it again at the next look
        except OSError as error:
            raise Unavailable(
                f"Can't write {target}: {error.strerror}. Nothing was changed."
            ) from error
        finally:
            with contextlib.suppress(OSError):
                staged.unlink()

    def policy(self) -> Policy:
        return self._config.policy()


def _ids_of(names: Iterable[str]) -> set[str]:
    return set(filter(None, map(ids.leading, names)))


def _stamp(path: str, folder: int | None = None) -> int | None:
    try:
        status = os.stat(path, dir_fd=folder)
    except OSError:
        return None
    return hash((status.st_ino, status.st_size, status.st_ctime_ns))


def _staged(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.draft")


def _stage(staged: Path, data: bytes, like: Path | None) -> None:
    mode = stat.S_IMODE(like.stat().st_mode) if like else None
    if mode is not None and not mode & 0o222:  # a rename would replace it all the same
        raise PermissionError(errno.EACCES, "the file is read-only")
    staged.unlink(missing_ok=True)
    with staged.open("xb") as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
