"""Print the API's TypeScript declarations, made from its OpenAPI description.

`tsc` checks the page's JSDoc against them, so a renamed route or field fails `make lint`.
"""

import json
import re

from agent_hub.api import features
from agent_hub.api.openapi import describe

# OpenAPI has no place for the names of a stream's events.
EVENTS = {
    "snapshot": "AgentList",
    "agent": "Agent",
    "transcript": "TranscriptNotice",
    "trace": "TraceNotice",
    "chat": "ChatEvent",
    "task": "TaskChange",
    "board": "BoardChange",
    "question": "Question",
    "ledger": "LedgerEvent",
}
SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}


def identifier(name):
    return re.sub(r"\W", "_", name)


def type_of(schema):
    if not isinstance(schema, dict):
        return "unknown"
    if "$ref" in schema:
        return identifier(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return f"({' | '.join(map(type_of, choices))})"
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return f"({' | '.join(map(json.dumps, values))})"
    match schema.get("type"):
        case "array" if "prefixItems" in schema:
            return f"[{', '.join(map(type_of, schema['prefixItems']))}]"
        case "array":
            return f"{type_of(schema.get('items'))}[]"
        case "object" if "properties" in schema:
            fields = {name: type_of(field) for name, field in schema["properties"].items()}
            return record(fields, required=schema.get("required", ()))
        case "object":
            return f"Record<string, {type_of(schema.get('additionalProperties'))}>"
        case "null":
            return "null"
        case scalar:
            return SCALARS.get(scalar, "unknown")


def record(fields, required=None):
    members = (
        f"{json.dumps(name)}{'' if required is None or name in required else '?'}: {kind}"
        for name, kind in fields.items()
    )
    return "{" + "; ".join(members) + "}"


def route(operation):
    def content(part):
        return type_of(part.get("content", {}).get("application/json", {}).get("schema"))

    parameters = operation["parameters"]
    required = [it["name"] for it in parameters if it["required"]]
    # The page leaves a null parameter out of the query.
    params = {
        it["name"]: type_of(it["schema"]) + ("" if it["required"] else " | null")
        for it in parameters
    }
    return record(
        {
            "params": record(params, required),
            "body": content(operation.get("requestBody", {})),
            "answer": content(operation["responses"]["200"]),
        }
    )


def main():
    api = describe(features.all_routes(), features.all_events())
    print("declare namespace Api {")
    for name, schema in api["components"]["schemas"].items():
        print(f"  type {identifier(name)} = {type_of(schema)};")
    print(f"  type Events = {record(EVENTS)};")
    print("  interface Routes {")
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            print(f'    "{method.upper()} {path}": {route(operation)};')
    print("  }\n}")


if __name__ == "__main__":
    main()
