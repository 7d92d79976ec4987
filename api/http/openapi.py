"""The OpenAPI description, generated from the routes' signatures."""

import inspect
import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from agent_hub.api.http.routing import Route
from agent_hub.daemon import __version__
from agent_hub.daemon.core.model import Model

Json = dict[str, Any]
_REFERENCE = "#/components/schemas/{model}"


class Fault(Model):
    category: str
    message: str


class Failure(Model):
    error: Fault


def describe(routes: Iterable[Route], events: Iterable[type[BaseModel]] = ()) -> Json:
    """`events` are the models of the SSE stream, which no route's signature names."""
    routes = list(routes)
    used: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Failure, "serialization")]
    used += [(model, "serialization") for model in events]
    for route in routes:
        used += [(route.hints[p], "validation") for p in ("query", "body") if p in route.hints]
        if answer := _answer(route):
            used.append((answer, "serialization"))
    references, definitions = models_json_schema(list(dict.fromkeys(used)), ref_template=_REFERENCE)
    schemas = definitions["$defs"]

    paths: dict[str, Json] = {}
    for route in routes:
        summary, _, details = (inspect.getdoc(route.handler) or "").partition("\n\n")
        answer = _answer(route)
        success = references[answer, "serialization"] if answer else {}
        failure = _content("application/json", references[Failure, "serialization"])
        operation: Json = {
            "operationId": route.method.lower() + re.sub(r"\W+", "_", route.path).rstrip("_"),
            "summary": summary,
            "description": details,
            "parameters": [
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in re.findall(r"{(\w+)}", route.path)
            ],
            "responses": {
                "200": {"description": "The answer", **_content(route.media_type, success)},
                "default": {"description": "A failure", **failure},
            },
        }
        if query := route.hints.get("query"):
            name = references[query, "validation"]["$ref"].rpartition("/")[2]
            operation["parameters"] += _query_parameters(schemas[name])
        if body := route.hints.get("body"):
            required = any(field.is_required() for field in body.model_fields.values())
            content = _content("application/json", references[body, "validation"])
            operation["requestBody"] = {"required": required, **content}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Agent Hub", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}],
    }


def _answer(route: Route) -> type[BaseModel] | None:
    answer = route.answer or route.hints["return"]
    return answer if isinstance(answer, type) and issubclass(answer, BaseModel) else None


def _content(media_type: str, schema: Json) -> Json:
    return {"content": {media_type: {"schema": schema}}}


def _query_parameters(model: Json) -> list[Json]:
    parameters = []
    for name, schema in model.get("properties", {}).items():
        # A query can't say null: it leaves the parameter out.
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        if len(choices) == 1:
            rest = {k: v for k, v in schema.items() if k != "anyOf" and v is not None}
            schema = choices[0] | rest
        required = name in model.get("required", ())
        parameters.append({"name": name, "in": "query", "required": required, "schema": schema})
    return parameters
