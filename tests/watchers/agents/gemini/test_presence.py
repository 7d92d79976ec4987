"""Without hooks. A program named `gemini` that only sleeps stands in for the process."""

import subprocess

import pytest

from tests.rig.gemini_logs import SESSION, Log, call, prompt, reply
from tests.rig.hub import eventually
from tests.rig.searching import check_output_is_found

OTHER = "9c8b7a60-0000-4000-8000-00000000000c"
THIRD = "5d5d5d5d-0000-4000-8000-00000000000d"


@pytest.fixture
def start(unstarted_hub):
    (unstarted_hub.user_home / ".gemini").mkdir()
    started = []

    def start(*arguments):
        command = ["gemini", "-c", "read line", *arguments]
        options = {"executable": "/bin/sh", "stdin": subprocess.PIPE, "cwd": unstarted_hub.project}
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        process.communicate(b"\n") if process.poll() is None else process.stdin.close()


def test_a_command_line_ties_a_session_until_the_process_may_have_left_it(start, unstarted_hub):
    hub = unstarted_hub.start()
    first, second = start("--session-id", SESSION), start(f"--resume={OTHER}")
    one, two = (Log(hub.user_home, hub.project, name) for name in (SESSION, OTHER))
    one.add(prompt("p", "Chart the tides"), {"$later": 1})
    two.add(prompt("p", "Other work"), reply("r", "Done"))
    for _ in ("before a restart", "after it"):
        hub.wait_agent(sdk_uuid=SESSION, pid=first.pid, lifecycle="working", doubt=None)
        hub.wait_agent(sdk_uuid=OTHER, pid=second.pid, lifecycle="idle", doubt=None)
        hub.restart()
    second.kill()
    assert "nothing tells" in hub.wait_agent(sdk_uuid=OTHER, lifecycle="ended")["reason"]

    two.add({"$set": {"summary": "Written by the other process"}})
    edit = call("c", "write_file", {"file_path": "a.py", "content": "x"}, "success", output="ok")
    one.add(reply("r2", "", edit), reply("r3", "Charted"))
    name = hub.wait_agent(sdk_uuid=SESSION, lifecycle="idle", doubt=None)["session_id"]
    eventually(lambda: hub.get("/api/search", q="charted")["hits"])
    check_output_is_found(hub, name)
    chat = hub.get(f"/api/cognition/chat/{name}")["session"]
    assert (chat["cwd"], chat["tool_calls"], chat["output_tokens"]) == (str(hub.project), 1, 20)
    assert "1 record" in hub.cli("doctor", check=False).stdout

    Log(hub.user_home, hub.project, THIRD)  # as after /clear
    assert "setup" in hub.wait_agent(sdk_uuid=THIRD, lifecycle="idle")["doubt"]
    eventually(lambda: "stop" not in hub.get(f"/api/sessions/{name}")["can"], what=hub.sessions)
