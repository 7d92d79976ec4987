"""The bases of everything that crosses the API."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Model(BaseModel):
    """What the hub answers. Built at first use, which keeps unused routes out of memory."""

    model_config = ConfigDict(
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )


class Input(Model):
    """What a user sends. An unknown key is refused, as it is most likely a typing mistake."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """Name each wrong field and what is wrong with it, on one line."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" if fault["loc"] else fault["msg"]
        for fault in error.errors(include_url=False, include_input=False)[:10]
    )
