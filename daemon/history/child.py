"""How a child process finds an adapter's digester."""

import importlib.machinery
import importlib.util
import sys
from typing import NamedTuple

from agent_hub.daemon.history.digest import Digester


class DigesterAddress(NamedTuple):
    """Where a digester is defined. An adapter from outside the package is found by its file."""

    module: str
    name: str
    # Every package above the module that is not on the path, and its folders.
    packages: dict[str, list[str]]

    @classmethod
    def of(cls, digester: Digester) -> "DigesterAddress":
        parts = digester.__module__.split(".")
        built_in = parts[0] == "agent_hub"
        names = [] if built_in else [".".join(parts[:n]) for n in range(1, len(parts))]
        packages = {name: list(getattr(sys.modules.get(name), "__path__", ())) for name in names}
        return cls(digester.__module__, digester.__qualname__, packages)

    def load(self) -> Digester:
        for name, folders in self.packages.items():
            spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = folders
            sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
        digester: Digester = getattr(importlib.import_module(self.module), self.name)
        return digester
