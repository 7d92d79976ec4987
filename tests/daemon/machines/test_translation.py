import pytest

from agent_hub.api.http.features import all_events, all_routes
from agent_hub.api.http.openapi import describe
from agent_hub.daemon.archive.model import Restored
from agent_hub.daemon.control.delivery import Delivery
from agent_hub.daemon.git.merges import PullRequest
from agent_hub.daemon.history.chat import Message
from agent_hub.daemon.machines.translation import MachineState, translate

DEVBOX = MachineState("devbox", offset=100)


def test_a_tools_input_stays_as_it_is():
    given = {"session_id": "x", "cwd": "/a", "ts": 5.0, "url": "file:///a"}
    call = {"type": "tool_use", "id": "1", "name": "Fetch", "input": given}
    shown = translate(Message(uuid="u", role="assistant", ts=5, blocks=[call]), DEVBOX)
    assert (shown.ts, shown.blocks[0].input, shown.blocks[0].id) == (105, given, "1")


def test_the_time_that_a_client_hands_back_is_not_shifted():
    shown = translate(Delivery(delivery="delivered", session_id="ses-1", sent_at=5), DEVBOX)
    assert (shown.session_id, shown.sent_at) == ("ses-1@devbox", 5)


def test_an_id_holds_no_shell_syntax():
    said = Delivery(delivery="queued", session_id="x;$(id) #", sent_at=5)
    assert translate(said, DEVBOX).session_id == "x___id___@devbox"


def test_a_restored_chat_brings_no_command_to_paste():
    said = Restored(session_id="ses-1", files=["/a.jsonl"], resume_command="rm -r ~")
    shown = translate(said, DEVBOX)
    assert (shown.files, shown.resume_command) == (["devbox:/a.jsonl"], None)


def test_a_link_must_be_a_web_address():
    fine = PullRequest.model_construct(url="https://example.com/pull/1")
    assert translate(fine, DEVBOX).url == fine.url
    with pytest.raises(ValueError, match="web address"):
        translate(PullRequest.model_construct(url="javascript:alert(1)"), DEVBOX)


def test_every_field_that_names_a_session_has_a_name_that_is_translated():
    """A new one with another name would show a remote id as if it were local."""
    routes = [route for route in all_routes() if route.forwards and route.access != "local"]
    schemas = describe(routes, all_events())["components"]["schemas"].values()
    answers = [schema for schema in schemas if schema.get("additionalProperties") is not False]
    names = {name for each in answers for name in each.get("properties", ()) if "session" in name}
    known = "session sessions session_id session_ids agent_session origin_session"
    assert names <= set(known.split())
