"""coding-os's board config. The hub never writes it, and skips the keys that it has no use for."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent_hub.daemon.board.ageing import DAY, HOUR
from agent_hub.daemon.board.model import Swimlane, TaskStatus
from agent_hub.daemon.board.requests import status_name
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.watchers.formats.coding_os.layout import STATE_DIR
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.tasks import frontmatter
from agent_hub.watchers.tasks.frontmatter import Malformed, key_name

CONFIG = Path(STATE_DIR, "scrumban-config.yaml")
_WIP_LIMITS = {TaskStatus.IN_PROGRESS: 1, TaskStatus.TESTING: 3, TaskStatus.EMERGENCY: 2}
_SWITCHES = (
    "per_session_wip",
    "require_deps_complete",
    "require_ready_label",
    "block_in_progress_to_complete",
)
# Each key's status and default. Archiving rewrites files, so it has none: it must be asked for.
_OVERDUE = {
    "in_progress_sla_hours": (TaskStatus.IN_PROGRESS, 24),
    "testing_sla_hours": (TaskStatus.TESTING, 6),
    "blocked_sla_hours": (TaskStatus.BLOCKED, 72),
    "icebox_stale_days": (TaskStatus.ICEBOX, 30),
}
_ARCHIVE = {
    "complete_auto_archive_days": (TaskStatus.COMPLETE, 0),
    "icebox_auto_archive_days": (TaskStatus.ICEBOX, 0),
}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class BoardConfig:
    def __init__(self, project: Path) -> None:
        self._path = project / CONFIG
        self._last: tuple[str, Policy] | None = None

    def policy(self) -> Policy:
        try:
            text = read_text(self._path, 4 * frontmatter.MAX_CHARACTERS)
            if self._last is None or self._last[0] != text:
                self._last = (text, parse(text))
        except (FileNotFoundError, NotADirectoryError):
            return Policy()
        except OSError as error:
            raise Invalid(f"Can't read {self._path}: {error.strerror}.") from error
        except Malformed as error:
            raise Invalid(f"{self._path}, line {error.line}: {error}.") from None
        except HubError as error:
            raise Invalid(f"{self._path}: {error}.") from None
        return self._last[1]


def parse(text: str) -> Policy:
    entries = frontmatter.parse(text)

    def read(key: str, reader: Callable[[Any], Any]) -> Any:
        entry = entries.get(key)
        try:
            return reader(entry.value if entry else None)
        except ValueError as error:
            raise Malformed(f"`{key}`: {error}", entry.line if entry else 1) from None

    namespaced = read("task_id_scheme", _namespaced)
    return Policy(
        swimlanes=read("swimlanes", _swimlanes),
        labels=read("label_families", _labels),
        wip_limits=read("wip_limits", _wip_limits),
        overdue_after=read("workflow_policy", lambda value: _time_limits(value, _OVERDUE)),
        archive_after=read("workflow_policy", lambda value: _time_limits(value, _ARCHIVE)),
        namespace=read("task_id_prefix", _prefix) if namespaced else None,
        gated=True,
        **read("workflow_policy", _switches),
    )


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError("it must be `key: value` lines")
    return {key_name(key): item for key, item in (value or {}).items()}


def _swimlanes(value: Any) -> tuple[Swimlane, ...]:
    if not isinstance(value, list | None):
        raise ValueError("it must be a list")
    lanes = []
    for item in value or ():
        lane = {"id": item} if isinstance(item, str) else _mapping(item)
        texts = {key: text for key, text in lane.items() if isinstance(text, str)}
        if "id" not in texts:
            raise ValueError("each swimlane needs an `id`")
        lanes.append(Swimlane.model_validate({"label": texts["id"]} | texts))
    return tuple(lanes)


def _labels(value: Any) -> tuple[str, ...]:
    """Collect the labels to suggest, from a list or from lists by family."""
    families = value.values() if isinstance(value, dict) else [value]
    lists = (family for family in families if isinstance(family, list))
    return tuple(dict.fromkeys(x for labels in lists for x in labels if isinstance(x, str)))


def _wip_limits(value: Any) -> dict[TaskStatus, int]:
    limits = dict(_WIP_LIMITS)
    for key, limit in _mapping(value).items():
        if key not in list(TaskStatus):
            raise ValueError(f"{key} is none of {', '.join(TaskStatus)}")
        if limit is None:
            limits.pop(TaskStatus(key), None)
        elif whole := re.fullmatch(r"\+?([0-9]{1,9})(\.0*)?", str(limit).strip()):
            limits[TaskStatus(key)] = int(whole[1])
        else:
            raise ValueError(f"{key} must be a whole number")
    return limits


def _switches(value: Any) -> dict[str, bool]:
    given = {key: str(item).lower() for key, item in _mapping(value).items() if item is not None}
    for key in _SWITCHES:
        if given.get(key, "true") not in _TRUTH:
            raise ValueError(f"{key} must be true or false")
    return {key: _TRUTH[given.get(key, "true")] for key in _SWITCHES}


def _time_limits(value: Any, keys: dict[str, tuple[TaskStatus, int]]) -> dict[TaskStatus, float]:
    """Give seconds by status. 0 and null turn a limit off."""
    given, limits = _mapping(value), {}
    for key, (status, default) in keys.items():
        written = str(given.get(key, default) or 0).strip()
        if not re.fullmatch(r"\+?[0-9]{1,9}(\.[0-9]{0,9})?", written):
            raise ValueError(f"{key} must be a number, such as 6 or 0.5")
        if number := float(written):
            limits[status] = number * (DAY if key.endswith("_days") else HOUR)
    return limits


def _namespaced(value: Any) -> bool:
    if (scheme := status_name(value)) not in (None, "sequential", "namespaced"):
        raise ValueError("it must be sequential or namespaced")
    return bool(scheme == "namespaced")


def _prefix(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9]{0,19}", value):
        raise ValueError("namespaced ids need one of letters and digits, such as WEB")
    return value.upper()
