import json
import os
import shutil
import socket
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.agents.claude.pid_file import read_pid_file
from agent_hub.watchers.formats.coding_os.record import read_record
from tests.rig.hub import eventually

SAMPLE = Path(__file__).parents[3] / "samples" / "coding-os"


def test_any_agent_that_writes_a_record_appears(hub, stand_in):
    agent, now = stand_in(), time.time()
    agent.record("ses-aider-1", last_prompt_at=now, model="m", used_tokens=5)
    seen = hub.wait_agent(session_id="ses-aider-1", agent="aider", lifecycle="working")
    assert (seen["cwd"], seen["used_tokens"], seen["context_pct"]) == (str(hub.project), 5, None)
    agent.record("ses-aider-1", last_prompt_at=now, last_stop_at=now + 1, host=socket.gethostname())
    hub.wait_agent(lifecycle="idle", unseen=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_as_an_editor_saves_it(hub, stand_in, encoding):
    fields = {"PID": stand_in().pid, "Last_Tool_At": time.time() + 20.5, "sdk_uuid": "/a/path"}
    text = json.dumps(fields, indent=1).replace("\n", "\r\n")
    (hub.home / "sessions" / "ses-goose-7.json").write_bytes(text.encode(encoding))
    seen = hub.wait_agent(session_id="ses-goose-7", agent="goose", lifecycle="working")
    assert seen["sdk_uuid"] is None
    assert seen["since"] <= time.time()


def test_bad_files_are_counted_and_hide_nobody(unstarted_hub, stand_in):
    bad = {
        "empty": (b"", "empty"),
        "half": (b'{"pid": 12', "half written"),
        "list": (b"[]", "not a JSON object"),
        "typed": (b'{"pid": "twelve", "sessionId": "a"}', "`pid` must be a number"),
        "deep": (b"[" * 100_000, "not JSON"),
        "huge": (b" " * 5_000_000, "limit"),
        "binary": (b"\xff\x00\xfe", "not UTF-8"),
        "escape": (b'{"pid": 5, "session_id": "../x", "sessionId": "../x"}', "only letters"),
    }
    hub, good = unstarted_hub, stand_in().status("busy")
    folders = (hub.home / "sessions", good.pid_file.parent)
    for folder in folders:
        folder.mkdir(exist_ok=True)
        for name, (content, _) in bad.items():
            (folder / f"{name}.json").write_bytes(content)
        os.mkfifo(folder / "pipe.json")
    os.mkfifo(good.pid_file.with_suffix(".abc.key"))  # opening it would be reported
    hub.start()
    assert [agent["pid"] for agent in hub.sessions()] == [good.pid]
    skipped = hub.get("/api/doctor")["skipped"]
    assert len(skipped) == 18
    for folder in folders:
        for name, (_, cause) in bad.items():
            assert cause in skipped[str(folder / f"{name}.json")]
    doctor = hub.cli("doctor", check=False)
    assert (doctor.returncode, "18 bad files" in doctor.stdout) == (1, True)
    (folders[0] / "half.json").unlink()
    eventually(lambda: hub.get("/api/health")["skipped_files"] == 17)


def test_a_half_written_pid_file_keeps_its_last_word(hub, stand_in):
    agent = stand_in().status("waiting", "permission prompt")
    hub.wait_agent(lifecycle="waiting")
    agent.pid_file.write_text("")
    eventually(lambda: hub.get("/api/health")["skipped_files"] == 1)
    assert hub.sessions()[0]["lifecycle"] == "waiting"


def test_the_sample_project_is_read_once_it_is_known(hub):
    shutil.copytree(SAMPLE, hub.project, dirs_exist_ok=True)
    hub.cli("project", "add")
    # It has been quiet for so long that no list shows it.
    path = "/api/sessions/ses-claude-20260914-091500-7c3e"
    seen = eventually(lambda: (agent := hub.get(path))["chain"] and agent)
    assert seen["chain"] == ["debugger", "implementer", "reviewer"]
    assert (seen["project"], seen["lifecycle"] in ("ended", "unknown")) == (str(hub.project), True)


def test_each_session_has_its_own_gate_role_chain_and_skills(hub, stand_in):
    stand_in().status("idle")  # which makes the project known
    state = hub.project / ".coding-os" / "claude"

    def panel(name, **markers):
        (state / "panels" / name).mkdir(parents=True, exist_ok=True)
        files = {"owner": "session-id", "gate": ".thinking_os-gate", "skills": ".active-skill"}
        for marker, text in markers.items():
            (state / "panels" / name / files.get(marker, f".{marker}")).write_text(text + "\r\n")

    for session_id in ("ses-a", "ses-b"):
        stand_in().record(session_id, state / "sessions", agent=None)
    panel("1", owner="ses-a", gate="ses-a COMPLEX 3", role="analyst", roles='["analyst", "x"]')
    panel("2", owner="ses-b", gate="ses-gone CLEAR 1", skills="ppid-9 pdf sql", roles="p, q")
    hub.wait_agent(session_id="ses-a", agent="claude", gate="COMPLEX 3", chain=["analyst", "x"])
    hub.wait_agent(
        session_id="ses-b", gate=None, role=None, chain=["p", "q"], skills=["pdf", "sql"]
    )

    trace = state / "sessions" / "ses-a" / "trace.jsonl"
    trace.parent.mkdir()
    trace.write_text('bad\n{"kind": "compose_done", "data": {"chain": ["debugger"]}}\n')
    hub.wait_agent(session_id="ses-a", chain=["debugger"], role="analyst", skills=[])


KEYS = """
    pid session_id sessionId agent host sdk_uuid started_at startedAt last_tool_at ended_at cwd
    model used_tokens context_window waiting_for waitingFor status procStart pidDomain error name
""".split()
values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=6),
    st.sampled_from(["busy", "/p", "abc", 7, [], {}]),
)


@given(fields=st.dictionaries(st.sampled_from(KEYS), values, max_size=4))
def test_any_fields_give_usable_evidence_or_a_named_fault(tmp_path_factory, fields):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps({"pid": 7, "sessionId": "abc"} | fields))
    for read in (read_pid_file, lambda path: read_record(path, None, None)):
        try:
            subject, piece = read(path)
        except HubError as error:
            assert "`" in str(error)
        else:
            assert is_name(getattr(subject, "record_id", subject))
            assert 0 < piece.at < time.time() + 86_401
