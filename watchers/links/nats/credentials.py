"""Reads a credentials file: one from `machine server add`, a `.creds` file, or an nkey seed."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.model import Input, explain
from agent_hub.daemon.core.settings import MachineName
from agent_hub.watchers.formats import yaml_text

_SEED = re.compile(r"^[ \t]*(SU[A-Z2-7]{56})[ \t]*$", re.MULTILINE)
_JWT = re.compile(r"BEGIN NATS USER JWT-+\s+([\w.=-]+)")
_FORMS = (
    "The credentials must be a file from `agent-hub machine server add`, a NATS .creds file, an "
    "nkey seed, or the lines `user: NAME` and `password: WORD`."
)


def _seed(text: str) -> str:
    if not _SEED.fullmatch(text):
        raise ValueError("it must be a user's nkey seed, which starts with SU")
    return text.strip()


class Credentials(Input):
    model_config = ConfigDict(hide_input_in_errors=True)

    # The only name under which the server lets this member speak.
    name: MachineName | None = None
    watch: bool = True
    user: str | None = None
    password: str | None = Field(default=None, repr=False)
    seed: Annotated[str, AfterValidator(_seed)] | None = Field(default=None, repr=False)
    jwt: str | None = Field(default=None, repr=False)
    ca: str | None = None


def parse_credentials(text: str | None) -> Credentials:
    """Raises Invalid, whose message repeats nothing of the text."""
    if text is None:
        return Credentials()
    if seed := _SEED.search(text):
        jwt = _JWT.search(text)
        return Credentials(seed=seed[1], jwt=jwt[1] if jwt else None)
    try:
        given = yaml_text.load(text)
    except Invalid:
        given = None
    fields = (
        {str(key).strip().lower(): value for key, value in given.items()}
        if isinstance(given, dict)
        else {}
    )
    if not fields or not fields.keys() <= Credentials.model_fields.keys():
        raise Invalid(_FORMS)
    for key in ("user", "password"):
        if not isinstance(fields.get(key, ""), str):
            raise Invalid(f"In the credentials, put the {key} in quotes.")
    try:
        return Credentials.model_validate(fields)
    except ValidationError as error:
        raise Invalid(f"The credentials are not valid. {explain(error)}.") from None
