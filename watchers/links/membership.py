"""Where a hub's membership of a fleet is set: the environment, the settings, or `machine join`."""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid, Unavailable
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.settings import FleetSettings
from agent_hub.daemon.machines.fleet import MembershipSource
from agent_hub.daemon.machines.fleet_model import MAX_FILE_BYTES, Membership
from agent_hub.watchers.system.files import read_text, write_atomically
from agent_hub.watchers.system.home import Home

_PREFIX = "AGENT_HUB_FLEET_"


class MembershipFile:
    def __init__(self, home: Home, settings: FleetSettings, environ: Mapping[str, str]) -> None:
        self._path, self._config_dir = home.root / "fleet.json", home.config_dir
        self._settings = settings
        self._variables = {
            name.removeprefix(_PREFIX).lower(): value.strip()
            for name, value in environ.items()
            if name.startswith(_PREFIX) and value.strip()
        }

    def source(self) -> MembershipSource | None:
        if "url" in self._variables:
            return "environment"
        if self._settings.url:
            return "config"
        return "command" if self._path.exists() else None

    def load(self) -> Membership:
        source = self.source()
        try:
            if source == "command":
                return Membership.model_validate_json(read_file(self._path, 4 * MAX_FILE_BYTES))
            given = self._settings if source == "config" else self._from_environment()
            folder = self._config_dir if source == "config" else Path.cwd()
            files = {
                key: read_file(folder / os.path.expanduser(path))
                for key, path in (("credentials", given.credentials), ("ca", given.ca))
                if path
            }
            return Membership.model_validate(given.model_dump() | files)
        except ValidationError as error:
            place = self._path if source == "command" else f"The fleet in the {source}"
            raise Invalid(f"{place} is not valid. {explain(error)}.") from None

    def save(self, membership: Membership | None) -> None:
        try:
            if membership:
                write_atomically(self._path, membership.model_dump_json().encode(), sync=True)
            else:
                self._path.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Can't write {self._path}: {error.strerror}.") from None

    def _from_environment(self) -> FleetSettings:
        pairs = self._variables.get("share_with", "").replace(",", " ").split()
        share_with = dict(pair.partition("=")[::2] for pair in pairs)
        return FleetSettings.model_validate({**self._variables, "share_with": share_with})


def read_file(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        return read_text(path, limit)
    except OSError as error:
        raise Invalid(f"Can't read {path}: {error.strerror}.") from None
    except HubError as error:
        raise Invalid(f"Can't read {path}: {error}.") from None


def require_nats() -> None:
    if not all(map(importlib.util.find_spec, ("nats", "nkeys"))):
        raise Unavailable(
            "A fleet needs nats-py, which is not installed. Install Agent Hub again with its "
            "extra `nats`, as with `make install EXTRAS='[nats]'`."
        )
