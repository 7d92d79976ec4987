"""The bases of everything that crosses the API."""

import re

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails


class Model(BaseModel):
    """What the hub answers. Built at first use, which keeps unused routes out of memory."""

    model_config = ConfigDict(
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )


class Input(Model):
    """What a user sends. An unknown key is refused, as it is most likely a typing mistake."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Priced(Model):
    """Something that has a cost."""

    cost_usd: float | None = Field(
        default=None, description="An estimate at list prices. Null if nothing has a price."
    )
    unpriced: list[str] = Field(
        default_factory=list, description="The models that `cost_usd` lacks, as they have no price."
    )


# What to say for each type of pydantic error, or else for the first word of the type.
_FAULTS = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field",
    "string_too_short": "it is too short; the least length is {min_length:,}",
    "string_too_long": "it may have at most {max_length:,} characters",
    "string_pattern_mismatch": "it has a character that is not allowed, or the wrong length",
    "too_short": "it has too few items; the least is {min_length:,}",
    "too_long": "it has too many items; the most is {max_length:,}",
    "greater_than": "it must be more than {gt:,.15g}",
    "greater_than_equal": "it must be at least {ge:,.15g}",
    "less_than": "it must be less than {lt:,.15g}",
    "less_than_equal": "it must be at most {le:,.15g}",
    "value_error": "{error}",
    "string": "it must be text",
    "int": "it must be a whole number",
    "bool": "it must be true or false",
    **dict.fromkeys(("literal", "enum"), "it must be {expected}"),
    **dict.fromkeys(("float", "finite"), "it must be a number"),
    **dict.fromkeys(("list", "tuple", "set"), "it must be a list"),
    **dict.fromkeys(("dict", "model", "dataclass"), "it must hold keys with values"),
    **dict.fromkeys(("date", "datetime"), "it must be a date, such as 2026-01-31"),
}
# Where a field takes several types, pydantic adds the name of each type to the field's.
_TYPE_NAME = re.compile(r"str|int|float|bool|constrained-\w+|[\w-]*\[.*\]")


def explain(error: ValidationError) -> str:
    """Name each wrong field and what is wrong with it, on one line."""
    faults: dict[str, str] = {}
    for fault in error.errors(include_url=False):
        typed = fault["type"] == "extra_forbidden"
        parts = (part for part in map(str, fault["loc"]) if typed or not _TYPE_NAME.fullmatch(part))
        faults.setdefault(".".join(parts), describe_fault(fault))
    shown = list(faults.items())[:10]
    return "; ".join(f"{field}: {fault}" if field else fault for field, fault in shown)


def describe_fault(fault: ErrorDetails) -> str:
    """Say what is wrong with one value. Pydantic's own message names classes and patterns."""
    kind, given = fault["type"], fault.get("input")
    blank = isinstance(given, str) and not given.strip()
    if blank and kind in ("string_too_short", "string_pattern_mismatch"):
        return "it must not be blank"
    wording = _FAULTS.get(kind) or _FAULTS.get(kind.partition("_")[0], "it is not valid")
    return wording.format_map(fault.get("ctx", {}))
