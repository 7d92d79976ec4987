"""The settings of `config.yaml`. Every one is optional, and the manual explains them."""

import re
import socket
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from agent_hub.daemon.core.address import https_origin
from agent_hub.daemon.core.model import Input


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _unsigned(value: object) -> object:
    """Take `$3` and `80%` as people write them."""
    return value.strip().removeprefix("$").removesuffix("%") if isinstance(value, str) else value


def _inside_project(folder: str) -> str:
    if folder.startswith(("/", "~")) or ".." in folder.split("/") or "\0" in folder:
        raise ValueError("it must be a folder inside the project, such as docs/tasks")
    return folder


def _service_url(url: str) -> str:
    if "://" not in url:
        raise ValueError("it must be an Apprise URL, such as ntfys://ntfy.sh/your-topic")
    # Apprise would take the second, with its secret, for a topic or a channel of the first.
    if re.search(r"[\s,;][a-zA-Z]\w*://", url.strip()):
        raise ValueError("it holds several URLs; write them as a list, each on a line after `- `")
    return url.strip()


def _machine_name(name: str) -> str:
    if not re.fullmatch(MACHINE_NAME, name):
        raise ValueError("it must be 1 to 63 letters, digits, `-` or `_`, such as devbox")
    return name


def _host_name() -> str:
    name = re.sub(r"[^a-z0-9_-]", "-", socket.gethostname().lower().partition(".")[0])
    return name.lstrip("_-")[:63] or "localhost"


MACHINE_NAME = r"[a-z0-9][a-z0-9_-]{0,62}"
_AnyCase, _OneOrMany, _Number = map(BeforeValidator, (_lower, _listed, _no_boolean))
Seconds = Annotated[float, _Number, Field(ge=0, le=1e9)]
Count = Annotated[int, _Number, Field(gt=0)]
Dollars = Annotated[float, BeforeValidator(_unsigned), _Number, Field(ge=0, le=1e6)]
Percent = Annotated[float, BeforeValidator(_unsigned), _Number, Field(ge=1, le=100)]
Texts = Annotated[list[str], _OneOrMany]
MachineName = Annotated[str, _AnyCase, AfterValidator(_machine_name)]
Occasion = Literal["waiting", "finished", "failed", "dead", "collision", "limit"]
Occasions = Annotated[list[Annotated[Occasion, _AnyCase]], _OneOrMany]
ServiceUrls = Annotated[list[Annotated[str, AfterValidator(_service_url)]], _OneOrMany]


class Notifications(Input):
    desktop: bool = False
    command: str | list[str] | None = None
    events: Occasions = Field(default=list(get_args(Occasion)))
    apprise: ServiceUrls = Field(default_factory=list, max_length=16, repr=False)
    apprise_events: Occasions | None = None
    apprise_delay_seconds: Seconds = 0
    apprise_text: bool = False


class TokenPrices(Input):
    """In dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


Sharing = Annotated[Literal["presence", "read", "control"], _AnyCase]


class FleetSettings(Input):
    url: str | None = Field(default=None, repr=False)
    credentials: str | None = None
    ca: str | None = None
    watch: bool = True
    share: Sharing = "presence"
    share_with: dict[MachineName, Sharing] = Field(default_factory=dict)


def _bytes(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (
        match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", value.strip().lower())
    ):
        raise ValueError("it must be a size, such as 500 MB or 2 GiB")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def _switch(value: object) -> object:
    return {"enabled": value} if isinstance(value, bool | str) else value


class ArchiveSettings(Input):
    enabled: bool = True
    # A bare number is taken as bytes, so one that was meant as gigabytes must be refused.
    max_size: Annotated[int, _Number, Field(ge=10_000), BeforeValidator(_bytes)] | None = None
    max_age_days: Annotated[float, _Number, Field(gt=0, le=1e6)] | None = None


class Settings(Input):
    port: Annotated[int, _Number] = Field(default=7447, ge=0, le=65535)
    machine: MachineName = Field(default_factory=_host_name)
    allowed_hosts: Texts = Field(default_factory=list)
    public_url: Annotated[str, AfterValidator(https_origin)] | None = None
    watch: Annotated[Literal["native", "polling"], _AnyCase] = "native"
    agent_dirs: dict[str, Texts] = Field(default_factory=dict)
    keep_finished_seconds: Seconds = 3600
    exclude: Texts = Field(default_factory=list)
    archive: Annotated[ArchiveSettings, BeforeValidator(_switch)] = Field(
        default_factory=ArchiveSettings
    )
    context_windows: dict[str, Count] = Field(default_factory=dict)
    prices: dict[str, TokenPrices] = Field(default_factory=dict)
    limit_warning_pct: Percent = 90
    tasks_dir: Annotated[str, AfterValidator(_inside_project)] = "docs/tasks"
    reclaim_grace_seconds: Seconds = 900
    reclaim_ended_seconds: Seconds = 86_400
    precommit_timeout_seconds: Seconds = Field(default=300, gt=0)
    max_chats: Count = 8
    worktree_setup_seconds: Seconds = Field(default=600, gt=0)
    agents_may_start: bool = False
    agents_start_limit: Count = 16
    author_max_turns: Count = 20
    author_timeout_seconds: Seconds = Field(default=300, gt=0)
    fleet: FleetSettings = Field(default_factory=FleetSettings)
    notifications: Notifications = Field(default_factory=Notifications)
