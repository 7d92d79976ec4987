"""Keeps every released module path and public name importable after it has moved.

Installed hooks, service units and users' adapters name our modules, so `moves.txt` lists where
each one is now, and an import hook follows that list. Our own code uses only the current names.
Hooks import this at every start, so it uses the standard library alone, and little of it.
"""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

_PACKAGE = "agent_hub."


def _read_moves() -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    modules: dict[str, str] = {}
    names: dict[str, dict[str, str]] = {}
    with open(os.path.join(os.path.dirname(__file__), "moves.txt"), encoding="utf-8") as file:
        for old, new in (line.split() for line in file if line[0].isalpha()):
            module, _, name = (_PACKAGE + old).partition(":")
            if name:
                names.setdefault(module, {})[name] = _PACKAGE + new
            else:
                modules[module] = _PACKAGE + new
    return modules, names


_MODULES, _NAMES = _read_moves()


def current_module(released: str) -> str:
    """Give the path that a released module has now. Any other path comes back as it is."""
    return _MODULES.get(released, released)


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def _forward(module: ModuleType) -> None:
    """Make a module answer for the names that it had when it was released."""
    moved, successor = _NAMES.get(module.__name__, {}), _MODULES.get(module.__name__)

    def released_names() -> list[str]:
        held = vars(importlib.import_module(successor) if successor else module)
        return [name for name in (*held, *moved) if not name.startswith("_")]

    def find(name: str) -> object:
        if name in moved:
            path, _, current = moved[name].partition(":")
            return getattr(importlib.import_module(path), current)
        if name == "__all__":
            return released_names()
        # For a package's own modules, this error makes Python import them.
        is_submodule = f"{module.__name__}.{name}" in _MODULES or any(
            os.path.exists(os.path.join(folder, f"{name}{ending}"))
            for folder in vars(module).get("__path__", ())
            for ending in (".py", "")
        )
        if successor is None or is_submodule or name.startswith("__"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(successor), name)

    vars(module)["__getattr__"] = find


class _MovedLoader(SourceFileLoader):
    """Loads a path at which there is no file any more."""

    def exec_module(self, module: ModuleType) -> None:
        _forward(module)

    def get_code(self, fullname: str) -> CodeType:
        """Give what `python -m` runs, which is how installed hooks start."""
        run = f"runpy.run_module({_MODULES[fullname]!r}, run_name='__main__', alter_sys=True)"
        return compile(f"import runpy; {run}", fullname, "exec")


class _ReusedLoader(SourceFileLoader):
    """Loads a path that still has a file, though not all of its released names are in it."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _forward(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES and name not in _NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        # A folder that holds nothing but an old `__pycache__` has no origin.
        if spec and spec.origin:
            spec.loader = _ReusedLoader(name, spec.origin)
            return spec
        is_package = any(old.startswith(f"{name}.") for old in (*_MODULES, *_NAMES))
        return ModuleSpec(name, _MovedLoader(name, __file__), is_package=is_package)
