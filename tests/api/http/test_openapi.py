"""Generated requests against the running daemon: no crash, and each answer as it is described."""

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.rig.stand_ins import assistant, tool_call, tool_result, user

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
# The stream never ends, and neither does a hook's wait for its answer.
ENDLESS = {"GET /api/stream/events", "POST /api/questions"}


@pytest.mark.timeout(900)
def test_every_route_keeps_to_its_description(unstarted_hub, rig, stand_in, subtests):
    unstarted_hub.configure(max_chats=1)
    agent = stand_in().status("idle")
    agent.append(user("Go"), tool_call("Bash", {"command": "ls"}), tool_result(), assistant("Done"))
    hub = unstarted_hub.start()
    task = hub.post("/api/board/create", {"title": "A task"}, project=hub.project)["id"]
    hub.wait_indexed()
    schema = schemathesis.openapi.from_dict(hub.get("/api/openapi.json"))
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 50

    for operation in (each for each in operations if each.label not in ENDLESS):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=20, report_multiple_bugs=False)
        @given(cases, st.booleans())
        def check(case, known_id):
            # A made-up folder could be a real one, so writes are kept to the scratch project.
            case.query = {**(case.query or {}), "project": str(hub.project)}
            if case.path == "/api/projects" and case.method == "DELETE":
                case.query["project"] = str(hub.root / "unknown")
            if case.path == "/api/projects" and isinstance(case.body, dict) and "path" in case.body:
                case.body["path"] = f"{hub.project}/x{case.body['path']}"
            if known_id and case.path_parameters:
                case.path_parameters["id"] = task if "/board/" in case.path else agent.uuid
            headers = {"Authorization": f"Bearer {hub.token}"}
            case.call_and_validate(base_url=hub.url, headers=headers, checks=CHECKS, timeout=60)

        with subtests.test(operation.label):
            check()
