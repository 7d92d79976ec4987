import json
import time

import pytest

from tests.rig.stand_ins import assistant


def test_any_agent_shows_up_through_it(hub, stand_in):
    agent = stand_in()

    def write(event, *more):
        done = hub.cli("presence", "write", "-", "aider", "s1", agent.pid, event, "-", *more)
        assert done.stdout == ""

    write("start", "some-model", "own-id")
    hub.wait_agent(session_id="s1", agent="aider", lifecycle="idle", pid=agent.pid)
    write("prompt")
    hub.wait_agent(session_id="s1", lifecycle="working", model="some-model", sdk_uuid="own-id")
    write("stop")
    hub.wait_agent(session_id="s1", lifecycle="idle")
    write("end")
    hub.wait_agent(session_id="s1", lifecycle="ended")
    lines = (hub.home / "traces" / "s1.jsonl").read_text().splitlines()
    kinds = ["session_init", "prompt", "stop", "session_end"]
    assert [json.loads(line)["kind"] for line in lines] == kinds


def test_it_takes_coding_oss_arguments_and_writes_its_keys(unstarted_hub):
    hub, now = unstarted_hub, int(time.time())
    path, transcript = hub.project / "s1.json", hub.project / "t.jsonl"
    transcript.write_text(json.dumps(assistant("hi", usage={"input_tokens": 46})))
    hub.cli("presence", "write", path, "aider", "s1", 1, "start", now, "m", "u1")
    hub.cli("presence", "write", path, "aider", "s1", 1, "tool", now + 1.5, "", "/a/path.jsonl")
    hub.cli("presence", "write", path, "aider", "s1", 1, "STOP", now + 2, "", "", transcript)
    expected = {"agent": "aider", "session_id": "s1", "pid": 1, "model": "m", "sdk_uuid": "u1"}
    expected |= {"started_at": now, "last_prompt_at": None, "last_tool_at": now + 1}
    expected |= {"last_stop_at": now + 2, "ended_at": None}
    expected |= {"used_tokens": 46, "context_updated_at": now + 2}
    assert json.loads(path.read_text()).items() >= expected.items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("- a ../s 1 start -", "session id must be"),
        ("- a/b s 1 start -", "agent must be"),
        ("- a s 0 start -", "PID"),
        ("- a s 1 begin -", "'start', 'prompt'"),
        ("- a s 1 start nan", "epoch seconds"),
        ("- a s 1 start 1800000000000", "epoch seconds"),
        (". a s 1 start -", "`.json` file"),
        ("other.json a s 1 start -", "no presence record"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(unstarted_hub, arguments, cause):
    (other := unstarted_hub.project / "other.json").write_text('{"name": "mine"}')
    done = unstarted_hub.cli("presence", "write", *arguments.split(), check=False)
    assert done.returncode and cause in done.stderr
    assert list(unstarted_hub.home.iterdir()) == [] and other.read_text() == '{"name": "mine"}'
