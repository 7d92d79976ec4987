import pytest
from pydantic import ValidationError

from agent_hub.daemon.control.runs import ModelId, Prompt
from agent_hub.daemon.core.model import Input, explain
from agent_hub.daemon.core.settings import Settings


class Form(Input):
    prompt: Prompt
    model: ModelId = ""


@pytest.mark.parametrize(
    ("model", "given", "said"),
    [
        (Form, [], "it must hold keys with values"),
        (Form, {"int": 1}, "prompt: it is required; int: there is no such field"),
        (Form, {"prompt": " "}, "prompt: it must not be blank"),
        (Form, {"prompt": "x" * 200_001}, "prompt: it may have at most 200,000 characters"),
        (
            Form,
            {"prompt": "x", "model": "a b"},
            "model: it has a character that is not allowed, or the wrong length",
        ),
        (Settings, {"port": True}, "port: it must be a number"),
        (Settings, {"port": 70_000}, "port: it must be at most 65,535"),
        (Settings, {"watch": "x"}, "watch: it must be 'native' or 'polling'"),
        (Settings, {"notifications": {"command": 1}}, "notifications.command: it must be text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_said_without_pydantics_words(model, given, said):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(given)
    assert explain(raised.value) == said
