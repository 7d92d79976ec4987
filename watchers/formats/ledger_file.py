"""Reading a ledger, or a prompt assembled from one, that a user keeps as a file."""

import json
from typing import Any

from pydantic import ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.ledger.model import Entry, Ledger
from agent_hub.watchers.system.files import read_text

MAX_FILE_BYTES = 4 * 1024 * 1024


def read_document(path: str) -> str:
    try:
        return read_text(path, MAX_FILE_BYTES)
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}") from None
    except HubError as error:
        raise type(error)(f"{path}: {error}") from None


def read_ledger(path: str) -> Ledger:
    """Read an array of entries, or a saved answer of the ledger's route."""
    text = read_document(path)
    try:
        return _ledger(scrub(json.loads(text, object_pairs_hook=_fields)))
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: it is not JSON ({error.msg})"
    except RecursionError:
        cause = "it is nested too deeply for a ledger"
    except ValidationError as error:
        cause = explain(error)
    except (Invalid, ValueError) as error:
        cause = str(error)
    raise Invalid(f"{path}: {cause}")


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields:
            raise Invalid(f'an object has the field "{name}" twice')
        fields[name] = value
    return fields


def _ledger(document: Any) -> Ledger:
    fields = document if isinstance(document, dict) else {"entries": document}
    if not isinstance(fields.get("entries"), list):
        raise Invalid("a ledger is a JSON array of entries")
    entries = [_entry(number, item) for number, item in enumerate(fields["entries"], 1)]
    return Ledger(entries=entries, dismissed=fields.get("dismissed", []))


def _entry(number: int, item: Any) -> Entry:
    if not isinstance(item, dict):
        raise Invalid(f"entry {number} is not an object")
    # A mistyped `parent` would otherwise pass for an entry that has none.
    if "parent" not in item and (unknown := item.keys() - Entry.model_fields.keys()):
        known = ", ".join(Entry.model_fields)
        raise Invalid(f'entry {number}: "{min(unknown)}" is not one of the fields {known}')
    try:
        return Entry.model_validate(item)
    except ValidationError as error:
        raise Invalid(f"entry {number}: {explain(error)}") from None
