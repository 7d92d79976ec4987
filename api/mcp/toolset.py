"""Declaring MCP tools. A function's signature and docstring say all that a model is told.

@tools.add("cos_thing_show", read_only=True)
def show(call: Call, args: Which) -> Json:
    '''Show one thing.'''
    return call.get(f"/api/things/{segment(args.id)}")
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError

from agent_hub.api.mcp import tools
from agent_hub.api.project_client import ProjectClient
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.model import explain
from agent_hub.watchers.formats.fields import Json

Call = ProjectClient
F = TypeVar("F", bound=Callable[..., Json])


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    read_only: bool
    function: Callable[..., Json]
    # Arguments of coding-os's tool that have no meaning here. They pass, and the reply names them.
    ignores: tuple[str, ...] = ()
    # The tool can replace or remove data. Other tools that write can only add.
    overwrites: bool = False

    def schema(self) -> Json:
        schema = self.arguments.model_json_schema()
        plain: Json = _plain(schema, schema.pop("$defs", {}))
        return {key: value for key, value in plain.items() if key != "description"}

    def run(self, call: Call, arguments: Json) -> Json:
        # Many clients send null for an argument that they leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        ignored = [name for name in self.ignores if given.pop(name, None) is not None]
        try:
            parsed = self.arguments.model_validate(given)
        except ValidationError as error:
            raise Invalid(explain(error)) from None
        data = self.function(call, parsed)
        return data | {"meta": {"ignored": ignored}} if ignored else data


class Toolset(list[Tool]):
    def add(
        self,
        name: str,
        *,
        read_only: bool = False,
        overwrites: bool = False,
        ignores: tuple[str, ...] = (),
    ) -> Callable[[F], F]:
        def register(function: F) -> F:
            second = list(inspect.signature(function).parameters)[1]
            model = get_type_hints(function)[second]
            description = inspect.getdoc(function) or ""
            self.append(Tool(name, description, model, read_only, function, ignores, overwrites))
            return function

        return register


def all_tools() -> list[Tool]:
    modules = (f"{tools.__name__}.{module.name}" for module in pkgutil.iter_modules(tools.__path__))
    return [tool for module in modules for tool in importlib.import_module(module).tools]


def _plain(schema: Any, definitions: Json) -> Any:
    """Drop titles, null defaults and references: a model pays for each word in every turn."""
    if isinstance(schema, list):
        return [_plain(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {k: v for k, v in schema.items() if k != "title" and (k, v) != ("default", None)}
    if reference := rest.pop("$ref", None):
        target = dict(definitions[reference.rpartition("/")[2]])
        target.pop("description", None)
        return _plain(target | rest, definitions)
    if len(kinds := [kind for kind in rest.get("anyOf", ()) if kind != {"type": "null"}]) == 1:
        del rest["anyOf"]
        return _plain(kinds[0] | rest, definitions)
    return {
        key: {name: _plain(item, definitions) for name, item in value.items()}
        if key == "properties"
        else _plain(value, definitions)
        for key, value in rest.items()
    }
